"""Algorithm 3 of Nasraoui, Cerwinski, Rojas and González, with their scenarios M, D and R."""

import warnings
from typing import Annotated, Any, Literal, cast

import numpy as np
import polars as pl
from msgspec import Meta

from recommenders.parameters import about
from runner.errors import InputError
from runner.logs.schema import IS_VIEW, Kind
from runner.result_types import DriftCurve
from runner.scenarios.base import ResultFields, Scenario
from runner.scenarios.session import ReplaySession
from runner.scoring.metrics import HITS, SHARE, Metric, Ratio
from runner.scoring.segment import concatenate_requests
from runner.settings import Limit, Warmup

IDLE_MS = 45 * 60_000
PROFILES, REPEATED_PROFILES = 20, 5
SHOWN = 2
"""The articles of a visit that the agent sees before it is asked for the rest."""
ARTICLE = ["publisher", "article"]
MOVING_AVERAGE_VISITS = 15
MAX_CURVE_POINTS = 600

# Each request stands for one visit.
_RECOMMENDED, _RELEVANT = pl.col("recommended"), pl.col("relevant")
# fmt: off
F1 = Metric("f1", "F1", "{:.4f}", "The mean over visits of the harmonic mean of precision and recall.",
            Ratio(2 * HITS / (_RECOMMENDED + _RELEVANT)))
PRECISION = Metric("precision", "Precision", "{:.4f}",
                   "Recommended articles that were in the rest of the visit.",
                   Ratio(HITS / _RECOMMENDED.clip(1)))
RECALL = Metric("recall", "Recall", "{:.4f}", "The rest of the visit's articles that were recommended.",
                Ratio(HITS / _RELEVANT))
SERVED = Metric("recommended_share", "Visits served", SHARE, "Scored visits that got any recommendation.",
                Ratio(_RECOMMENDED > 0))
# fmt: on


class Drift(Scenario, frozen=True, kw_only=True):
    """Whole visits, one after the other, while tastes change: does the agent follow them?"""

    name = "drift"
    ranking_metric = F1
    metrics = (PRECISION, RECALL, SERVED)
    ignored_settings = ("window_s", "request_share")

    limit: Limit = 5
    warmup: Warmup = 0
    order: Annotated[
        Literal["natural", "drastic", "repeated"],
        Meta(description="By time; one profile after another; or five profiles, then the same five again."),
    ] = "natural"
    max_visits: Annotated[int, about("Use only this many of the log's first visits.", 1, 500_000)] = 100_000

    def select_events(self, log: pl.LazyFrame) -> pl.LazyFrame:
        reads = _extract_visits(log, self.max_views, self.max_visits)
        if reads.is_empty():
            raise InputError("drift needs visits, and this log has no read by a known user: use another log.")
        views = self._arrange_visits(self._assign_periods(reads))
        start = log.select(pl.col("time").first()).collect().item()
        return (
            _insert_updates(log, views)
            .with_columns(time=start + pl.int_range(pl.len()) * 1000)
            .collect()
            .lazy()
        )

    def _assign_periods(self, reads: pl.DataFrame) -> pl.DataFrame:
        """Add each visit's `period`, which numbers the spans of the stream that have one profile."""
        if self.order == "natural":
            return reads.with_columns(period=0)
        reads = reads.with_columns(period=_cluster_visits(reads, self.seed))
        if self.order == "repeated":
            # Every second visit is kept for the profile's return, since a repeated one could be memorised.
            second_time = (pl.col("visit").rank("dense").over("period") + 1) % 2
            reads = reads.filter(pl.col("period") < REPEATED_PROFILES)
            reads = reads.with_columns(pl.col("period") + second_time * REPEATED_PROFILES)
        return reads

    def _arrange_visits(self, reads: pl.DataFrame) -> pl.DataFrame:
        """Order the visits, give each its own user, and move two random articles to its front."""
        random_key = pl.Series(np.random.default_rng(self.seed).random(len(reads)))
        size, index = pl.len().over("visit"), pl.int_range(pl.len()).over("visit")
        random_rank = pl.col("random_key").rank("ordinal").over("visit").clip(upper_bound=SHOWN + 1)
        reads = reads.with_columns(random_key=random_key).sort(
            "period", "visit", pl.when(size > SHOWN).then(random_rank), "row"
        )
        is_request = (index == SHOWN - 1) & (size > SHOWN)
        return reads.select(
            "row",
            "period",
            kind=pl.when(is_request).then(Kind.REQUEST).otherwise(Kind.IMPRESSION).cast(pl.UInt8),
            user=pl.col("visit").rle_id().cast(pl.Int64) + 1,
            visit_end=index == size - 1,
        )

    def run(self, session: ReplaySession) -> ResultFields:
        super().run(session)
        requests = concatenate_requests(session.segments)
        if requests.is_empty():
            return {"unscored_reason": "No visit has three articles or more: use a longer log."}
        periods = session.stream.read_column("period")[requests["row"].to_numpy()]
        return {
            "drift": DriftCurve(
                **_compute_curves(requests), changes=(np.flatnonzero(np.diff(periods)) + 2).tolist()
            )
        }


