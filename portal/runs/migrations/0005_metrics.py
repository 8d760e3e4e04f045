from math import isfinite
from typing import Any

from django.db import migrations, models

COLUMNS = (
    *("ctr", "capacity", "f1", "held_rate", "deadline_miss_rate"),
    *("cpu_ms_per_1k_messages", "rss_peak_mb", "scored_requests"),
)
KEYS_BY_COLUMN = {column: column for column in COLUMNS} | {"latency_p99_ms": "latency_ms.p99"}
NOT_METRICS = {"format_version", "scoring_rule", "effective_users"}


def copy_columns_to_metrics(apps: Any, schema_editor: Any) -> None:
    """The columns take precedence over the result, since an earlier migration corrected some of them."""
    runs = apps.get_model("runs", "Run").objects
    for run_id in list(runs.values_list("pk", flat=True)):
        row = runs.values("result", *KEYS_BY_COLUMN).get(pk=run_id)
        result = row["result"] or {}
        values = result | {
            f"latency_ms.{key}": value for key, value in (result.get("latency_ms") or {}).items()
        }
        values |= {key: row[column] for column, key in KEYS_BY_COLUMN.items()}
        numbers = {
            key: value for key, value in values.items() if type(value) in (int, float) and isfinite(value)
        }
        runs.filter(pk=run_id).update(
            metrics={key: numbers[key] for key in sorted(numbers.keys() - NOT_METRICS)}
        )


def copy_metrics_to_columns(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("runs", "Run").objects
    for run_id, metrics in list(runs.values_list("pk", "metrics")):
        runs.filter(pk=run_id).update(**{column: metrics.get(key) for column, key in KEYS_BY_COLUMN.items()})


class Migration(migrations.Migration):
    dependencies = [("runs", "0004_standard_names")]
    operations = [
        migrations.AddField(
            "run",
            "metrics",
            models.JSONField(default=dict, help_text="By key, so that a board need not read `result`."),
        ),
        migrations.RunPython(copy_columns_to_metrics, copy_metrics_to_columns),
        *(migrations.RemoveField("run", column) for column in KEYS_BY_COLUMN),
    ]
