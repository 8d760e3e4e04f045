"""The bootstrap over users.

Users fall into at most `GROUPS` groups, which are resampled, so the cost does not grow with the log. A seed
and a number of groups fix the draws: runs on one log draw alike, and the difference of their draws is paired.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

GROUPS = 2048
DRAWS = 1000


def draw_means(
    groups: NDArray[np.integer], values: ArrayLike, seed: int, weights: ArrayLike | None = None
) -> list[float]:
    """Return the sum of `values` over the sum of `weights`, by default their count, in each draw."""
    totals = np.bincount(groups, weights)
    sums, totals = np.bincount(groups, values)[totals > 0], totals[totals > 0]
    draw_counts = _count_draws(len(totals), seed)
    means: list[float] = (
        ((draw_counts * sums).sum(axis=1) / (draw_counts * totals).sum(axis=1)).round(7).tolist()
    )
    return means


@lru_cache(maxsize=4)
def _count_draws(group_count: int, seed: int) -> NDArray[np.uint8]:
    """Return how often each group is picked, with a row for each draw."""
    picks = np.random.default_rng(seed).integers(group_count, size=(DRAWS, group_count), dtype=np.int16)
    return np.array([np.bincount(row, minlength=group_count) for row in picks], np.uint8)


def count_effective_users(groups: NDArray[np.integer]) -> int:
    """Return Kish's effective sample size: the number of groups, reduced where a few have most requests."""
    counts = np.bincount(groups).astype(float)
    return round(float(counts.sum() ** 2 / (counts**2).sum()))


def compute_interval(draws: ArrayLike) -> tuple[float, float]:
    """Return the interval that holds the middle 95% of the draws."""
    low, high = np.quantile(np.asarray(draws), [0.025, 0.975])
    return float(low), float(high)


def pool_draws(draws: Sequence[ArrayLike], weights: Sequence[float]) -> NDArray[np.float64]:
    """The draws of a weighted mean over separate logs."""
    # Logs with equal group counts draw the same numbers, so each list is rotated to make them independent.
    rotated = [np.roll(log_draws, index) for index, log_draws in enumerate(draws)]
    pooled: NDArray[np.float64] = np.average(rotated, axis=0, weights=weights)
    return pooled
