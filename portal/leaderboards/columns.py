"""The metrics that boards show and export, by their names in URLs, exports and the API."""

from runner.metrics import METRICS, Metric
from runner.scenarios import load_scenarios


def _select_metrics(*keys: str) -> dict[str, Metric]:
    names = {"latency_ms.p99": "latency_p99_ms"}
    return {names.get(key, key.replace(".", "_")): METRICS[key] for key in keys}


COSTS = _select_metrics("cpu_ms_per_1k_messages", "rss_peak_mb", "latency_ms.p99")
COLUMNS = _select_metrics("ctr", "deadline_miss_rate") | COSTS
_RANKING_KEYS = sorted({scenario.ranking_metric.key for scenario in load_scenarios().values()})
# The keys that repeat `COLUMNS` fix the order of the CSV columns.
EXPORTED = _select_metrics("ctr", *_RANKING_KEYS, "held_rate", "deadline_miss_rate", "latency_ms.p99")
EXPORTED |= COLUMNS
