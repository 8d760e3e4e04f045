"""A stable external merge sort by time, for logs larger than memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

RUN_BYTES = 128 << 20


class ExternalSorter:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.row_count = self.size_bytes = 0
        self.pending: list[pl.DataFrame] = []
        self.pending_bytes = 0
        self.runs: list[pl.LazyFrame] = []
        self.times: list[pl.Series] = []

    def add(self, block: pl.DataFrame) -> None:
        if self.pending_bytes > RUN_BYTES:
            self._spill()
        size = int(block.estimated_size())
        self.pending.append(block)
        self.pending_bytes += size
        self.size_bytes += size
        self.row_count += block.height

    def iter_blocks(self) -> Iterator[pl.DataFrame]:
        """Yield all rows in order. Sorting the timestamps gives each run's row count in each block."""
        last = self._flush_pending()
        if not self.runs:
            yield last
            return
        runs, times = [*self.runs, last.lazy()], [*self.times, last["time"]]
        run_indices = np.repeat(np.arange(len(runs), dtype=np.int32), [len(run) for run in times])
        run_indices = run_indices[np.argsort(pl.concat(times).to_numpy(), kind="stable")]
        offsets = np.zeros(len(runs), dtype=np.int64)
        for part in np.array_split(run_indices, min(self.row_count, 1 + 2 * self.size_bytes // RUN_BYTES)):
            counts = np.bincount(part, minlength=len(runs))
            yield _merge([runs[i].slice(offsets[i], counts[i]).collect() for i in counts.nonzero()[0]])
            offsets += counts

    def _spill(self) -> None:
        run, path = self._flush_pending(), self.scratch / f"run-{len(self.runs)}.arrow"
        run.write_ipc(path, compression="lz4", record_batch_size=max(1, run.height // 64))
        self.runs.append(pl.scan_ipc(path, glob=False))
        self.times.append(run["time"])

    def _flush_pending(self) -> pl.DataFrame:
        run = _merge(self.pending)
        self.pending, self.pending_bytes = [], 0
        return run


def _merge(blocks: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(blocks, how="diagonal")
    return rows if rows["time"].is_sorted() else rows.sort("time", maintain_order=True)
