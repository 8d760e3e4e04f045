"""Reads a text file as blocks of numbered lines, in bounded memory."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from recommenders.errors import InputError
from runner.logs.files import File
from runner.logs.import_context import ImportContext

T = TypeVar("T")

MAX_LINE_BYTES = 1 << 20
CHUNK_BYTES = 16 << 20
HEAD_LINES = 100


class Chunk(NamedTuple):
    data: bytes  # Never ends in the middle of a line.
    first_line: int
    line_count: int


def read_head(file: File) -> list[str]:
    """Return the first lines of `file`, for format detection."""
    start = file.read_prefix(1 << 16)
    if start.count(b"\n") < 3:
        start = file.read_prefix(MAX_LINE_BYTES)
    return [line.decode("utf-8-sig", "replace") for line in start.splitlines()[:HEAD_LINES]]


def iter_chunks(file: File) -> Iterator[Chunk]:
    line = 1
    for data in _read_chunk_bytes(file):
        _check_line_lengths(file, data, line)
        newline_count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if unterminated := not data.endswith(b"\n"):
            file.unterminated_line = line + newline_count
        yield Chunk(data, line, newline_count + unterminated)
        line += newline_count


def iter_line_blocks(file: File) -> Iterator[pl.DataFrame]:
    """Yield blocks with the columns `line` and `text`, omitting blank lines."""
    for chunk in iter_chunks(file):
        try:
            yield _split_lines(chunk.data, chunk.first_line)
        except pl.exceptions.ComputeError:
            yield _split_lines(decode_chunk(file, chunk).encode(), chunk.first_line)


def decode_chunk(file: File, chunk: Chunk) -> str:
    try:
        return chunk.data.decode(errors=file.errors)
    except UnicodeDecodeError as error:
        line = chunk.first_line + chunk.data.count(b"\n", 0, error.start)
        raise InputError(f"Line {line:,} of {file.name} is not UTF-8 text; save the file as UTF-8.") from None


def decode_rows(
    file: File, rows: pl.DataFrame, decode: Callable[[bytes], T], context: ImportContext
) -> tuple[pl.DataFrame, list[T]]:
    """Return the rows whose `text` is accepted by `decode`, and their decoded values."""
    values, invalid_lines = [], []
    for line, text in zip(
        rows["line"].to_list(), rows["text"].fill_null("").cast(pl.Binary).to_list(), strict=True
    ):
        try:
            values.append(decode(text))
        except (ValueError, OverflowError, RecursionError):
            invalid_lines.append(line)
    context.skip(file, "unreadable JSON", invalid_lines)
    return rows.filter(~pl.col("line").is_in(invalid_lines)) if invalid_lines else rows, values


def prefetch_blocks(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield `blocks`, computing the next one in a background thread."""
    source = iter(blocks)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, source, None)
        while (block := future.result()) is not None:
            future = executor.submit(next, source, None)
            yield block


def _split_lines(data: bytes, first_line: int) -> pl.DataFrame:
    rows = pl.scan_lines(data, name="text", row_index_name="line", row_index_offset=first_line)
    return rows.filter(pl.col("text").str.contains(r"\S")).collect()


def _read_chunk_bytes(file: File) -> Iterator[bytes]:
    # Excel on old Macs ends its lines with a carriage return alone.
    newline = b"\n" if b"\n" in file.read_prefix(MAX_LINE_BYTES) else b"\r"
    start = len(codecs.BOM_UTF8) if file.read_prefix(3) == codecs.BOM_UTF8 else 0
    with file.path.open("rb") as stream:
        while True:
            stream.seek(start + CHUNK_BYTES)
            rest = stream.read(MAX_LINE_BYTES + 1)
            stream.seek(start)
            if not (data := stream.read(CHUNK_BYTES + (rest.find(newline) + 1 or len(rest)))):
                return
            start += len(data)
            yield data if newline == b"\n" else data.replace(newline, b"\n")


def _check_line_lengths(file: File, data: bytes, first_line: int) -> None:
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            line = first_line + data.count(b"\n", 0, start)
            raise InputError(
                f"Line {line:,} of {file.name} is longer than the limit of {MAX_LINE_BYTES >> 20} MB; "
                "give a log with one view on each line."
            )
        start = end + 1
