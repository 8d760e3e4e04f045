"""plista's JSON lines: of 2013, with the type in the file's name, and of 2014, as .data and .items."""

import re
from collections.abc import Iterator

import polars as pl

from runner.logs import text
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.messages import read_messages

LINE = re.compile(
    r'\s*\{.*("simple"\s*:|"domainid"\s*:.*"(created_at|updated_at|flag)"|"(created_at|updated_at|flag)".*"domainid")'
)
TYPE_IN_NAME = re.compile(r"(create|update|click|impression)_")


def recognises(file: File, options: Options) -> bool:
    return any(LINE.match(line[:10_000]) for line in text.read_head(file))


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    # Updates are read first, so that an update precedes a view with the same timestamp.
    for file in sorted(files, key=lambda file: _get_message_type(file) not in ("create", "update")):
        columns = {"type": pl.lit(_get_message_type(file), pl.String), "time": pl.lit(None, pl.Int64)}
        blocks = (rows.with_columns(**columns) for rows in text.iter_line_blocks(file))
        yield from read_messages(file, blocks, context)


def _get_message_type(file: File) -> str | None:
    match = TYPE_IN_NAME.match(file.stem)
    return match[1] if match else "update" if file.suffix == ".items" else None
