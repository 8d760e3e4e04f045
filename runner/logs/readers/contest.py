"""The logs of the NewsREEL contest's clients: a message's type, its JSON, and the time it was written."""

import re
from collections.abc import Iterator

import polars as pl

from recommenders import orp
from runner.logs import text
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.messages import ZONE, read_messages
from runner.logs.times import TimestampParser

LINE = re.compile(rf"(MESSAGE\t)?({'|'.join(orp.TYPES)})\t\s*\{{")


def recognises(file: File, options: Options) -> bool:
    return any(map(LINE.match, text.read_head(file)))


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    for file in files:
        yield from read_messages(file, _split_fields(file, context), context)


def _split_fields(file: File, context: ImportContext) -> Iterator[pl.DataFrame]:
    parser = TimestampParser(Options(time_zone=context.options.time_zone or ZONE))
    line, cell = pl.col("text").str, pl.col("text").struct
    for rows in text.iter_line_blocks(file):
        rows = context.drop(file, rows, "no message", line.contains("^(null|#)"), malformed=False)
        rows = rows.with_columns(line.strip_prefix("MESSAGE\t").str.splitn("\t", 2))
        rows = rows.select("line", type=cell[0], text=cell[1], time=pl.lit(None, pl.Int64))
        after_json = rows["text"].str.tail(64).str.extract(r"\}([^}]*)$")
        written = after_json.str.strip_chars(",\t ").str.replace(",", ".", literal=True).replace("", None)
        yield rows.with_columns(line.strip_suffix(pl.lit(after_json)), written=parser.parse(written))