def _compute_curves(requests: pl.DataFrame) -> dict[str, list[Any]]:
    """Each point of a long run is the mean of the moving average over several visits."""
    values = {metric.key: cast(Ratio, metric.formula).numerator for metric in (PRECISION, RECALL, F1)}
    visits_per_point = -(-len(requests) // MAX_CURVE_POINTS)
    points = (
        requests.select(**values)
        .select(pl.all().rolling_mean(MOVING_AVERAGE_VISITS, min_samples=1))
        .with_row_index("visit", offset=1)
        .group_by(point=(pl.col("visit") - 1) // visits_per_point, maintain_order=True)
        .agg(pl.col("visit").last(), pl.col(*values).mean().round(4))
    )
    return points.drop("point").to_dict(as_series=False)


def _extract_visits(log: pl.LazyFrame, max_views: int | None, max_visits: int) -> pl.DataFrame:
    """Return each visit's first read of each article. Visits are numbered in the order that they began."""
    reader = ["publisher", "user"]
    begins = (pl.col("time").diff() > IDLE_MS).fill_null(True).cum_sum().over(reader)
    views = log.with_row_index("row").filter(IS_VIEW).select("row", "time", "user", *ARTICLE)
    return (
        views.slice(0, max_views)
        .filter(pl.col("user") != 0)
        .with_columns(visit=begins)
        .filter(pl.col("article") != 0)
        .with_columns(visit=pl.col("row").min().over(*reader, "visit"))
        .select("row", *ARTICLE, visit=pl.col("visit").rank("dense") - 1)
        .filter(pl.col("visit") < max_visits)
        .unique(["visit", "article"], keep="first", maintain_order=True)
        .collect()
    )


def _cluster_visits(reads: pl.DataFrame, seed: int) -> pl.Series:
    """Return each read's profile, by k-means on visits. Profiles with more scored visits come first."""
    from scipy.sparse import csr_matrix
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    visit = reads["visit"].to_numpy()
    article = reads.select(pl.struct(ARTICLE).rank("dense") - 1).to_series().to_numpy()
    sizes = np.bincount(visit)
    vectors = csr_matrix((sizes[visit] ** -0.5, (visit, article)))
    # One thread fixes the order of sums, so the profiles are the same on any number of cores.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = KMeans(min(PROFILES, len(sizes)), n_init=1, random_state=seed).fit_predict(vectors)
    by_size = np.argsort(-np.bincount(labels, sizes > SHOWN), kind="stable")
    return pl.Series(np.argsort(by_size)[labels][visit])


def _insert_updates(log: pl.LazyFrame, staged: pl.DataFrame) -> pl.LazyFrame:
    """Return the arranged views with their contexts, and each article's update just before its first view."""
    numbered = log.with_row_index("row")
    views = (
        numbered.drop("kind", "user").join(staged.lazy().with_row_index("index"), on="row").collect().lazy()
    )
    first_views = views.group_by(ARTICLE).agg(pl.col("index").min())
    contents = log.filter(~IS_VIEW).unique(ARTICLE, keep="first", maintain_order=True)
    updates = contents.join(first_views, on=ARTICLE).with_columns(flag=pl.lit(0, pl.Int64)).drop("published")
    return pl.concat([updates, views], how="diagonal").sort("index", IS_VIEW).drop("row", "index")
