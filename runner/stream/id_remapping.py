"""Disjoint ids for the copies of a log that loops and replicas make."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

MIN_ID_GAP = 2**36


def find_sorted_index(sorted_values: Ints, values: Ints) -> Ints:
    """Return the index of each of `values` in `sorted_values`, or -1."""
    if not len(sorted_values):
        return np.full(values.shape, -1)
    index = np.minimum(np.searchsorted(sorted_values, values), len(sorted_values) - 1)
    return np.where(sorted_values[index] == values, index, -1)


class IdRemapper:
    """A log's users, articles or publishers. Copy 0 is the log itself; the others follow one another in the
    first wide gap between its ids, so that they stay small and collide with nothing."""

    def __init__(self, ids: Ints) -> None:
        self.ids = np.sort(ids[ids != 0])
        edges = np.concatenate([[0], self.ids, [2**63 - 1]])
        self.first_new_id = int(edges[np.argmax(np.diff(edges) > MIN_ID_GAP)]) + 1

    def __len__(self) -> int:
        return len(self.ids)

    def map_to_copy(self, ids: Ints, copy: int) -> Ints:
        """Return `ids` as they are in `copy`. An id that is not in the log, such as 0, is unchanged."""
        rank = find_sorted_index(self.ids, ids)
        return np.where(rank < 0, ids, self.first_new_id + (copy - 1) * len(self) + rank)

    def find_origin(self, ids: Ints) -> tuple[Ints, Ints]:
        """Return the copy of each id, and its rank among the log's own ids, or -1."""
        copy, rank = np.zeros_like(ids), find_sorted_index(self.ids, ids)
        is_copy = (ids >= self.first_new_id) & (ids < self.first_new_id + MIN_ID_GAP)
        if len(self) and is_copy.any():
            copy[is_copy], rank[is_copy] = np.divmod(ids[is_copy] - self.first_new_id + len(self), len(self))
        return copy, rank
