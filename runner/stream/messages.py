"""Expands a dataset's rows into messages.

A message's `position` is its row in the log, plus the log's length for each copy before its own. Copies are
numbered by loop, then by replica.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from runner.logs import Dataset
from runner.logs.schema import Kind
from runner.records import MessageType
from runner.settings import Settings
from runner.stream.id_remapping import IdRemapper
from runner.stream.private_ids import replace_ids

INTERLEAVE_BATCH_SIZE = 32_768
LOOP_GAP_MS = 1000


class MessageStream:
    def __init__(self, dataset: Dataset, settings: Settings, *, private_ids: bool = False) -> None:
        self.events, self.replica_count = settings.select_events(dataset.scan()), settings.replica_count
        if private_ids:
            self.events = replace_ids(self.events)
        self.dataset, self.block_rows = dataset, dataset.info.block_rows
        self.kinds = self.read_column("kind")
        self.rows = len(self.kinds)
        views = np.flatnonzero(self.kinds != Kind.UPDATE)
        sent, warm = settings.count_sent_views(len(views))
        self.warmup_rows = int(views[warm - 1]) + 1 if warm else 0
        self.sent_rows = int(views[sent - 1]) + 1 if sent < len(views) else self.rows
        chosen = np.random.default_rng(settings.seed).random(self.rows) < settings.request_share
        self.has_request = (self.kinds == Kind.VIEW) & chosen
        """The rows that are two messages: a request, then an impression."""
        self.read_block = lru_cache(maxsize=2)(self._read_block)

    def read_column(self, name: str) -> np.ndarray:
        return self.events.select(name).collect().to_series().to_numpy()

    @cached_property
    def ids(self) -> dict[str, IdRemapper]:
        unique = {
            name: self.events.select(pl.col(name).unique()) for name in ("user", "article", "publisher")
        }
        return {name: IdRemapper(ids.collect().to_series().to_numpy()) for name, ids in unique.items()}

    @cached_property
    def loop_ms(self) -> int:
        times = self.read_column("time")
        return int(times[self.sent_rows - 1] - times[0]) + LOOP_GAP_MS

    @property
    def messages_past_warmup(self) -> int:
        return (
            self.sent_rows - self.warmup_rows + int(self.has_request[self.warmup_rows : self.sent_rows].sum())
        )

    def iter_warmup(self, replica: int = 0) -> Iterator[pl.DataFrame]:
        """Yield the warm-up, in which every view is an impression."""
        updates = pl.col("kind") == Kind.UPDATE
        for start in range(0, self.warmup_rows, self.block_rows):
            block = self.read_block(start, min(start + self.block_rows, self.warmup_rows)).unique(
                "position", keep="last", maintain_order=True
            )
            block = block.with_columns(
                kind=pl.when(updates).then("kind").otherwise(Kind.IMPRESSION).cast(pl.UInt8),
                type=pl.when(updates).then("type").otherwise(MessageType.EVENT).cast(pl.UInt8),
            )
            yield self.make_copy(block, 0, replica)

    def _read_block(self, start: int, stop: int) -> pl.DataFrame:
        rows = np.repeat(np.arange(start, stop), 1 + self.has_request[start:stop])
        kinds, first_of_two = self.kinds[rows], np.append(rows[:-1] == rows[1:], False)
        types = np.select(
            [first_of_two | (kinds == Kind.REQUEST), kinds == Kind.UPDATE],
            [MessageType.REQUEST, MessageType.UPDATE],
            MessageType.EVENT,
        )
        block = self.events.slice(start, stop - start).collect()
        return block[rows - start].with_columns(type=types.astype(np.uint8), position=rows)

    def make_copy(self, block: pl.DataFrame, loop: int, replica: int) -> pl.DataFrame:
        """Return `block` with the ids of a copy. Times depend on `loop`, and publishers on `replica`."""
        copy = loop * self.replica_count + replica
        if not copy:
            return block
        users, articles, publishers = self.ids.values()
        page = articles.map_to_copy(block["page"].fill_null(0).to_numpy(), copy)
        new_ids = {"user": users.map_to_copy(block["user"].to_numpy(), copy), "page": page}
        new_ids["article"] = articles.map_to_copy(block["article"].to_numpy(), copy)
        if replica:
            new_ids["publisher"] = publishers.map_to_copy(block["publisher"].to_numpy(), replica)
        later = pl.col("time", "published") + loop * self.loop_ms
        return block.with_columns(later, pl.col("position") + copy * self.rows, **new_ids)


class StreamCursor:
    """One replica's read position. It starts after the warm-up, and loops when the log ends."""

    def __init__(self, stream: MessageStream, replica: int = 0) -> None:
        self.stream, self.replica = stream, replica
        self.loop, self.row, self.taken = 0, stream.warmup_rows, 0

    def take(self, count: int) -> Iterator[pl.DataFrame]:
        while count:
            size = self.stream.block_rows
            stop = min((self.row // size + 1) * size, self.stream.sent_rows)
            block = self.stream.read_block(self.row, stop)
            piece = block.slice(self.taken, count)
            messages = self.stream.make_copy(piece, self.loop, self.replica)
            count, self.taken = count - len(piece), self.taken + len(piece)
            if self.taken == len(block):
                self.row, self.taken = stop, 0
            if self.row == self.stream.sent_rows:
                self.loop, self.row = self.loop + 1, 0
            yield messages


def interleave(cursors: list[StreamCursor], count: int) -> Iterator[pl.DataFrame]:
    """Yield the next `count` messages of `cursors`, in round-robin order."""
    if len(cursors) == 1:
        yield from cursors[0].take(count)
        return
    batch_size = INTERLEAVE_BATCH_SIZE // len(cursors) * len(cursors)
    for done in range(0, count, batch_size):
        size = min(batch_size, count - done)
        indices = [np.arange(offset, size, len(cursors)) for offset in range(len(cursors))]
        pieces = [
            piece
            for cursor, cursor_indices in zip(cursors, indices, strict=True)
            for piece in cursor.take(len(cursor_indices))
        ]
        yield pl.concat(pieces)[np.argsort(np.concatenate(indices))]
