"""Idomaar's tab-separated lines: type, id, time in milliseconds, the message, and its ids again."""

import re
from collections.abc import Iterator

import polars as pl

from runner.logs import text
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.messages import read_messages

LINE = re.compile(r"[\w-]+\t[^\t]*\t\d+\t\{")


def recognises(file: File, options: Options) -> bool:
    return any(map(LINE.match, text.read_head(file)))


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    for file in files:
        yield from read_messages(file, map(_split_fields, text.iter_line_blocks(file)), context)


def _split_fields(rows: pl.DataFrame) -> pl.DataFrame:
    cell = pl.col("text").struct
    return rows.with_columns(pl.col("text").str.splitn("\t", 6)).select(
        "line",
        type=cell[0],
        time=cell[2].str.strip_chars().cast(pl.Int64, strict=False),
        text=cell[3],
        linked=cell[4],
    )
