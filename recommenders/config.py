"""Parses configs. A config is a flat mapping of `algorithm` and that algorithm's parameters."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from recommenders.base import BaseConfig, Recommender
from recommenders.errors import InputError, format_value, truncate_text
from recommenders.parameters import convert
from recommenders.plugins import find_subclasses, list_plugins, load_plugin

MAX_BYTES = 16_384
# The time and memory of `tomllib` are quadratic in the depth of a dotted key, which cannot span lines.
MAX_DOTS_PER_LINE = 128
PACKAGE = "recommenders.algorithms"
NAMES = list_plugins(PACKAGE)
_NAME_LIST = ", ".join(NAMES)


def load_algorithm_class(name: object) -> type[Recommender]:
    """Import only the module `name`, so that an agent does not load another algorithm's libraries."""
    if name not in NAMES:
        raise InputError(f"There is no algorithm {format_value(name)}: use one of {_NAME_LIST}.")
    return find_subclasses(load_plugin(PACKAGE, str(name)), Recommender)[0]  # type: ignore[type-abstract]


def load_algorithm_classes() -> dict[str, type[Recommender]]:
    return {name: load_algorithm_class(name) for name in NAMES}


def parse_config(mapping: Mapping[str, Any]) -> tuple[type[Recommender], BaseConfig]:
    values = dict(mapping)
    if "algorithm" not in values:
        raise InputError(f'The config names no algorithm: add algorithm = "NAME", with one of {_NAME_LIST}.')
    recommender = load_algorithm_class(values.pop("algorithm"))
    return recommender, convert(values, recommender.Config)


def resolve(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """Validate `mapping`, and return it with every default filled in."""
    _, config = parse_config(mapping)
    return {"algorithm": mapping["algorithm"], **msgspec.structs.asdict(config)}


def loads(data: bytes) -> dict[str, Any]:
    """Parse and validate a built-in's config."""
    return resolve(_parse_document(data))


def _parse_document(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise InputError(
            f"A config has at most {MAX_BYTES:,} bytes: give only an algorithm and its parameters."
        )
    try:
        text = data.decode("utf-8-sig")
        mapping: dict[str, Any] = json.loads(text) if text.lstrip().startswith("{") else _parse_toml(text)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The config cannot be read ({truncate_text(str(error), 160)}): "
            'write TOML or JSON in UTF-8, such as algorithm = "blend".'
        ) from None
    return mapping


def _parse_toml(text: str) -> dict[str, Any]:
    # `str.splitlines` would also split at U+2028, which a quoted part of a key may contain.
    for line_number, line in enumerate(text.split("\n"), 1):
        if (dot_count := line.count(".")) > MAX_DOTS_PER_LINE:
            raise InputError(
                f"Line {line_number} of the config has {dot_count:,} dots, and the limit is "
                f"{MAX_DOTS_PER_LINE}: use no dotted keys, and split a long comment."
            )
    return tomllib.loads(text)


def load(name_or_path: str | Path) -> dict[str, Any]:
    """Return the default config of a built-in algorithm, or the config in a file."""
    return resolve({"algorithm": name_or_path} if name_or_path in NAMES else read_file(name_or_path))


def read_file(name_or_path: str | Path) -> dict[str, Any]:
    """Return the mapping in a TOML or JSON file, without validating it."""
    try:
        with Path(name_or_path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:  # A path with NUL or a lone surrogate raises ValueError.
        path = str(name_or_path)
        reason = error.strerror if isinstance(error, OSError) else "Invalid path"
        raise InputError(
            f"{truncate_text(path, 200) if path.isprintable() else format_value(path)} is not a built-in "
            f"or a readable config file ({reason}): give a file, or one of {_NAME_LIST}."
        ) from None
    return _parse_document(data)


def dumps(config: Mapping[str, Any]) -> str:
    """Serialize `config` as TOML, whose numbers, booleans and ASCII strings have the syntax of JSON."""
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items())
