from typing import Any

from django.db import migrations, models


def mark_built_ins(apps: Any, schema_editor: Any) -> None:
    apps.get_model("agents", "Agent").objects.filter(url="").update(kind="built_in")


class Migration(migrations.Migration):
    dependencies = [("agents", "0002_standard_names")]
    operations = [
        migrations.AddField(
            "agent",
            "kind",
            models.CharField(default="url", help_text="A key of `kinds.KINDS`.", max_length=20),
            preserve_default=False,
        ),
        migrations.RunPython(mark_built_ins, migrations.RunPython.noop),
    ]
