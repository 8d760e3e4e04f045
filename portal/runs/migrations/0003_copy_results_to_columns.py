from typing import Any

import numpy as np
from django.db import migrations


def update_sent_flags(apps: Any, schema_editor: Any) -> None:
    """`sent` used to be set only in rounds, and stayed set on a run that an admin had queued again."""
    runs = apps.get_model("runs", "Run").objects
    runs.filter(sent=False).update(is_resend=False)
    runs.filter(is_resend=True).update(sent=False)
    runs.filter(part__number=0, state="cancelled").exclude(started_at=None).update(sent=True)


def copy_results_to_columns(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("runs", "Run").objects
    for run_id in list(runs.filter(result__isnull=False).values_list("pk", flat=True)):
        result, info = runs.values_list("result", "part__dataset__info").get(pk=run_id)
        columns = {"capacity_at_least": result["capacity_at_least"]}
        if held := [step for step in result["steps"] if step["held"]]:
            step = max(held, key=lambda step: step["load"])
            columns |= {name: step[name] for name in ("deadline_miss_rate", "latency_p99_ms", "rss_peak_mb")}
            if step["cpu_percent"] is not None and step["messages_per_second"]:
                columns["cpu_ms_per_1k_messages"] = 1e4 * step["cpu_percent"] / step["messages_per_second"]
        if not result["steps"] and (draws := result["draws"].get("f1") or result["draws"].get("ctr")):
            columns["draws"] = np.array(draws, "<f8").tobytes()
            # These results do not record their sample size, so it is estimated from the dataset.
            columns["effective_users"] = min(info.get("users", 0), result["scored_requests"], 2048)
        runs.filter(pk=run_id).update(**columns)


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_reruns")]
    operations = [
        migrations.RunPython(update_sent_flags, migrations.RunPython.noop),
        migrations.RunPython(copy_results_to_columns, migrations.RunPython.noop),
    ]
