"""Every metric by its key: those of all runs, and those that the scenarios declare."""

from runner.scenarios import load_scenarios
from runner.scoring.metrics import COMMON_GROUPS, COMMON_METRICS, MIB, MS, NOT_MEASURED, RATE, Metric

__all__ = ["METRICS", "METRIC_GROUPS", "MIB", "MS", "NOT_MEASURED", "RATE", "SCENARIO", "Metric"]

_OF_SCENARIOS = {
    metric.key: metric
    for scenario in load_scenarios().values()
    for metric in (scenario.ranking_metric, *scenario.metrics)
    if metric.key not in COMMON_METRICS
}
SCENARIO = tuple(_OF_SCENARIOS.values())
"""Only some scenarios have these, so one whose value is `None` is not shown."""
METRIC_GROUPS = {"Scenario": SCENARIO, **COMMON_GROUPS}
METRICS = _OF_SCENARIOS | COMMON_METRICS
