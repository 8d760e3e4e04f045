"""Parses hardware profiles: a name, or settings such as `cores=1,memory=512MB`."""

import re
from typing import Any

import msgspec

from recommenders.errors import format_value
from runner.errors import InputError
from runner.hardware import Hardware

PROFILES = {
    "tiny": Hardware(cores=1, cpu_share=0.25, memory_mb=256),
    "small": Hardware(cores=1, memory_mb=512),
    "large": Hardware(cores=2, memory_mb=4096),
}

MIB_PER_UNIT = {"": 1, "m": 1, "g": 1024, "t": 1024**2}


def _parse_size_mb(text: str) -> int:
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([mgt])(?:i?b)?)?", text)):
        raise ValueError(text)
    return round(float(size[1]) * MIB_PER_UNIT[size[2] or ""])


def _parse_share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


# Maps each setting to its `Hardware` field, its parser and a description of the allowed values.
SETTINGS: dict[str, tuple[str, Any, str]] = {
    "cores": ("cores", int, "an integer from 1 to 256"),
    "cpu_share": ("cpu_share", _parse_share, "a share of each core from 10% to 100%"),
    "memory": ("memory_mb", _parse_size_mb, "a size from 16MB to 1TB, such as 512MB or 2GB"),
    "backend": ("backend", str, "a backend's name"),
    "packages": ("packages", str.split, "the names of Debian packages, separated by spaces"),
}


def parse_hardware(text: str) -> Hardware:
    """Parse a name, settings, or a name followed by overrides, such as `small,backend=vagrant`."""
    parts = [part.strip() for part in text.lower().split(",") if part.strip()]
    hardware = PROFILES[parts.pop(0)] if parts and parts[0] in PROFILES else Hardware()
    values: dict[str, str] = {}
    for part in parts:
        key, _, value = (word.strip() for word in part.partition("="))
        if key not in SETTINGS:
            raise InputError(
                f"The hardware {format_value(part)} is unknown: name one of {', '.join(PROFILES)}, "
                f"or set any of {', '.join(SETTINGS)}, as in cores=1,memory=512MB."
            )
        if key in values:
            raise InputError(
                f"The hardware's {key} is given more than once "
                f"({format_value(values[key])}, {format_value(value)}): give it once."
            )
        values[key] = value
        field, parse, allowed = SETTINGS[key]
        try:
            hardware = msgspec.convert(msgspec.structs.asdict(hardware) | {field: parse(value)}, Hardware)
        except (ValueError, OverflowError, msgspec.ValidationError):
            raise InputError(
                f"The hardware's {key} cannot be {format_value(value)}: give {allowed}."
            ) from None
    return hardware
