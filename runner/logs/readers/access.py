"""A web server's access log: Common or Combined Log Format, or a table of the same fields."""

from collections.abc import Iterator

import polars as pl

from runner.logs import text
from runner.logs.cells import normalize_cells
from runner.logs.clicks import check_types
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.tables import open_table
from runner.logs.times import TimestampParser

LINE = (
    r"^(?:\S+:\d+ )?(?P<user>\S+) \S+ [^\[]*\[(?P<time>\d\d?/\w+/\d{4}:[^\]]+)\] "
    r'"(?P<method>[^\s"]*) ?(?P<url>[^\s"]*)(?:[^"\\]|\\.)*" (?P<status>\d{3})\b'
)
COLUMNS = {"user": "host", "time": "time", "method": "method", "url": "url", "status": "response"}
STATIC = r"(?i)(/|\.s?html?|\.ece)$"
DYNAMIC = r"(?i)\.(php|aspx?|jsp|cfm)$"
NO_EXTENSION = r"/[^./]+$"
SCRIPT_PATH = r"^/(cgi-bin|htbin|api|wp-json)/"
IS_SERVED = (
    (pl.col("method").str.to_uppercase() == "GET") & pl.col("status").is_in(["200", "304"])
).fill_null(False)


def recognises(file: File, options: Options) -> bool:
    return _is_common_log_format(file) or open_table(file, COLUMNS.values()).has(*COLUMNS.values())


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    parser, is_page = TimestampParser(context.options), None
    for file in files:
        for rows in _read_requests(file, context):
            rows = rows.with_columns(
                parser.parse(rows["time"]).alias("time"),
                *map(normalize_cells, rows["method", "status", "url"]),
            )
            rows = context.drop(file, rows, "no readable time", pl.col("time").is_null())
            rows = context.drop(file, rows, "no GET with status 200 or 304", ~IS_SERVED, malformed=False)
            if rows.is_empty():
                continue
            rows = rows.with_columns(path=pl.col("url").str.replace(r"[?#].*", "").fill_null(""))
            is_page = _build_page_filter(rows) if is_page is None else is_page
            rows = context.drop(file, rows, "an image, a script or a download", ~is_page, malformed=False)
            # The query string identifies the page only for dynamic pages.
            page = pl.when(pl.col("path").str.contains(DYNAMIC)).then("url").otherwise("path")
            yield rows.select("time", "user", article=page, title=page, url=page)


def _build_page_filter(rows: pl.DataFrame) -> pl.Expr:
    """Treat paths without an extension as downloads if they are at most 1% of the pages."""
    matches = pl.col("path").str.contains
    has_suffix, is_bare = matches(STATIC) | matches(DYNAMIC), matches(NO_EXTENSION) & ~matches(SCRIPT_PATH)
    return has_suffix | is_bare if rows.select(is_bare.sum() * 100 > has_suffix.sum()).item() else has_suffix


def _is_common_log_format(file: File) -> bool:
    return bool(pl.Series(text.read_head(file), dtype=pl.String).str.contains(LINE).any())


def _read_requests(file: File, context: ImportContext) -> Iterator[pl.DataFrame]:
    file.errors = "replace"  # Servers log request bytes that may not be valid UTF-8.
    table = open_table(file, COLUMNS.values())
    if table.has(*COLUMNS.values()):
        for rows in table.iter_blocks(table.find(COLUMNS), context):
            check_types(rows, table, table.find(COLUMNS))
            yield rows
        return
    for rows in text.iter_line_blocks(file):
        rows = rows.with_columns(pl.col("text").str.extract_groups(LINE)).unnest("text")
        yield context.drop(file, rows, "not in Common Log Format", pl.col("time").is_null())
