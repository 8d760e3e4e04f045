from typing import Any

from django.db import migrations, models


def mark_built_ins(apps: Any, schema_editor: Any) -> None:
    apps.get_model("campaigns", "Submission").objects.filter(url="").update(kind="built_in")


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0004_standard_names")]
    operations = [
        migrations.AddField(
            "submission",
            "kind",
            models.CharField(default="url", help_text="A key of `kinds.KINDS`.", max_length=20),
            preserve_default=False,
        ),
        migrations.RunPython(mark_built_ins, migrations.RunPython.noop),
    ]
