"""Messages as they go on the wire, a block at a time.

An encoded message is its length, the empty line and its form body: everything after an endpoint's HTTP head.
"""

from urllib.parse import quote, unquote

import msgspec
import polars as pl

from recommenders import orp
from runner.logs.schema import Kind
from runner.records import MessageType


def encode(messages: pl.DataFrame, limit: int) -> pl.Series:
    """Return ASCII text. `messages` has a dataset's columns, `type`, and perhaps `visit_end`."""
    messages = messages.with_row_index("index")
    bodies = {
        MessageType.REQUEST: _encode_request(limit),
        MessageType.EVENT: _encode_event(messages),
        MessageType.UPDATE: _encode_update(),
    }
    forms = [
        messages.filter(type=type_)
        .pipe(_escape_fragments)
        .select("index", form=pl.concat_str(pl.lit(f"type={orp.TYPES[type_]}&body="), body))
        for type_, body in bodies.items()
    ]
    framed = pl.concat_str(pl.col("form").str.len_bytes(), pl.lit("\r\n\r\n"), "form")
    return pl.concat(forms).sort("index").select(framed).to_series()


def read_timestamp(message: bytes) -> int:
    """Return the timestamp of an encoded message, which is the last member of its body."""
    return int(message.rpartition(b"%3A")[2].removesuffix(b"%7D"))


def encode_error(code: int, cause: str, timestamp: int, number: int) -> bytes:
    body = msgspec.json.encode({"id": number, "code": code, "message": cause, "timestamp": timestamp})
    form = f"type={orp.ERROR}&body={quote(body, safe='')}"
    return f"{len(form)}\r\n\r\n{form}".encode()


def format_message(message: bytes) -> str:
    """Return an encoded message as readable text, without its headers, which may contain a secret."""
    return unquote(message.rpartition(b"\r\n\r\n")[2].decode())


def _encode_request(limit: int) -> pl.Expr:
    rest = f',"limit":{limit},"vectors":[{orp.RECOMMENDED}],"timestamp":'
    return _join_json('{"context":', _encode_context(), rest, pl.col("time"), "}")


def _encode_event(messages: pl.DataFrame) -> pl.Expr:
    clicked = pl.col("kind") == Kind.CLICK
    shown = pl.col("shown").cast(pl.List(pl.String)).list.join(quote(","))
    recs = _join_json(
        f'{{"ints":{{"{orp.RECOMMENDED}":[', pl.when(clicked).then("article").otherwise(shown), "]}}"
    )
    ends = pl.col("visit_end") if "visit_end" in messages else pl.lit(False)
    return _join_json(
        pl.when(clicked).then(_join_json('{"type":"click"')).otherwise(_join_json('{"type":"impression"')),
        ',"context":',
        _encode_context(page=pl.when(clicked).then(pl.col("page").fill_null(0)).otherwise("article")),
        ',"recs":',
        recs.fill_null("null"),
        pl.when(ends).then(_join_json(',"visit_end":true')).otherwise(_join_json("")),
        ',"timestamp":',
        pl.col("time"),
        "}",
    )


def _encode_context(page: pl.Expr | None = None) -> pl.Expr:
    return _join_json(
        f'{{"simple":{{"{orp.ARTICLE}":',
        pl.col("article") if page is None else page,
        f',"{orp.PUBLISHER}":',
        pl.col("publisher"),
        f',"{orp.USER}":',
        pl.col("user"),
        pl.when(pl.col("simple") != "").then(_join_json(",", pl.col("simple"))).otherwise(_join_json("")),
        '},"lists":',
        pl.col("lists").fill_null(_join_json("{}")),
        ',"clusters":',
        pl.col("clusters").fill_null(_join_json("{}")),
        "}",
    )


def _encode_update() -> pl.Expr:
    def format_date(epoch_ms: pl.Expr) -> pl.Expr:
        written = epoch_ms.cast(pl.Datetime("ms", "UTC")).dt.strftime(orp.DATE_FORMAT)
        return _escape(written, ":+")

    placeholder = _join_json(
        f'"title":"{orp.PLACEHOLDER_TITLE}', pl.col("article"), '","text":"","url":"","img":"","version":1'
    )
    return _join_json(
        '{"id":',
        pl.col("article"),
        ',"domainid":',
        pl.col("publisher"),
        ',"created_at":"',
        format_date(pl.coalesce("published", "time")),
        '","updated_at":"',
        format_date(pl.col("time")),
        '","flag":',
        pl.col("flag").fill_null(0),
        ",",
        pl.when(pl.col("details") != "").then("details").otherwise(placeholder),
        ',"timestamp":',
        pl.col("time"),
        "}",
    )


def _join_json(*pieces: str | pl.Expr) -> pl.Expr:
    """Concatenate JSON fragments. Strings are URL-escaped here; expressions must be escaped already."""
    return pl.concat_str(
        pl.lit(quote(piece, safe="")) if isinstance(piece, str) else piece for piece in pieces
    )


def _escape_fragments(messages: pl.DataFrame) -> pl.DataFrame:
    ascii_ = "".join(map(chr, range(128)))
    fragments = [messages[name] for name in ("simple", "lists", "clusters", "details")]
    return messages.with_columns(
        _escape(pl.col(fragment.name), ascii_ + _find_non_ascii(fragment))
        for fragment in fragments
        if fragment.null_count() < len(fragment)
    )


def _find_non_ascii(texts: pl.Series) -> str:
    wide = texts.filter(texts.str.len_bytes() != texts.str.len_chars())
    return "".join(character for character in set("".join(wide)) if not character.isascii())


def _escape(text: pl.Expr, characters: str) -> pl.Expr:
    escapes = {character: quote(character, safe="") for character in characters}
    return text.str.replace_many({plain: escaped for plain, escaped in escapes.items() if plain != escaped})
