"""Exponentially decayed read counts for each article and each pair of articles."""

from collections.abc import Container
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recommenders.arrays import grow_array, grow_rows
from recommenders.base import Read
from recommenders.slots import SlotAllocator

Floats = NDArray[np.float32]

MINUTE, HOUR = 60, 3600

# The kinds of pair count, by when the pair's second article was read:
NEXT = 0  # immediately after the first
TOGETHER = 1  # by the same user, before or after
SOON = 2  # within the window after it
LATER = 3  # at any time after it
SOON_EXPECTED, LATER_EXPECTED = 4, 5  # the expected SOON and LATER if reads followed popularity alone
PAIR_HALF_LIVES = np.array([10 * MINUTE, 40 * MINUTE, HOUR, 12 * HOUR, HOUR, 12 * HOUR])

# The kinds of article count. Comparing several half-lives shows whether an article is trending.
READS = (0, 1, 2, 3)
CONTINUATIONS = (4, 5, 6, 7)  # reads that continue a visit
ENTRIES = (8,)  # reads that begin a visit
RECENT_READS = 1
ARTICLE_HALF_LIVES = np.array([2 * MINUTE, 10 * MINUTE, HOUR, 6 * HOUR] * 2 + [10 * MINUTE])
POPULARITY = np.array([0, 0.1, 0.02, 0.001, 0.3, 1, 0, 0.001, 0], np.float32)

# Slot 0 is never assigned to an article, and holds each row's total.
TOTAL = 0
# A new read is paired with this many of the user's latest reads.
MAX_PAIRED_READS = 8
SNAPSHOT_S, RING_SIZE = 10 * MINUTE, 200
# The initial column count. A shortlist selects columns, so this is at least the maximum of `shortlist`.
INITIAL_COLUMN_COUNT = 100


def _get_buffer(counts: Floats) -> Any:
    """Return a memoryview, which accesses single elements much faster than NumPy's indexing."""
    return counts.data


class Increment:
    """The weight of a new count. It grows exponentially, which decays older counts without any update."""

    def __init__(self, half_lives: NDArray[np.float64]) -> None:
        self.half_lives = half_lives
        self.min_half_life: float = half_lives.min()
        self.rescaled_at = -inf
        self.array = np.ones(len(half_lives), np.float32)
        self.values: list[float] = self.array.tolist()

    def advance_time(self, now: float, counts: Floats) -> None:
        # Rescale the counts well before a float32 overflows.
        if now - self.rescaled_at > 80 * self.min_half_life:
            counts *= np.exp2((self.rescaled_at - now) / self.half_lives).astype(np.float32)[:, None]
            self.rescaled_at = now
        self.array = np.exp2((now - self.rescaled_at) / self.half_lives).astype(np.float32)
        self.values = self.array.tolist()


class Counts:
    def __init__(self, slot_count: int, half_life_factor: float) -> None:
        self.slots = SlotAllocator(slot_count)
        self.articles = np.zeros((len(ARTICLE_HALF_LIVES), INITIAL_COLUMN_COUNT), np.float32)
        self.pairs = np.zeros((1, len(PAIR_HALF_LIVES), INITIAL_COLUMN_COUNT), np.float32)
        """Rows are allocated as slots are assigned, so there may be fewer rows than columns."""
        self.snapshots = np.zeros((0, INITIAL_COLUMN_COUNT), np.float32)
        """Each article's share of the reads at past times."""
        self.snapshot_rows: dict[int, int] = {}
        """Maps an index in a ring of `RING_SIZE` intervals to its row of `snapshots`, once it is written."""
        self.article_increment = Increment(ARTICLE_HALF_LIVES * half_life_factor)
        self.pair_increment = Increment(PAIR_HALF_LIVES * half_life_factor)
        self.now = -inf

    def add(self, read: Read, soon_after: Container[int]) -> int:
        """Count `read` and return its slot. `soon_after` holds the slots read within the window."""
        self._advance_time(read.time)
        slot = self.slots.assign_slot(read.article, self._clear_slot)
        if slot == len(self.pairs):
            self._grow_tables()
        is_new = read.article not in read.history
        if is_new and (earlier := self.slots.get_slots(read.history)):
            self._add_pairs(earlier, slot, bool(read.visit), soon_after)
        articles, increment = _get_buffer(self.articles), self.article_increment.values
        for kind in READS + (ENTRIES if not read.visit else CONTINUATIONS if is_new else ()):
            articles[kind, slot] += increment[kind]
            articles[kind, TOTAL] += increment[kind]
        return slot

    def _add_pairs(self, earlier: list[int], slot: int, in_visit: bool, soon_after: Container[int]) -> None:
        pairs, increment = _get_buffer(self.pairs), self.pair_increment.values

        def add_count(first: int, kind: int, second: int, weight: float = 1) -> None:
            pairs[first, kind, second] += weight * increment[kind]
            pairs[first, kind, TOTAL] += weight * increment[kind]

        expected = (POPULARITY / self.article_increment.array).dot(self.articles)
        expected.put([TOTAL, *earlier], 0)
        expected /= expected.sum() + 1e-6
        # A long history is weaker evidence for each of its pairs.
        weight = min(len(earlier), MAX_PAIRED_READS) ** -0.5
        later_expected = expected * (weight * increment[LATER])
        if in_visit:
            add_count(earlier[-1], NEXT, slot)
        for other in earlier[-MAX_PAIRED_READS:]:
            add_count(other, TOGETHER, slot, weight)
            add_count(slot, TOGETHER, other, weight)
            add_count(other, LATER, slot, weight)
            self.pairs[other, LATER_EXPECTED] += later_expected
            if other in soon_after:
                add_count(other, SOON, slot)
                self.pairs[other, SOON_EXPECTED] += expected * increment[SOON]

    def get_snapshot(self, time: float | None) -> Floats | None:
        if time is None or time < self.now - (RING_SIZE - 1) * SNAPSHOT_S:
            return None
        row = self.snapshot_rows.get(int(time // SNAPSHOT_S) % RING_SIZE)
        return None if row is None else self.snapshots[row]

    def _advance_time(self, now: float) -> None:
        if now < self.now + self.article_increment.min_half_life / 20:
            return
        if now // SNAPSHOT_S != self.now // SNAPSHOT_S:
            reads, increment = self.articles[RECENT_READS], self.article_increment.values[RECENT_READS]
            row = self.snapshot_rows.setdefault(int(now // SNAPSHOT_S) % RING_SIZE, len(self.snapshot_rows))
            if row == len(self.snapshots):
                self.snapshots = grow_rows(self.snapshots, RING_SIZE)
            self.snapshots[row] = reads / (reads[TOTAL] + increment)
        self.now = now
        self.article_increment.advance_time(now, self.articles)
        self.pair_increment.advance_time(now, self.pairs)

    def _grow_tables(self) -> None:
        """Double the tables, so that their size follows the number of articles seen."""
        if len(self.pairs) < INITIAL_COLUMN_COUNT:
            self.pairs = grow_rows(self.pairs, INITIAL_COLUMN_COUNT)
            return
        slot_count = min(2 * len(self.pairs), self.slots.slot_count)
        self.pairs = grow_array(self.pairs, (slot_count, len(PAIR_HALF_LIVES), slot_count))
        self.articles = grow_array(self.articles, (len(self.articles), slot_count))
        self.snapshots = grow_array(self.snapshots, (len(self.snapshots), slot_count))

    def _clear_slot(self, slot: int) -> None:
        self.pairs[slot] = self.pairs[:, :, slot] = self.articles[:, slot] = self.snapshots[:, slot] = 0
