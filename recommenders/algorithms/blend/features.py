"""Builds a request's shortlist of articles and their features.

This runs for every view, and NumPy's overhead is per call, so each step processes all kinds of count at once.
"""

from functools import cache
from math import log, log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recommenders.algorithms.blend.counts import LATER, NEXT, RECENT_READS, SOON, TOTAL, Counts, Floats
from recommenders.base import Request

# Pair counts are looked up for this many of the user's latest reads.
MAX_QUERY_READS = 10
# These pseudo-counts shrink estimates from few reads towards popularity.
SHARE_PRIOR, LIFT_PRIOR = 5, 2
# The weights of the sum that selects the shortlist. PAIR_VOTES has a row for each segment of the history.
ARTICLE_VOTES = np.array([0.1, 0.2, 0, 0.002, 0.2, 0.8, 0, 0.002, 0], np.float32)
PAIR_VOTES = np.array([[0.7, 0.7, 1, 0.3, 0, 0], [0, 0.7, 0, 0.3, 0, 0], [0, 0.1, 0, 0.4, 0, 0]])

# The row indices of the feature matrix.
PRIOR = 0  # the article's share of the shortlist's votes, which is the score before training
SHARES = slice(1, 24)  # the next four groups, each relative to the prior
PAIR_SHARES = slice(1, 13)
ARTICLE_SHARES = slice(13, 22)
TWO_STEPS = 22  # the probability of reaching the article through another one on the shortlist
SKIPPED = 23  # the article's share of reads during the user's last visit, in which they did not read it
LIFTS = slice(24, 30)  # the ratio of observed to expected transitions from the user's reads to the article
CONTEXT = slice(30, 37)  # features of the request, which indicate how reliable each count is
FEATURE_COUNT = 37


class Shortlist(NamedTuple):
    slots: NDArray[np.intp]
    features: Floats
    """One column for each of `slots`."""
    votes: Floats
    """The weighted sum of shares for every slot, or 0 if the user has read the article."""


@cache
def _get_segment_weights(visit_length: int, read_count: int) -> tuple[Floats, Floats, Floats]:
    """Split the latest reads, newest first, into the current article, this visit and earlier visits.

    Return each read's weight in each segment's mean and sum, and the votes of its pair counts.
    """
    steps = np.arange(read_count)
    earlier = (steps > 0) & (steps < visit_length)
    weights = np.array([steps == 0, earlier, (steps > 0) & ~earlier]) * 0.8**steps
    means = weights / (weights.sum(1, keepdims=True) + 1e-9)
    sums = 2 * weights / (np.linalg.norm(weights, axis=1, keepdims=True) + 1e-9)
    return means.astype(np.float32), sums.astype(np.float32), (means.T @ PAIR_VOTES).astype(np.float32)


def build_shortlist(counts: Counts, request: Request, size: int) -> Shortlist:
    read_slots = counts.slots.get_slots(reversed(request.history))
    latest = read_slots[:MAX_QUERY_READS] or [TOTAL]
    visit_length = min(len(counts.slots.get_slots(request.visit)), MAX_QUERY_READS)
    means, sums, pair_votes = _get_segment_weights(visit_length, len(latest))
    articles, rows, increment = counts.articles, counts.pairs.take(latest, 0), counts.pair_increment
    article_scale = np.reciprocal(articles[:, TOTAL] + counts.article_increment.array)
    pair_scale = np.reciprocal(rows[:, :, TOTAL] + SHARE_PRIOR * increment.array)

    votes = (ARTICLE_VOTES * article_scale).dot(articles)
    votes += (pair_votes * pair_scale).ravel().dot(rows.reshape(-1, len(votes)))
    votes.put([TOTAL, *read_slots], 0)
    slots = votes.argpartition(-size)[-size:]
    prior = votes.take(slots)
    prior = prior / (sum(prior.tolist()) + 1e-9) + 1e-4

    features = np.zeros((FEATURE_COUNT, size), np.float32)
    features[PRIOR] = np.log(prior * 50)
    pairs = rows.take(slots, 2)
    shares = (pairs * pair_scale[:, :, None]).reshape(len(latest), -1)
    means.dot(shares[:, : 4 * size], out=features[PAIR_SHARES].reshape(3, -1))
    np.multiply(articles.take(slots, 1), article_scale[:, None], out=features[ARTICLE_SHARES])
    starts = slots * counts.pairs[0].size + SOON * len(votes)
    # An unassigned slot may have no row. Its indices then clip to the last column, which is unassigned and 0.
    first_step = prior / (counts.pairs.take(starts, mode="clip") + SHARE_PRIOR * increment.values[SOON])
    first_step.dot(counts.pairs.take(starts[:, None] + slots, mode="clip"), out=features[TWO_STEPS])
    if (snapshot := counts.get_snapshot(request.last_visit_time)) is not None:
        features[SKIPPED] = snapshot.take(slots)
    np.log(features[SHARES] / prior + 0.5, out=features[SHARES])
    _, observed, expected = (
        np.log(pairs + LIFT_PRIOR * increment.array[:, None]).reshape(len(latest), 3, -1).swapaxes(0, 1)
    )
    sums.dot(observed - expected, out=features[LIFTS].reshape(3, -1))
    features[CONTEXT].T[:] = _get_context_features(counts, request, pair_scale[0].tolist())
    return Shortlist(slots, features, votes)


def _get_context_features(counts: Counts, request: Request, pair_scale: list[float]) -> tuple[float, ...]:
    """Return the request's features, each shifted and scaled to lie near 0."""
    increment = counts.pair_increment.values
    traffic = counts.articles.item(RECENT_READS, TOTAL) / counts.article_increment.values[RECENT_READS]
    inactive_s = 0 if request.last_visit_time is None else request.time - request.last_visit_time
    return (
        1,
        -log(pair_scale[NEXT] * increment[NEXT]) / 2 - 1.5,
        -log(pair_scale[LATER] * increment[LATER]) / 2 - 2,
        log1p(traffic) / 2 - 3,
        log1p(len(request.visit)) - 1,
        log1p(len(request.history) - len(request.visit)),
        log1p(inactive_s) / 8,
    )
