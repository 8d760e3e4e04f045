"""Writes a row for each request as Parquet, for `--record`."""

from pathlib import Path
from typing import Self

import polars as pl

from runner.errors import InputError
from runner.records import EMPTY, MessageResults, Outcome
from runner.scoring.ground_truth import GroundTruth
from runner.scratch import ScratchDirectory

OUTCOMES = pl.Series([outcome.name.lower() for outcome in Outcome])


class RequestTableWriter:
    """Without a path it writes nothing. The file appears atomically after the last run."""

    def __init__(self, path: Path | None) -> None:
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise InputError(
                f"The record cannot be written to {path}: name a file in a directory that exists."
            )
        self.path = path
        self.parts: list[Path] = []
        self.labels: dict[str, str | int] = {}
        """Constant columns that tell the current run's rows from those of other runs."""

    def __enter__(self) -> Self:
        if self.path:
            self.scratch = ScratchDirectory(self.path.parent)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self.path:
            with self.scratch as directory:
                if self.parts and not error:
                    pl.scan_parquet(self.parts, glob=False).sink_parquet(directory / "whole")
                    (directory / "whole").replace(self.path)

    def add(self, results: MessageResults, requests: pl.DataFrame, truth: GroundTruth) -> None:
        if not self.path:
            return
        [(messages, slots)] = results.iter_requests(max(1, len(results.types)))
        replies = pl.lit(pl.Series(slots).arr.to_list()).list.filter(pl.element() != EMPTY)
        views = truth.stream.events.select("time", "publisher", "user", "article").collect()[requests["row"]]
        table = views.with_columns(
            pl.col("time").cast(pl.Datetime("ms", "UTC")),
            *requests.select(
                "latency_ms",
                "missed",
                "scored",
                "hit_ranks",
                hits=pl.col("hit_ranks").list.len().cast(pl.UInt8),
                truth_size="relevant",
                recommended=pl.when(~pl.col("failed")).then(replies),
            ),
            copy=results.positions[messages] // truth.rows,
            outcome=OUTCOMES.gather(results.outcomes[messages]),
            **{name: pl.lit(value) for name, value in self.labels.items()},
        )
        self.parts.append(self.scratch.path / str(len(self.parts)))
        table.write_parquet(self.parts[-1])
