"""Converts table rows to views and article metadata, for all tabular formats."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
import polars as pl

from recommenders.errors import InputError
from runner.logs.cells import normalize_cells
from runner.logs.content import TEXTS
from runner.logs.import_context import ImportContext
from runner.logs.tables import Table
from runner.logs.times import TimestampParser

Columns = Mapping[str, str]
"""Maps each role, such as `time` or `user`, to the table's column name."""


def read_tables(tables: Sequence[tuple[Table, Columns]], context: ImportContext) -> Iterator[pl.DataFrame]:
    """Yield blocks of views, and of article metadata for tables with no `time` column."""

    def iter_timestamps() -> Iterator[pl.Series]:
        for table, columns in tables:
            if "time" in columns:
                yield from map(_get_timestamps, table.iter_blocks(columns, ImportContext(context.options)))

    parser = TimestampParser(context.options, iter_timestamps)
    date_parser = TimestampParser(msgspec.structs.replace(context.options, time_format=None), iter_timestamps)
    date_parser.is_relative = False
    for table, columns in sorted(tables, key=lambda pair: "time" not in pair[1]):
        for rows in table.iter_blocks(columns, context):
            check_types(rows, table, columns)
            if "time" in rows:
                rows = rows.with_columns(time=parser.parse(_get_timestamps(rows)))
                rows = context.drop(table.file, rows, "no readable time", pl.col("time").is_null())
            if "time" in rows and "publisher" in rows:
                rows = context.drop(
                    table.file, rows, "no publisher", pl.lit(normalize_cells(rows["publisher"]).is_null())
                )
            if "published" in rows:
                published = _parse_published(rows["published"], date_parser, parser, context)
                rows = rows.with_columns(published=published)
            texts = [normalize_cells(rows[name]) for name in (*TEXTS, "category") if name in rows]
            yield rows.with_columns(texts).drop("line", "date", strict=False)
    if parser.is_relative:
        context.add_note(
            "The times are too small for an epoch, and are read as seconds; --time-format changes that."
        )


def _parse_published(
    times: pl.Series, date_parser: TimestampParser, parser: TimestampParser, context: ImportContext
) -> pl.Series:
    """Parse publication times in the format of the view times, or else in any common format."""
    published = (parser if parser.time_format or parser.is_relative else date_parser).parse(times)
    if parser.time_format and published.null_count() > times.null_count():
        published = published.fill_null(date_parser.parse(times))
    if published.null_count() > times.null_count():
        context.add_note("Some publication times cannot be read, and are left out.")
    return published


def _get_timestamps(rows: pl.DataFrame) -> pl.Series:
    """Return the `time` column, prefixed with `date` if it contains only times of day."""
    if "date" in rows and rows["time"].cast(pl.String).str.contains(r"^\s*\d\d?:\d\d").any():
        return rows["date"].cast(pl.String) + " " + rows["time"].cast(pl.String)
    return rows["time"]


def check_types(rows: pl.DataFrame, table: Table, columns: Columns) -> None:
    for role, name in columns.items():
        if (dtype := rows[role].dtype).is_nested() or dtype in (pl.Binary, pl.Duration):
            raise InputError(f"Column {name} of {table.file.name} has type {dtype}; use numbers or strings.")
