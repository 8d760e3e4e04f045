"""The ranking rules as pure functions: the median of repeats, ranks, and which differences are significant.

The terminal, the leaderboards and the selection of a round's submission all rank through this module.
"""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from runner import bootstrap

T = TypeVar("T")
Floats = NDArray[np.float64]
Interval = tuple[float, float]

SIGNIFICANCE_LEVEL = 0.05
MIN_USERS = 20
"""With fewer effective users, the bootstrap underestimates the variance, so no difference is significant."""


class Repeat(NamedTuple, Generic[T]):
    """One of the runs that an agent was given on the same data."""

    run: T
    score: float | None
    """`None` if the run does not rank, whether it failed, was cancelled or has not ended."""
    scoring_rule: int | None
    is_valid: bool = True
    """False if the run says nothing about the agent: the platform failed, or an admin voided it."""


class Median(NamedTuple, Generic[T]):
    run: T
    score: float | None
    repeat_count: int
    spread: Interval | None
    """The lowest and the highest score, if there are several repeats."""


def get_newest_rule(repeats: Iterable[Repeat[T]]) -> int:
    """Return the only scoring rule whose scores are compared."""
    return max(
        (repeat.scoring_rule or 0 for repeat in repeats if repeat.is_valid and repeat.score is not None),
        default=0,
    )


def select_median(repeats: Sequence[Repeat[T]], scoring_rule: int) -> Median[T]:
    """Return the middle one of the valid repeats, or the lower of two.

    A repeat without a score under `scoring_rule` sorts lowest, so stopping a run never raises the median.
    """
    scored = [
        (repeat.score if repeat.scoring_rule == scoring_rule else None, repeat.run)
        for repeat in repeats
        if repeat.is_valid
    ] or [(None, repeats[-1].run)]
    score, run = sorted(scored, key=lambda pair: get_sort_key(pair[0]))[(len(scored) - 1) // 2]
    scores = [score for score, _ in scored if score is not None]
    return Median(run, score, len(scored), (min(scores), max(scores)) if scores and scored[1:] else None)


def get_sort_key(score: float | None) -> float:
    return -inf if score is None else score


def assign_ranks(scores: Sequence[float]) -> list[int]:
    """Return each score's rank, from 1 for the highest. Equal scores share a rank."""
    descending = -np.asarray(scores, float)
    ranks: list[int] = (np.searchsorted(np.sort(descending), descending) + 1).tolist()
    return ranks


class Estimate(NamedTuple):
    """A score, and what is known of its uncertainty."""

    score: float
    draws: Floats | None = None
    """The score in each bootstrap draw. A capacity has none."""
    effective_users: int = 0
    spread: Interval | None = None
    is_lower_bound: bool = False


class Difference(NamedTuple):
    """One score minus another."""

    size: float
    tied: bool
    interval: Interval | None = None
    """The paired 95% interval of this pair alone, without a correction."""
    p_value: float | None = None
    """Holm-corrected over all pairs. `None` without draws, or with too few users."""

    @property
    def has_too_few_users(self) -> bool:
        return self.interval is not None and self.p_value is None


class PairwiseTests:
    """The paired test of every two estimates, as one family.

    The chance that any two equal agents are told apart is at most `SIGNIFICANCE_LEVEL`.
    """

    def __init__(self, estimates: Sequence[Estimate]) -> None:
        self.estimates = estimates
        self.p_values = np.full((len(estimates), len(estimates)), np.nan)
        testable = [
            index
            for index, estimate in enumerate(estimates)
            if estimate.draws is not None and estimate.effective_users >= MIN_USERS
        ]
        if len(testable) > 1:
            self.p_values[np.ix_(testable, testable)] = _compute_p_values([estimates[i] for i in testable])

    def is_tied(self, first_index: int, second_index: int) -> bool:
        first, second = self.estimates[first_index], self.estimates[second_index]
        if first.draws is not None and second.draws is not None:
            return not self.p_values[first_index, second_index] < SIGNIFICANCE_LEVEL
        # Without draws, only the repeats show how much a score varies. A lower bound may hide any value.
        ahead, behind = (first, second) if first.score >= second.score else (second, first)
        overlap = min(ahead.spread or [ahead.score]) <= max(behind.spread or [behind.score])
        return overlap or behind.is_lower_bound

    def get_difference(self, first_index: int, second_index: int) -> Difference:
        first, second = self.estimates[first_index], self.estimates[second_index]
        size, tied = first.score - second.score, self.is_tied(first_index, second_index)
        if first.draws is None or second.draws is None:
            return Difference(size, tied)
        p_value = float(self.p_values[first_index, second_index])
        interval = bootstrap.compute_interval(first.draws - second.draws)
        return Difference(size, tied, interval, None if np.isnan(p_value) else p_value)


def apply_holm_correction(p_values: Floats) -> Floats:
    """Return Holm's step-down adjustment of each p-value."""
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def _compute_p_values(estimates: Sequence[Estimate]) -> Floats:
    """Return the symmetric matrix of corrected, two-sided p-values.

    Counting draws cannot give a p-value under 0.002, and ten agents already need 0.001. So each difference
    gets a t-test, with the standard error that its draws give.
    """
    # SciPy takes over 0.1 s to import, which a replay of one agent should not pay.
    from scipy.special import stdtr

    scores = np.array([estimate.score for estimate in estimates])
    user_counts = np.array([estimate.effective_users for estimate in estimates])
    covariance = np.cov(np.array([estimate.draws for estimate in estimates]))
    first, second = np.triu_indices(len(estimates), 1)
    variance = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    users = np.minimum(user_counts[first], user_counts[second])
    standard_error = np.sqrt(np.maximum(variance, 1e-24) * users / (users - 1))
    p_values = np.ones(covariance.shape)
    p_values[first, second] = p_values[second, first] = apply_holm_correction(
        2 * stdtr(users - 1, -abs(scores[first] - scores[second]) / standard_error)
    )
    return p_values
