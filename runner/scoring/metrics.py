"""The metrics of every run. A metric is declared once, here or in its scenario's file.

Its total, its interval, its field in a result, and its place in tables, exports and the API all follow from
the declaration. `runner.scoring.evaluation` lists the tables that an expression can read.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from polars import col

NOT_MEASURED = "not measured"
SHARE, MS, MIB, COUNT, RATE = "{:.2%}", "{:,.2f} ms", "{:,.1f} MiB", "{:,.0f}", "{:,.0f} /s"

TableName = Literal["requests", "segments", "samples", "articles", "steps"]


class Ratio(NamedTuple):
    """The sum of `numerator` over the sum of `denominator`, in the rows `where` a condition holds."""

    numerator: pl.Expr
    denominator: pl.Expr = pl.lit(1)
    where: pl.Expr = pl.lit(True)
    table: TableName = "requests"


class Aggregate(NamedTuple):
    """Any expression that reduces a table to one number."""

    expression: pl.Expr
    table: TableName = "requests"


class Metric(NamedTuple):
    key: str
    """Its attribute in a result. A dot leads into a nested struct, as in `latency_ms.p99`."""
    label: str
    pattern: str
    """A format string that includes the unit."""
    description: str
    formula: Ratio | Aggregate | None = None
    """Without one, the scenario returns the value."""
    better: Literal["higher", "lower"] | None = "higher"

    @property
    def has_interval(self) -> bool:
        """A ratio over requests can be bootstrapped over their users."""
        return isinstance(self.formula, Ratio) and self.formula.table == "requests"

    def get_value(self, result: Any) -> float | None:
        outer, _, inner = self.key.partition(".")
        value = getattr(result, outer)
        return getattr(value, inner) if inner and value else value  # type: ignore[no-any-return]

    def format(self, value: float | None, is_lower_bound: bool = False) -> str:
        return NOT_MEASURED if value is None else "at least " * is_lower_bound + self.pattern.format(value)


HITS, IS_SCORED, HAS_RELEVANT = col("hit_ranks").list.len(), col("scored"), col("relevant") > 0
_DISCOUNTS = pl.Series(1 / np.log2(np.arange(1024) + 2))
_DCG = col("hit_ranks").list.eval(1 / (pl.element() + 1).log(2)).list.sum()
_IDEAL_DCG = pl.lit(_DISCOUNTS.cum_sum()).gather(pl.min_horizontal("relevant", "limit").clip(1) - 1)
_HAS_CPU = col("cpu_s").is_not_null()


def _declare_latency(name: str, label: str, description: str, quantile: float) -> Metric:
    value = col("latency_ms").quantile(quantile, "higher").cast(pl.Float64).round(4)
    return Metric(f"latency_ms.{name}", label, MS, description, Aggregate(value), "lower")


# fmt: off
CTR = Metric("ctr", "CTR", "{:.3%}", "Slots with an article that the user went on to read, of all slots.",
             Ratio(HITS, col("limit"), IS_SCORED))
QUALITY = (
    CTR,
    Metric("ctr_any_time", "CTR with no deadline", "{:.3%}", "The CTR if late replies counted.",
           Ratio(HITS + col("late_hits"), col("limit"), IS_SCORED)),
    Metric("hit_rate", "Hit rate", SHARE, "Requests with a hit, of those where the user read on.",
           Ratio(HITS > 0, where=HAS_RELEVANT)),
    Metric("mrr", "MRR", "{:.4f}", "Mean reciprocal rank of the first hit.",
           Ratio((1 / col("hit_ranks").list.first()).fill_null(0), where=HAS_RELEVANT)),
    Metric("ndcg", "nDCG", "{:.4f}", "Hits weighted by their position, against the best possible list.",
           Ratio(_DCG / _IDEAL_DCG, where=HAS_RELEVANT)),
    Metric("coverage", "Coverage", SHARE, "Articles recommended, of all that were read.",
           Ratio(col("recommendations") > 0, where=col("reads") > 0, table="articles")),
    Metric("user_ctr", "User CTR", SHARE, "Recommended articles that this user reads at any later time.",
           Ratio(col("read_by_user"), col("recommended"))),
    Metric("global_ctr", "Global CTR", SHARE, "Recommended articles that anyone reads later.",
           Ratio(col("read_by_anyone"), col("recommended"))),
    Metric("global_clicks", "Global clicks", "{:,.1f}", "Mean later reads of a recommended article.",
           Ratio(col("later_reads"), col("recommended"))),
    Metric("invalid_rate", "Invalid results", SHARE, "Recommended articles never mentioned again.",
           Ratio(col("recommended") - col("mentioned"), col("recommended")), "lower"),
    Metric("bad_item_rate", "Bad slots", SHARE, "Unknown, withdrawn or repeated articles.",
           Ratio(col("bad_slots"), col("filled_slots")), "lower"),
    Metric("short_reply_rate", "Short replies", SHARE, "Replies with fewer articles than asked.",
           Ratio(col("filled_slots") < col("limit"), where=~col("failed")), "lower"),
    Metric("fallback_rate", "Fallback slots", SHARE, "Articles that the fallback added to short lists.",
           Ratio(col("fallback_slots"), col("filled_slots"), col("fallback_slots").is_not_null()), "lower"),
)
TIME = (
    Metric("deadline_miss_rate", "Deadline misses", SHARE, "Requests with no reply in time.",
           Ratio(col("missed")), "lower"),
    Metric("error_rate", "Errors", SHARE, "Requests that failed or had an unreadable reply.",
           Ratio(col("failed")), "lower"),
    _declare_latency("p50", "Median latency", "From when a request was due to its reply.", 0.5),
    _declare_latency("p95", "p95 latency", "95% of requests were answered within this.", 0.95),
    _declare_latency("p99", "p99 latency", "99% of requests were answered within this.", 0.99),
    _declare_latency("max", "Longest latency", "The slowest request.", 1),
    Metric("messages_per_second", "Message rate", RATE, "Messages answered each second.",
           Ratio(col("answered"), col("duration_s"), table="segments")),
    Metric("requests_per_second", "Request rate", RATE, "Recommendation requests answered each second.",
           Ratio(col("answered_requests"), col("duration_s"), table="segments")),
    Metric("duration_s", "Duration", "{:,.1f} s", "The time during which the clock ran.",
           Aggregate(col("duration_s").sum(), "segments"), None),
    Metric("messages", "Messages", COUNT, "Messages past the warm-up.",
           Aggregate(col("messages").sum(), "segments"), None),
    Metric("requests", "Requests", COUNT, "Recommendation requests among them.", Aggregate(pl.len()), None),
    Metric("scored_requests", "Scored requests", COUNT, "Those with a known user and a whole window.",
           Aggregate(IS_SCORED.sum()), None),
)
COST = (
    Metric("cpu_percent", "CPU", "{:,.0f}%", "Of the agent's whole process tree; 100% is a core.",
           Ratio(100 * col("cpu_s"), col("duration_s"), _HAS_CPU, "segments"), "lower"),
    Metric("cpu_ms_per_1k_messages", "CPU per 1,000 messages", "{:,.1f} ms", "CPU time spent.",
           Ratio(1e6 * col("cpu_s"), col("offered"), _HAS_CPU, "segments"), "lower"),
    Metric("rss_peak_mb", "Peak memory", MIB, "The most that was ever resident.",
           Aggregate(col("peak_mb").max(), "samples"), "lower"),
    Metric("rss_mean_mb", "Mean memory", MIB, "Resident memory, averaged over the run.",
           Aggregate(col("rss_mb").mean(), "samples"), "lower"),
)
# fmt: on

COMMON_GROUPS = {"Quality": QUALITY, "Time": TIME, "Cost": COST}
COMMON_METRICS = {metric.key: metric for group in COMMON_GROUPS.values() for metric in group}
