"""Adresseavisen's Adressa: JSON lines, a file for each day."""

from collections.abc import Iterator

import polars as pl

from runner.logs.clicks import read_tables
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.tables import JsonLines, open_table

# `activeTime` and `sessionStop` are omitted because they leak future data.
COLUMNS = {
    "time": "time",
    "user": "userId",
    "article": "id",
    "published": "publishtime",
    "title": "title",
    "url": "canonicalUrl",
    "category": "category1",
    "device": "deviceType",
    "os": "os",
    "region": "region",
}
SIGNATURE = ("eventId", "publishtime", "activeTime", "sessionStart", "sessionStop", "referrerHostClass")


def recognises(file: File, options: Options) -> bool:
    table = open_table(file, ())
    is_click_table = any(map(table.has, ("item", "itemId", "article", "articleId")))
    has_signature = "time" in table.names and any(map(table.has, SIGNATURE))
    return isinstance(table, JsonLines) and has_signature and not is_click_table


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    return read_tables([(JsonLines(file, []), COLUMNS) for file in files], context)
