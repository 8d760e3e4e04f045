"""The click log of Globo's G1 portal: an hour of visits in each CSV file, and articles_metadata.csv."""

from collections.abc import Iterator
from typing import NoReturn

import polars as pl

from recommenders.errors import InputError
from runner.logs.clicks import Columns, read_tables
from runner.logs.cutting import format_timestamp
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.tables import Table, open_table

# `session_size` is omitted because it leaks future data.
CLICKS = {
    "time": "click_timestamp",
    "user": "user_id",
    "article": "click_article_id",
    "device": "click_deviceGroup",
    "os": "click_os",
    "region": "click_region",
    "referrer": "click_referrer_type",
}
ARTICLES = {"article": "article_id", "published": "created_at_ts", "category": "category_id"}
HOUR_MS = 3_600_000
# `created_at_ts` appears to be Brazilian time stored as UTC: few articles have views in its first 3 hours.
UTC_OFFSET_MS = 3 * HOUR_MS


def recognises(file: File, options: Options) -> bool:
    return _open_globo_table(file) is not None


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    tables = [_open_globo_table(file) or _raise_missing_columns(file) for file in files]
    has_articles = any("published" in columns for _, columns in tables)
    context.add_note(
        "Publication times are moved three hours on, from Brazil's time to UTC."
        if has_articles
        else "Give articles_metadata.csv too, and agents get categories and publication times."
    )
    times = [pl.Series("time", dtype=pl.Int64)]
    for rows in read_tables(tables, context):
        if "time" in rows:
            times.append(rows["time"])
            yield rows
        else:
            yield rows.with_columns(pl.col("published") + UTC_OFFSET_MS)
    _note_late_clicks(pl.concat(times), context)


def _note_late_clicks(times: pl.Series, context: ImportContext) -> None:
    if not (p99_time := times.quantile(0.99)):
        return
    cutoff = int(p99_time) + 24 * HOUR_MS
    if late_count := (times > cutoff).sum():
        context.add_note(
            f"{late_count:,} of the log's clicks trail over a day behind the rest. "
            f"A cut that ends at {format_timestamp(cutoff)} UTC leaves them out."
        )


def _open_globo_table(file: File) -> tuple[Table, Columns] | None:
    table = open_table(file, [*CLICKS.values(), *ARTICLES.values()])
    if table.has(CLICKS["time"], CLICKS["user"], CLICKS["article"]):
        return table, table.find(CLICKS)
    return (table, table.find(ARTICLES)) if table.has(*ARTICLES.values()) else None


def _raise_missing_columns(file: File) -> NoReturn:
    raise InputError(f"{file.name} lacks the columns of Globo's log; omit it, or check --format.")
