"""A result's metrics, formatted for the run's page and the comparison."""

from collections.abc import Sequence

from runner.metrics import METRIC_GROUPS, METRICS, SCENARIO, Metric
from runner.result import Result

ERROR_DESCRIPTIONS = {
    "error_rate": "{} of the requests failed, and each counts as a deadline miss too.",
    "bad_item_rate": "{} of the slots named an unknown, withdrawn or repeated article.",
    "short_reply_rate": "{} of the replies had fewer articles than were asked for.",
}
MIN_REPORTED_RATE = 0.001


def describe_errors(result: Result) -> list[str]:
    """Describe the agent's errors that reduced its CTR, other than late replies."""
    rates = {key: METRICS[key].get_value(result) or 0 for key in ERROR_DESCRIPTIONS}
    notable = {key: rate for key, rate in rates.items() if rate >= MIN_REPORTED_RATE}
    return [ERROR_DESCRIPTIONS[key].format(METRICS[key].format(rate)) for key, rate in notable.items()]


def build_metric_table(results: Sequence[Result]) -> dict[str, list[tuple[Metric, list[str]]]]:
    """Format every metric for each result, by group. Other scenarios' metrics are omitted."""
    table = {
        name: [
            (metric, [result.format_metric(metric) for result in results])
            for metric in group
            if group is not SCENARIO or any(metric.get_value(result) is not None for result in results)
        ]
        for name, group in METRIC_GROUPS.items()
    }
    return {name: rows for name, rows in table.items() if rows}
