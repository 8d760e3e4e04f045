"""Decodes one logged ORP message. A view's context is validated as JSON and kept unparsed."""

from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta, Raw, Struct

from recommenders import orp
from runner.logs.content import TEXTS
from runner.logs.times import EARLIEST_MS, LATEST_MS

NOT_DETAILS = {"id", "domainid", "created_at", "updated_at", "flag", "timestamp", "type", "event_type"}
JSON_NULL = Raw(b"null")

Id = int | str | None
NonNegativeInt64 = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class _Context(Struct, gc=False, frozen=True):
    simple: Raw = JSON_NULL
    lists: Raw = JSON_NULL
    clusters: Raw = JSON_NULL


class _Message(Struct, gc=False):
    type: str | None = None
    event_type: str | None = None
    timestamp: NonNegativeInt64 | None = None
    context: _Context = _Context()
    recs: Raw = JSON_NULL
    domainid: Id = None


class _Update(Struct, gc=False):
    id: Id = None
    domainid: Id = None
    flag: NonNegativeInt64 | None = None


read_message = msgspec.json.Decoder(_Message, strict=False).decode


def read_update(text: bytes, zone: ZoneInfo) -> tuple[Any, ...]:
    """Return (article, publisher, flag, created_ms, updated_ms, details)."""
    fields = msgspec.json.decode(text)
    update = msgspec.convert(fields, _Update, strict=False)
    dates = {key: _parse_date(value, zone) for key, value in fields.items() if key.endswith("_at")}
    fields |= {key: date and date.strftime(orp.DATE_FORMAT) for key, date in dates.items()}
    details = {key: value for key, value in fields.items() if key not in NOT_DETAILS and value is not None}
    created, changed = (
        date and int(date.timestamp() * 1000) for date in map(dates.get, ("created_at", "updated_at"))
    )
    members = msgspec.json.encode(dict.fromkeys(TEXTS, "") | {"version": 1} | details)[1:-1].decode()
    article, publisher = (str(value) if value else None for value in (update.id, update.domainid))
    return article, publisher, update.flag or 0, created, changed, members


def _parse_date(value: object, zone: ZoneInfo) -> datetime | None:
    try:
        date = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    date = date if date.tzinfo else date.replace(tzinfo=zone)
    return date if EARLIEST_MS <= date.timestamp() * 1000 <= LATEST_MS else None
