"""Converts the context and content of ORP messages. A malformed value is unknown, never an error."""

import sys
from typing import Any
from zlib import crc32

import msgspec

Json = msgspec.Raw | str | None
"""Undecoded JSON, which costs nothing until it is needed."""

# An article's content is stored until its first read, so its size is bounded.
MAX_TEXT_LENGTH = 5000
MAX_TAG_COUNT, MAX_KEYWORD_LENGTH = 64, 100


def to_code(value: object) -> int:
    """Return an integer as it is, and hash any other text to an integer that is the same in every log."""
    if type(value) is int:
        return value
    if not (value and isinstance(value, str)):
        return 0
    is_number = value.isascii() and value.isdigit() and len(value) < 10
    return int(value) if is_number else crc32(value.casefold().encode()) >> 1


def to_text(value: object) -> str:
    return value[:MAX_TEXT_LENGTH] if isinstance(value, str) else ""


def to_categories(values: object) -> tuple[int, ...]:
    return tuple(map(to_code, _list_tags(values)))


def to_keywords(values: object) -> tuple[str, ...]:
    """plista's keywords are numbers, which become text."""
    return tuple(sys.intern(str(value)[:MAX_KEYWORD_LENGTH]) for value in _list_tags(values))


def decode_vector(vectors: Json, vector: str) -> Any:
    """Return one vector of a context's `lists` or `clusters`, or `None` if it has none."""
    try:
        return msgspec.json.decode(vectors or "{}", type=dict).get(vector)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _list_tags(values: object) -> list[int | str]:
    """A cluster is an object whose keys are the tags."""
    if not isinstance(values, list | dict):
        return []
    return [value for value in values if isinstance(value, int | str)][:MAX_TAG_COUNT]
