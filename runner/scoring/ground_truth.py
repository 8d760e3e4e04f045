"""An index of a log's future: who reads an article after a row, and whether it may be recommended there.

An article on a publisher is an *item*, and a known user on a publisher a *reader*; both are numbered from 0.
Each lookup is a binary search in sorted keys of the form `major × stride + minor`.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.bootstrap import GROUPS
from runner.logs.schema import Kind
from runner.stream.id_remapping import Ints, find_sorted_index
from runner.stream.messages import MessageStream

Bools = NDArray[np.bool_]


class GroundTruth:
    def __init__(self, stream: MessageStream, window_ms: int | None) -> None:
        self.stream, self.rows, self.window_ms = stream, stream.rows, window_ms
        users, self.articles, self.publishers = stream.ids.values()
        self.time = stream.read_column("time")
        is_view = stream.kinds != Kind.UPDATE
        self.end_ms = self.time[is_view][-1]

        # Some logs have a publisher 0, whose rank is -1, so all ranks are shifted by 1.
        self.publisher = (find_sorted_index(self.publishers.ids, stream.read_column("publisher")) + 1).astype(
            np.int32
        )
        self.item_keys, self.item = self._number_pairs(
            find_sorted_index(self.articles.ids, stream.read_column("article")), len(self.articles)
        )
        user = find_sorted_index(users.ids, stream.read_column("user"))
        self.group = _assign_groups(user, len(users))
        _, self.reader = self._number_pairs(user, len(users))

        reads = np.flatnonzero(is_view & (self.item >= 0))
        self._index_reads(reads)
        self._index_readers(reads[self.reader[reads] >= 0])
        self._index_updates(np.flatnonzero(~is_view & (self.item >= 0)))
        self._index_mentions()

    def _number_pairs(self, rank: Ints, stride: int) -> tuple[Ints, NDArray[np.int32]]:
        """Return the distinct (publisher, rank) keys, and each row's index among them, or -1."""
        keys = np.where(rank < 0, -1, self.publisher * np.int64(stride) + rank)
        pairs = pl.Series(keys).unique().sort().to_numpy()
        pairs = pairs[pairs >= 0]
        return pairs, find_sorted_index(pairs, keys).astype(np.int32)

    def _index_reads(self, reads: Ints) -> None:
        self.reads = np.sort(self.item[reads] * np.int64(self.rows) + reads)
        self.read_counts = np.bincount(self.item[reads], minlength=len(self.item_keys))
        self.reads_end = np.cumsum(self.read_counts)

    def _index_readers(self, reads: Ints) -> None:
        keys = self.reader[reads] * np.int64(len(self.item_keys)) + self.item[reads]
        order = np.argsort(keys, kind="stable")
        keys, reads = keys[order], reads[order].astype(np.int32)
        first, last = np.diff(keys, prepend=-1) != 0, np.diff(keys, append=-1) != 0
        self.pair_keys = keys[first]
        # The appended entry is what index -1 finds, and means that the item was never read.
        self.first_read, self.last_read = np.append(reads[first], -1), np.append(reads[last], -1)
        self.first_reads = np.sort(self.reader[reads[first]] * np.int64(self.rows) + reads[first])

    def _index_updates(self, updates: Ints) -> None:
        flags = (
            self.stream.events.filter(kind=Kind.UPDATE)
            .filter(pl.col("article") != 0)
            .select("flag")
            .collect()
        )
        keys = self.item[updates] * np.int64(self.rows) + updates
        order = np.argsort(keys)
        self.update_rows = updates
        self.updates = np.append(-1, keys[order])
        self.recommendable = np.append(False, flags.to_series().fill_null(0).to_numpy()[order] == 0)

    def _index_mentions(self) -> None:
        self.last_mention = np.full(len(self.item_keys) + 1, -1)
        np.maximum.at(self.last_mention, self.item, np.arange(self.rows))
        numbered = self.stream.events.with_row_index("row")
        for column in ("page", "shown"):
            named = numbered.select("row", "publisher", named=column).drop_nulls()
            named = named.explode("named").drop_nulls() if column == "shown" else named
            last = named.group_by("publisher", "named").agg(pl.col("row").max()).collect(engine="streaming")
            rows = last["row"].to_numpy().astype(np.int64)
            np.maximum.at(
                self.last_mention,
                self.find_items(rows, find_sorted_index(self.articles.ids, last["named"].to_numpy())),
                rows,
            )
        self.last_mention[-1] = -1

    def find_items(self, rows: Ints, ranks: Ints) -> Ints:
        """The articles of these ranks on the publishers of these rows; -1 where there is no such item."""
        keys = np.where(ranks < 0, -1, self.publisher[rows] * np.int64(len(self.articles)) + ranks)
        return find_sorted_index(self.item_keys, keys)

    def is_scored(self, rows: Ints) -> Bools:
        known = self.reader[rows] >= 0
        return known if self.window_ms is None else known & (self.time[rows] + self.window_ms <= self.end_ms)

    def find_window_end(self, rows: Ints) -> Ints:
        """The last row inside each row's window."""
        if self.window_ms is None:
            return np.full(rows.shape, self.rows - 1)
        after: Ints = np.searchsorted(self.time, self.time[rows] + self.window_ms, side="right")
        return after - 1

    def count_relevant_articles(self, rows: Ints) -> Ints:
        """How many articles each row's reader reads for the first time inside its window."""
        base = self.reader[rows] * np.int64(self.rows)
        start = np.searchsorted(self.first_reads, base + rows, side="right")
        return np.searchsorted(self.first_reads, base + self.find_window_end(rows), side="right") - start

    def find_own_reads(self, rows: Ints, items: Ints) -> tuple[Ints, Ints]:
        """The rows where each row's reader first and last reads the item, or -1."""
        keys = np.where(items < 0, -1, self.reader[rows] * np.int64(len(self.item_keys)) + items)
        pair = find_sorted_index(self.pair_keys, keys)
        return self.first_read[pair], self.last_read[pair]

    def count_later_reads(self, rows: Ints, items: Ints) -> Ints:
        """How often anyone reads each item after each row. Items must exist."""
        passed = np.searchsorted(self.reads, items * self.rows + rows, side="right")
        later: Ints = self.reads_end[items] - passed
        return later

    def find_first_update(self, items: Ints) -> Ints:
        """The row that announces each item. Items must exist."""
        index = np.minimum(np.searchsorted(self.updates, items * self.rows), len(self.updates) - 1)
        rows: Ints = self.updates[index] % self.rows
        return rows

    def can_recommend(self, rows: Ints, items: Ints) -> Bools:
        """Whether each item has been announced by each row, and is not withdrawn."""
        latest = np.searchsorted(self.updates, np.maximum(items, 0) * self.rows + rows, side="right") - 1
        allowed: Bools = (self.updates[latest] // self.rows == items) & self.recommendable[latest]
        return allowed


def _assign_groups(user: Ints, users: int) -> NDArray[np.int16]:
    """Return each row's bootstrap group, assigned by order of appearance so that ids do not matter."""
    first_row = np.full(users + 1, len(user))
    np.minimum.at(first_row, user, np.arange(len(user)))
    first_row[-1] = len(user)  # the unknown user, whose rank is -1
    arrival = np.argsort(np.argsort(first_row))
    return (arrival % GROUPS).astype(np.int16)[user]
