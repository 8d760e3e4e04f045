"""A seeded synthetic log with decaying article popularity, topical visits and a daily traffic cycle."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recommenders.errors import InputError
from runner.logs.build import build_dataset
from runner.logs.dataset import Dataset, Info

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

TOPICS = ("politics", "sport", "business", "culture", "science", "travel")
START_S = 1_704_088_800  # 06:00 on 1 January 2024, UTC
HOUR_S, DAY_S = 3_600, 86_400
MAX_VIEWS = 50_000_000
ACTIVE_PER_TOPIC = 64  # Only this many of a topic's newest articles can be sampled.
READS_PER_VISIT = 3
P_FOLLOW_LINK, P_KEEP_TOPIC = 0.55, 0.75


def generate(views: int, output_path: str | Path | None = None, seed: int = 0) -> Dataset:
    if not 1 <= views <= MAX_VIEWS or seed < 0:
        raise InputError(f"views={views} must be 1 to {MAX_VIEWS:,}, and seed={seed} must be at least 0.")
    info = Info(name=Path(output_path or "synthetic").name, format="synthetic", synthetic=True)
    return build_dataset(_generate_blocks(views, np.random.default_rng(seed)), info, output_path)


class _ArticleModel:
    """Articles in publication order. An article's topic is its index modulo the topic count."""

    def __init__(self, span_s: float, rng: np.random.Generator) -> None:
        self.rng = rng
        self.interval_s = 240
        self.backlog = 20 * len(TOPICS)
        count = self.backlog + int(span_s / self.interval_s) + len(TOPICS)
        self.published_s = (np.arange(count) - self.backlog + rng.random(count)) * self.interval_s
        self.popularity = rng.lognormal(0, 1, count)
        self.lifetime_s = 2 * HOUR_S * rng.lognormal(0, 0.5, count)
        # Each article links to two older articles of its topic.
        links = np.arange(count)[:, None] - len(TOPICS) * rng.integers(1, 12, (count, 2))
        self.links = np.where(links < 0, np.arange(count)[:, None] % len(TOPICS), links)
        # Row i has the active articles of a topic while article i is its newest, and their CDF.
        self.active = np.arange(count)[:, None] - len(TOPICS) * np.arange(ACTIVE_PER_TOPIC)
        exists, self.active = self.active >= 0, self.active.clip(0)
        age_s = self.published_s[:, None] - self.published_s[self.active]
        decay = np.exp(-age_s / self.lifetime_s[self.active])
        weights = (exists * self.popularity[self.active] * decay).cumsum(axis=1)
        self.cdf = (weights / weights[:, -1:] + np.arange(count)[:, None]).ravel()

    def sample(self, time_s: Floats, topic: Ints) -> Ints:
        """Sample an active article of each `topic`, weighted by popularity and age."""
        newest = np.searchsorted(self.published_s, time_s) - 1
        newest -= (newest - topic) % len(TOPICS)
        indices = np.searchsorted(self.cdf, newest + self.rng.random(len(newest)), "right")
        return self.active.ravel()[indices]

    def sample_next(self, time_s: Floats, article: Ints) -> Ints:
        draws = self.rng.random((3, len(article)))
        topic = np.where(draws[0] < P_KEEP_TOPIC, article, self.rng.integers(0, len(TOPICS), len(article)))
        linked = self.links[article, (draws[1] < 0.3).astype(int)]
        return np.where(draws[2] < P_FOLLOW_LINK, linked, self.sample(time_s, topic % len(TOPICS)))

    def to_frame(self) -> pl.DataFrame:
        index = np.arange(len(self.published_s))
        topics = pl.Series(TOPICS).gather(index % len(TOPICS))
        return pl.DataFrame(
            {"article": index + 1, "published": _to_epoch_ms(self.published_s), "category": topics}
        ).with_columns(title=pl.format("Synthetic {} article {}", "category", "article"))


def _generate_blocks(views: int, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    # The span grows sublinearly: about three hours for 5,000 views, and three days for 3 million.
    span_s = max(HOUR_S, 150 * views**0.5)
    lengths = rng.geometric(1 / READS_PER_VISIT, views).clip(max=30)
    lengths = lengths[: np.searchsorted(lengths.cumsum(), views) + 1]
    lengths[-1] -= lengths.sum() - views
    model = _ArticleModel(span_s, rng)
    yield model.to_frame()

    time_s = _sample_arrivals(len(lengths), span_s, rng)
    user = (len(lengths) * rng.random(len(lengths)) ** 1.5).astype(np.int64) + 1
    topic = np.where(rng.random(len(user)) < 0.6, user, rng.integers(0, len(TOPICS), len(user)))
    article = model.sample(time_s, topic % len(TOPICS))
    # Each iteration generates one step of all unfinished visits.
    for step in range(1, lengths.max() + 1):
        yield pl.DataFrame({"time": _to_epoch_ms(time_s), "user": user, "article": article + 1})
        continues = lengths > step
        lengths, user = lengths[continues], user[continues]
        time_s = time_s[continues] + rng.lognormal(4, 0.7, len(user))
        article = model.sample_next(time_s, article[continues])


def _sample_arrivals(count: int, span_s: float, rng: np.random.Generator) -> Floats:
    """Sample visit start times, at a rate that is lowest at 03:00 and highest at 15:00."""
    grid = np.linspace(0, span_s, 2_000)
    traffic = (1 - 0.8 * np.cos(2 * np.pi * (START_S + grid - 3 * HOUR_S) / DAY_S)).cumsum()
    return np.interp(np.sort(rng.uniform(traffic[0], traffic[-1], count)), traffic, grid)


def _to_epoch_ms(time_s: Floats) -> Ints:
    return ((START_S + time_s) * 1000).astype(np.int64)
