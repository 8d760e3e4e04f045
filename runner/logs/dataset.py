"""A dataset: an immutable Parquet file of `SCHEMA`, identified by its digest, with an embedded summary."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl
from msgspec import Struct
from polars.io.plugins import register_io_source

from recommenders.errors import InputError
from runner.logs.schema import FORMAT_VERSION, SCHEMA
from runner.scratch import ScratchDirectory

VERSION_KEY, INFO_KEY = "newsarena.version", "newsarena.info"
BLOCK_ROWS = 65_536
BLOCK_BYTES = 32 << 20


class Skip(Struct, frozen=True):
    """The number of lines skipped for one reason, and the location of the first."""

    reason: str
    lines: int
    first_line: int
    file: str = ""  # Empty if the log is a single file.


class Info(Struct, kw_only=True):
    name: str = ""  # Not stored, so that renaming a log does not change its digest.
    format: str = ""
    synthetic: bool = False
    views: int = 0
    users: int = 0
    articles: int = 0  # Counts only articles with at least one view.
    publishers: int = 0
    start: int = 0  # `start` and `end` are the times of the first and last view, in epoch milliseconds.
    end: int = 0
    skipped: int = 0
    skips: list[Skip] = []
    notes: list[str] = []
    publisher_ids: dict[str, int] = {}  # Maps non-numeric publisher names to their assigned ids.
    block_rows: int = BLOCK_ROWS


class Dataset:
    def __init__(self, path: str | Path, name: str = "") -> None:
        self.path = Path(path)
        self.scratch_directory: ScratchDirectory | None = None  # Keeps a temporary dataset's file alive.
        metadata = _read_metadata(self.path)
        if VERSION_KEY not in metadata:
            raise InputError(f"{self.path.name} is not a dataset; create one with `newsarena import`.")
        try:
            self.info = msgspec.json.decode(metadata.get(INFO_KEY, ""), type=Info)
        except msgspec.DecodeError:
            metadata.clear()
        if metadata.get(VERSION_KEY) != str(FORMAT_VERSION):
            raise InputError(f"{self.path.name} was written by another version; import its log again.")
        self.info.name = name or self.path.name

    @cached_property
    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def row_count(self) -> int:
        return int(self.scan().select(pl.len()).collect().item())

    def scan(self) -> pl.LazyFrame:
        # Polars keeps the file open, so the frame outlives a temporary dataset.
        with self.path.open("rb") as file:
            return pl.scan_parquet(file)

    def iter_blocks(self, start: int = 0, stop: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the rows in [`start`, `stop`), one row group at a time."""
        stop = self.row_count if stop is None else min(stop, self.row_count)
        while start < stop:
            length = min(self.info.block_rows - start % self.info.block_rows, stop - start)
            yield self.scan().slice(start, length).collect()
            start += length


def is_dataset(path: Path) -> bool:
    return path.is_file() and VERSION_KEY in _read_metadata(path)


def write_dataset(blocks: Iterator[pl.DataFrame], info: Info, path: Path) -> None:
    """Stream `blocks` to `path`, filling missing columns with nulls."""
    full_blocks = (block.match_to_schema(SCHEMA, missing_columns="insert") for block in blocks)
    info_json = msgspec.json.encode(msgspec.structs.replace(info, name="")).decode()
    register_io_source(lambda *_: full_blocks, schema=SCHEMA).sink_parquet(
        path,
        compression="lz4",
        statistics=False,
        row_group_size=info.block_rows,
        metadata={VERSION_KEY: str(FORMAT_VERSION), INFO_KEY: info_json},
    )


def _read_metadata(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        try:
            return pl.read_parquet_metadata(file) if file.read(4) == b"PAR1" else {}
        except pl.exceptions.PolarsError:
            return {}
