"""Ekstra Bladet's EB-NeRD: the Parquet tables behaviors, history and articles."""

from collections.abc import Iterator

import polars as pl

from recommenders.errors import InputError
from runner.logs.clicks import Columns, read_tables
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.tables import Table, open_table

# `next_*`, `total_*`, read times and next clicks are omitted because they leak future data.
BEHAVIORS = {"time": "impression_time", "user": "user_id", "article": "article_id", "device": "device_type"}
HISTORY = {"time": "impression_time_fixed", "user": "user_id", "article": "article_id_fixed"}
ARTICLES = {
    "article": "article_id",
    "published": "published_time",
    "title": "title",
    "text": "subtitle",
    "url": "url",
    "category": "category",
}
LAYOUTS = {
    ("impression_time", "user_id", "article_id"): BEHAVIORS,
    ("impression_time", "article_ids_inview"): BEHAVIORS,
    tuple(HISTORY.values()): HISTORY,
    ("article_id", "published_time", "title"): ARTICLES,
}


def recognises(file: File, options: Options) -> bool:
    return file.read_prefix(4) == b"PAR1" and bool(_detect_layout(open_table(file, ())))


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    tables = [open_table(file, ()) for file in files]
    seen = pl.Series(dtype=pl.UInt64)
    for table in sorted(tables, key=lambda table: _detect_layout(table) is HISTORY):
        layout = _detect_layout(table)
        if "article" not in (columns := table.find(layout)):
            raise InputError(f"{table.file.name} is not an EB-NeRD table with article ids; omit it.")
        hashes = [seen]
        for rows in read_tables([(_ExplodedTable(table) if layout is HISTORY else table, columns)], context):
            if "time" in rows:
                hashes.append(rows.select("time", "user", "article").cast(pl.String).hash_rows())
            # The history of one split repeats the views of the split before it.
            yield rows.filter(~_is_in_sorted(hashes[-1], seen)) if layout is HISTORY and len(seen) else rows
        seen = pl.concat(hashes).sort()


def _detect_layout(table: Table) -> Columns:
    is_click_table = table.has("user_id") and any(map(table.has, ("title", "category", "publisher")))
    return next((layout for names, layout in LAYOUTS.items() if table.has(*names) and not is_click_table), {})


def _is_in_sorted(values: pl.Series, ordered: pl.Series) -> pl.Series:
    return ordered.gather(ordered.search_sorted(values).clip(0, len(ordered) - 1)) == values


class _ExplodedTable(Table):
    """Expands one row per user into one row per view."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.file, table.names)
        self.table = table

    def iter_blocks(self, columns: Columns, context: ImportContext) -> Iterator[pl.DataFrame]:
        for rows in self.table.iter_blocks(columns, context):
            if not rows["time"].dtype == rows["article"].dtype.base_type() == pl.List:
                raise InputError(f"{self.file.name} has no list columns of times and articles; omit it.")
            uneven = pl.col("time").list.len().ne_missing(pl.col("article").list.len())
            rows = context.drop(self.file, rows, "lists of unequal length", uneven)
            yield rows.filter(pl.col("time").list.len() > 0).explode("time", "article")
