"""Encoded messages in a temporary file, so that the timed loop only reads and sends them."""

import os
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
import polars as pl

from runner.drivers.http.encode import encode
from runner.errors import BenchFault

BATCH = 16_384
READ_BYTES = 64 * 1024
AHEAD_BYTES = 64 * 2**20
AHEAD_STEP = 2**20


class Spool:
    """Takes blocks of messages until they end, or until it holds `max_bytes`.

    `limit` is the number of articles that requests ask for. With none, messages are only listed, not encoded.
    """

    def __init__(self, blocks: Iterable[pl.DataFrame], limit: int | None, max_bytes: float = np.inf) -> None:
        self.file = tempfile.TemporaryFile(buffering=READ_BYTES)  # noqa: SIM115
        kept = [pl.DataFrame(schema={"type": pl.UInt8, "position": pl.Int64})]
        self.lengths = array("I")
        self.fetched = 0
        try:
            for batch in _iter_batches(blocks):
                kept.append(batch.select("type", "position"))
                if limit:
                    self._write(batch, limit)
                if self.file.tell() >= max_bytes:
                    break
            self.file.flush()
            if max_bytes == np.inf:
                # Without this, the kernel would write gigabytes to disk during the timed run.
                os.fsync(self.file.fileno())
        except OSError as error:
            raise BenchFault(
                f"The messages do not fit in {tempfile.gettempdir()} ({error.strerror}): "
                "set TMPDIR to a directory with more space."
            ) from error
        messages = pl.concat(kept)
        self.types = messages["type"].to_numpy()
        self.positions = messages["position"].to_numpy()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()
        del self.lengths[:]

    def __len__(self) -> int:
        return len(self.types)

    def __iter__(self) -> Iterator[bytes]:
        self.file.seek(0)
        return map(self.file.read, self.lengths)

    def prefetch(self) -> None:
        """Ask the kernel to read the next messages into its page cache, without blocking."""
        for _ in range(min(4, (self.file.tell() + AHEAD_BYTES - self.fetched) // AHEAD_STEP)):
            os.posix_fadvise(self.file.fileno(), self.fetched, AHEAD_STEP, os.POSIX_FADV_WILLNEED)
            self.fetched += AHEAD_STEP

    def _write(self, batch: pl.DataFrame, limit: int) -> None:
        for piece in batch.iter_slices(BATCH):
            encoded = encode(piece, limit)
            self.file.write(encoded.str.join().cast(pl.Binary).item())
            self.lengths.frombytes(encoded.str.len_bytes().to_numpy().tobytes())


def _iter_batches(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Merge small blocks, since a short log loops in many and encoding has a fixed cost per block."""
    waiting, size = [], 0
    for block in blocks:
        waiting.append(block)
        size += len(block)
        if size >= BATCH:
            yield pl.concat(waiting, rechunk=True)
            waiting, size = [], 0
    if size:
        yield pl.concat(waiting, rechunk=True)
