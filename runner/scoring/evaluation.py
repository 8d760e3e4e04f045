"""Computes declared metrics from a run's tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from runner import bootstrap
from runner.result_types import Step
from runner.scoring.ground_truth import GroundTruth
from runner.scoring.metrics import COMMON_METRICS, Aggregate, Metric, Ratio, TableName
from runner.scoring.segment import SAMPLE_COLUMNS, SegmentStats, concatenate_requests

Tables = Mapping[TableName, pl.DataFrame]


def build_tables(segments: Sequence[SegmentStats], truth: GroundTruth, steps: Sequence[Step] = ()) -> Tables:
    """Return the tables that formulas read. `runner.scoring.requests` describes the first.

    The others have a row for each timed segment, resource sample, article on a publisher, and load step.
    """
    recommendations = np.sum([segment.recommendation_counts for segment in segments], axis=0)
    requests = concatenate_requests(segments)
    articles = pl.DataFrame({"reads": truth.read_counts, "recommendations": recommendations})
    return {
        "requests": requests,
        "segments": pl.DataFrame([segment.get_totals() for segment in segments]),
        "samples": pl.DataFrame(
            np.concatenate([segment.samples for segment in segments]), SAMPLE_COLUMNS, orient="row"
        ),
        # Without scored requests nothing counts as recommended, so metrics over articles are not measured.
        "articles": articles if requests["scored"].any() else articles.clear(),
        "steps": pl.DataFrame([msgspec.structs.asdict(step) for step in steps], infer_schema_length=None),
    }


def compute_value(formula: Ratio | Aggregate | None, tables: Tables) -> Any:
    """Return `None` where the table has nothing to compute the value from."""
    if not formula or not tables[formula.table].width:
        return None
    if isinstance(formula, Aggregate):
        return tables[formula.table].select(formula.expression).item()
    return _divide_sums(_select_terms(formula, tables))


def compute_metrics(
    metrics: Iterable[Metric], tables: Tables, seed: int
) -> tuple[dict[str, Any], dict[str, list[float]]]:
    """Return each metric's value and interval by its result key, and the bootstrap draws by metric."""
    values: dict[str, Any] = {}
    draws = {}
    for metric in metrics:
        if not (isinstance(metric.formula, Ratio) and metric.has_interval):
            values[metric.key] = compute_value(metric.formula, tables)
        elif len(terms := _select_terms(metric.formula, tables, "group")):
            numerators, denominators, groups = (column.to_numpy() for column in terms)
            draws[metric.key] = bootstrap.draw_means(groups, numerators, seed, denominators)
            values[metric.key] = _divide_sums(terms)
            values[f"{metric.key}_ci95"] = bootstrap.compute_interval(draws[metric.key])
    return values, draws


def make_step(segment: SegmentStats, truth: GroundTruth, load: float, miss_budget: float) -> Step:
    tables, failure = build_tables([segment], truth), segment.get_failure_reason(miss_budget)
    keys = ("messages_per_second", "deadline_miss_rate", "cpu_percent", "rss_peak_mb")
    return Step(
        load=load,
        held=failure is None,
        why_not=failure,
        latency_p99_ms=compute_value(COMMON_METRICS["latency_ms.p99"].formula, tables),
        connections=segment.peak_connections,
        **{key: compute_value(COMMON_METRICS[key].formula, tables) for key in keys},
    )


def _select_terms(ratio: Ratio, tables: Tables, *more_columns: str) -> pl.DataFrame:
    """Return the numerator and the denominator of each row that counts."""
    terms = [ratio.numerator.alias("numerator"), ratio.denominator.alias("denominator")]
    rows = tables[ratio.table].lazy().filter(ratio.where, ratio.denominator > 0)
    return rows.with_columns(terms).select("numerator", "denominator", *more_columns).collect()


def _divide_sums(terms: pl.DataFrame) -> float | None:
    # NumPy's sum has a fixed order, so equal replies give exactly equal scores on any number of cores.
    numerator, denominator = (float(column.to_numpy().sum(dtype=float)) for column in terms[:, :2])
    return numerator / denominator if denominator else None
