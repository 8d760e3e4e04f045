"""Histograms for a dataset's page: views by hour, visits per user and article lifetimes."""

import polars as pl
from msgspec import Struct

from runner.logs.dataset import Dataset
from runner.logs.schema import IS_VIEW
from runner.logs.updates import KEY

MINUTE_MS, HOUR_MS = 60_000, 3_600_000
VISIT_GAP_MS = 45 * MINUTE_MS
MAX_VISITS = 10
LIFETIMES = {
    "under 10 min": 10 * MINUTE_MS,
    "10–60 min": HOUR_MS,
    "1–3 h": 3 * HOUR_MS,
    "3–6 h": 6 * HOUR_MS,
    "6–12 h": 12 * HOUR_MS,
    "12–24 h": 24 * HOUR_MS,
    "1–2 days": 48 * HOUR_MS,
    "2–7 days": 168 * HOUR_MS,
    "over a week": 2**62,
}


class Description(Struct, frozen=True):
    """Each field maps labels to counts, in the order of the chart's axis."""

    views_by_hour: dict[str, int]  # Hour of day in UTC.
    users_by_visits: dict[str, int]
    articles_by_lifetime: dict[str, int]  # Lifetime is the time from the first to the last view.
    views_by_publisher: dict[str, int]  # In descending order, keyed by the names that `cut` accepts.


def describe(dataset: Dataset) -> Description:
    views, time = dataset.scan().filter(IS_VIEW), pl.col("time")
    starts_visit = (pl.col("user").diff() != 0) | (time.diff() > VISIT_GAP_MS)
    visits = (
        views.filter(pl.col("user") != 0)
        .select("user", "time")
        .sort("user", "time")
        .filter(starts_visit.fill_null(True))
        .group_by("user")
        .len()
    )
    lifetimes = views.filter(pl.col("article") != 0).group_by(KEY).agg(time.max() - time.min())
    hours = _count_by(views, time // HOUR_MS % 24)
    users = _count_by(visits, pl.col("len").clip(upper_bound=MAX_VISITS))
    articles = _count_by(lifetimes, pl.sum_horizontal(time >= limit for limit in LIFETIMES.values()))
    names = {publisher_id: name for name, publisher_id in dataset.info.publisher_ids.items()}
    return Description(
        {f"{hour:02}:00": hours.get(hour, 0) for hour in range(24)},
        {f"{n}+" if n == MAX_VISITS else str(n): users.get(n, 0) for n in range(1, MAX_VISITS + 1)},
        {label: articles.get(index, 0) for index, label in enumerate(LIFETIMES)},
        {
            names.get(publisher_id, str(publisher_id)): count
            for publisher_id, count in _count_by(views, pl.col("publisher")).items()
        },
    )


def _count_by(rows: pl.LazyFrame, key: pl.Expr) -> dict[int, int]:
    return dict(
        rows.group_by(key=key).len().sort("len", "key", descending=[True, False]).collect().iter_rows()
    )
