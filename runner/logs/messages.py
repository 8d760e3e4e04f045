"""Converts logged ORP messages to dataset rows, for all formats that contain them."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from zoneinfo import ZoneInfo

import polars as pl

from recommenders import orp
from runner.logs.files import File
from runner.logs.import_context import ImportContext
from runner.logs.message_decoding import read_message, read_update
from runner.logs.schema import IS_VIEW, SCHEMA, Kind
from runner.logs.text import decode_rows, prefetch_blocks
from runner.logs.times import LATEST_MS

# plista's logs use local time with no offset.
ZONE = "Europe/Berlin"
KINDS = {
    **dict.fromkeys((orp.REQUEST, "recommendation", "request"), Kind.REQUEST),
    **dict.fromkeys(("impression", "impression_empty"), Kind.IMPRESSION),
    **dict.fromkeys(
        (orp.UPDATE, "item-created", "item-updated", "item_create", "create", "update"), Kind.UPDATE
    ),
    "click": Kind.CLICK,
}
VECTORS = {"user": orp.USER, "article": orp.ARTICLE, "publisher": orp.PUBLISHER}
LINKED = {"user": "userID", "article": "itemID", "publisher": "domainID"}
PARTS = {"shown": "recs", **{name: f"context.{name}" for name in ("simple", "lists", "clusters")}}
SHOWN = rf'"(?:ints|{orp.RECOMMENDED})"\s*:\s*\[([^\]]*)'
NO_ID = r"^(0(\.0)?|null|false|)$"
VALUE = r'\s*:\s*([-+.0-9a-zE]+|"(?:[^"\\]|\\.)*")'
ID_KEY = f'"(?:{"|".join(VECTORS.values())})"'
HAS_NESTED_ID = (
    pl.when(pl.any_horizontal(pl.col(*VECTORS).is_null()))
    .then("simple")
    .str.contains(rf"{ID_KEY}\s*:\s*[\[{{]")
)


def read_messages(
    file: File, blocks: Iterable[pl.DataFrame], context: ImportContext
) -> Iterator[pl.DataFrame]:
    """Convert `blocks`, which have the columns `line`, `text` (the JSON body), `type` and `time`.

    A non-null `type` or `time` takes precedence over the body's. The optional columns `written` (the
    logger's timestamp) and `linked` (Idomaar's ids) supply values that the body lacks.
    """
    # Decoding holds the GIL and the adjacent stages do not, so each stage runs in its own thread.
    for rows in prefetch_blocks(_decode_fields(file, rows, context) for rows in prefetch_blocks(blocks)):
        if rows.height:
            yield _validate_rows(file, _extract_context(rows), context)


def _decode_fields(file: File, rows: pl.DataFrame, context: ImportContext) -> pl.DataFrame:
    rows = context.drop(file, rows, "an error notification", pl.col("type") == orp.ERROR, malformed=False)
    rows, messages = decode_rows(file, rows, read_message, context)
    if not messages:
        return pl.DataFrame()
    types = [body.type or body.event_type or (orp.UPDATE if body.domainid else None) for body in messages]
    # Polars loads one long string much faster than many short ones.
    parts = {name: b"\n".join(map(attrgetter(path), messages)) for name, path in PARTS.items()}
    return rows.with_columns(
        body_type=pl.Series(types, dtype=pl.String),
        timestamp=pl.Series([message.timestamp for message in messages], dtype=pl.Int64),
        **{name: pl.read_lines(part).to_series() for name, part in parts.items()},
    )


def _extract_context(rows: pl.DataFrame) -> pl.DataFrame:
    simple = pl.when(pl.col("simple").str.starts_with("{")).then("simple").str
    # Each id member is removed with its preceding comma, so that the remainder is valid JSON.
    others = simple.replace("{", ",", literal=True).str.replace_all(rf",\s*{ID_KEY}{VALUE}", "").str.head(-1)
    return rows.with_columns(
        pl.col("lists", "clusters").replace("null", None),
        shown=pl.col("shown")
        .str.extract(SHOWN)
        .str.split(",")
        .list.eval(pl.element().str.strip_chars('" ').cast(pl.Int64, strict=False))
        .list.drop_nulls(),
        simple=others.str.strip_chars(", \t\r").replace("", None),
        **{
            name: simple.extract(f'"{vector}"{VALUE}').str.strip_chars('"')
            for name, vector in VECTORS.items()
        },
    )


def _validate_rows(file: File, rows: pl.DataFrame, context: ImportContext) -> pl.DataFrame:
    kind, body_kind = _parse_kinds(rows["type"]), _parse_kinds(rows["body_type"])
    # Some logs label a click as an impression, and only the body has its real type.
    is_click = (kind == Kind.IMPRESSION) & (body_kind == Kind.CLICK)
    kinds = pl.when(is_click).then(body_kind).otherwise(kind.fill_null(body_kind))
    rows = rows.with_columns(kind=kinds, time=_select_timestamps(rows))
    rows = context.drop(file, rows, "an unknown type of message", pl.col("kind").is_null())
    if (updates := rows.filter(~IS_VIEW)).height:
        updates = _decode_updates(file, updates.select("line", "text", "kind", "time", "^linked$"), context)
        rows = pl.concat([rows.filter(IS_VIEW), updates], how="diagonal").sort("line")
    rows = _fill_linked_ids(rows).with_columns(
        pl.when(~pl.col(name).str.contains(NO_ID)).then(name) for name in VECTORS
    )
    rows = context.drop(
        file, rows, "no readable time", ~pl.col("time").is_between(0, LATEST_MS).fill_null(False)
    )
    rows = context.drop(file, rows, "an id that is a list or an object", HAS_NESTED_ID)
    rows = context.drop(file, rows, "no publisher", pl.col("publisher").is_null())
    rows = context.drop(file, rows, "an update of no article", ~IS_VIEW & pl.col("article").is_null())
    if (is_click := rows["kind"] == Kind.CLICK).any():
        clicked = pl.col("shown").list.first().replace(0, None).cast(pl.String)
        article = pl.when(is_click).then(clicked).otherwise("article")
        rows = rows.with_columns(article=article, page=pl.when(is_click).then("article"))
    # A request's list is the logged agent's reply, so only impressions keep `shown`.
    rows = rows.with_columns(shown=pl.when(pl.col("kind") == Kind.IMPRESSION).then("shown"))
    return rows.select(name for name in SCHEMA if name in rows)


def _parse_kinds(types: pl.Series) -> pl.Series:
    kinds = {name: KINDS.get(name.strip().lower()) for name in types.drop_nulls().unique()}
    return types.replace_strict(kinds, default=None, return_dtype=pl.UInt8)


def _select_timestamps(rows: pl.DataFrame) -> pl.Expr:
    def to_ms(time: pl.Expr) -> pl.Expr:
        return pl.when(time.is_between(10**9, LATEST_MS // 1000)).then(time * 1000).otherwise(time)

    timestamp = to_ms(pl.col("timestamp"))
    if "written" not in rows:
        return to_ms(pl.col("time")).fill_null(timestamp)
    # The logger's UTC offset is estimated from the messages that have both timestamps.
    return timestamp.fill_null(
        pl.col("written") + (timestamp - pl.col("written")).median().cast(pl.Int64).fill_null(0)
    )


def _fill_linked_ids(rows: pl.DataFrame) -> pl.DataFrame:
    lacks_ids = pl.col("publisher").is_null() | ~IS_VIEW
    if "linked" not in rows or not rows.select(lacks_ids.any()).item():
        return rows
    linked = pl.when(lacks_ids).then("linked").str
    return rows.with_columns(
        pl.col(name).fill_null(linked.json_path_match(f"$.{key}")) for name, key in LINKED.items()
    )


def _decode_updates(file: File, rows: pl.DataFrame, context: ImportContext) -> pl.DataFrame:
    zone = ZoneInfo(context.options.time_zone or ZONE)
    rows, updates = decode_rows(file, rows, lambda text: read_update(text, zone), context)
    articles, publishers, flags, created, updated, details = list(zip(*updates, strict=True)) or [()] * 6
    time = pl.coalesce("time", pl.Series(updated, dtype=pl.Int64), pl.Series(created, dtype=pl.Int64))
    return rows.with_columns(
        time=time,
        article=pl.Series(articles, dtype=pl.String),
        publisher=pl.Series(publishers, dtype=pl.String),
        flag=pl.Series(flags, dtype=pl.Int64),
        published=pl.min_horizontal(pl.Series(created, dtype=pl.Int64), time),
        details=pl.Series(details, dtype=pl.String),
    )
