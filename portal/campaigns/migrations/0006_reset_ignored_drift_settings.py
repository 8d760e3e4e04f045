from typing import Any

from django.db import migrations

DEFAULTS = {"window_s": 300, "request_share": 1}


def reset_ignored_settings(apps: Any, schema_editor: Any) -> None:
    """`drift` never used these settings, and now refuses any value but the default."""
    for track in apps.get_model("campaigns", "Track").objects.filter(scenario="drift"):
        track.settings |= {name: value for name, value in DEFAULTS.items() if name in track.settings}
        track.save(update_fields=["settings"])


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0005_agent_kind")]
    operations = [migrations.RunPython(reset_ignored_settings, migrations.RunPython.noop)]
