"""A click table in CSV, TSV, JSON lines or Parquet, with an optional article table."""

from collections.abc import Iterator

import polars as pl

from recommenders.errors import InputError
from runner.logs.clicks import Columns, read_tables
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.tables import Table, normalize_name, open_table

# The recognised column names for each role, in order of precedence.
NAMES = {
    "time": "timestamp time ts datetime eventtime eventtimestamp clicktime clicktimestamp viewtime "
    "impressiontime timestampms timems timestamputc timeutc unixtime epoch viewedat clickedat createdat date",
    "date": "date day",
    "user": "user userid uid visitor visitorid reader readerid customerid clientid cookie cookieid "
    "session sessionid",
    "article": "article articleid item itemid clickarticleid newsid news contentid documentid docid storyid "
    "productid movieid page pageid url",
    "publisher": "publisher publisherid domain domainid site siteid portal",
    "category": "category categoryid section topic",
    "title": "title headline articletitle",
    "text": "text teaser abstract subtitle",
    "url": "url link",
    "published": "published publishedat publishtime publishedtime publicationtime publicationdate "
    "publishdate pubdate",
    "device": "device devicetype",
    "browser": "browser",
    "os": "os operatingsystem",
    "region": "place region",
}
REQUIRED_ROLES = ("time", "user", "article")


def recognises(file: File, options: Options) -> bool:
    _, columns = _open_with_columns(file, options)
    return _is_article_table(columns) or sum(role in columns for role in REQUIRED_ROLES) >= 2


def read(files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
    tables = [_open_with_columns(file, context.options) for file in files]
    has_views = not all(_is_article_table(columns) for _, columns in tables)
    for table, columns in tables:
        if has_views and _is_article_table(columns):
            columns.pop("time", None)
            columns.pop("date", None)
            context.add_note(f"{table.file.name} names no users, and is read as a table of articles.")
        else:
            _check_columns(table, columns, context)
    return read_tables(tables, context)


def _open_with_columns(file: File, options: Options) -> tuple[Table, dict[str, str]]:
    explicit = _get_explicit_columns(options)
    by_number = set(REQUIRED_ROLES) <= set(explicit) and all(map(str.isdigit, explicit.values()))
    aliases = " ".join(names for role, names in NAMES.items() if role not in explicit and not by_number)
    table = open_table(file, [*explicit.values(), *aliases.split()])
    columns = table.find(explicit)
    for role in NAMES:
        unused = [name for name in table.names if name not in columns.values() or role == "url"]
        if role not in explicit and (matches := _find_candidates(role, unused)):
            columns[role] = matches[0]
    return table, columns


def _get_explicit_columns(options: Options) -> dict[str, str]:
    return {role: name for role in NAMES if (name := getattr(options, f"{role}_column", None))}


def _find_candidates(role: str, names: list[str]) -> list[str]:
    return [name for alias in NAMES[role].split() for name in names if normalize_name(name) == alias]


def _is_article_table(columns: Columns) -> bool:
    has_content = any(role in columns for role in ("title", "category", "published"))
    return has_content and "article" in columns and "user" not in columns


def _check_columns(table: Table, columns: Columns, context: ImportContext) -> None:
    explicit = _get_explicit_columns(context.options)
    for role in (*REQUIRED_ROLES, *explicit):
        if role not in columns:
            available = ", ".join(repr(name[:30]) for name in table.names[:20])
            expected = repr(explicit[role]) if role in explicit else f"for the {role}"
            raise InputError(
                f"{table.file.name} has no column {expected}, only {available}; "
                f"select one with --{role}-column."
            )
    for role in REQUIRED_ROLES:
        if list(map(normalize_name, table.names)).count(normalize_name(columns[role])) > 1:
            raise InputError(
                f"{table.file.name} has two columns named {columns[role]!r}; rename one of them."
            )
        others = [name for name in _find_candidates(role, table.names) if name not in columns.values()]
        if others and role not in explicit:
            context.add_note(
                f"The {role} is read from {columns[role]!r}, not {others[0]!r}; --{role}-column changes that."
            )
