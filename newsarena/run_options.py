"""The options of the commands that reach an agent."""

from typing import Annotated

import typer

from recommenders.errors import format_value
from runner.agents import Url
from runner.errors import InputError
from runner.hosts import PROFILES

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the scenario; may be repeated."),
]
Profile = Annotated[
    str | None,
    typer.Option(metavar="PROFILE", help=f"{', '.join(PROFILES)}, or inline: cores=1,memory=512MB."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="'NAME: VALUE'", help="A header for a URL agent; may be repeated."),
]
Paths = Annotated[
    list[str] | None,
    typer.Option(
        "--path", metavar="TYPE=PATH", help="A URL agent's path for one message type: item_update=/item."
    ),
]


def parse_pairs(option: str, arguments: list[str] | None, delimiter: str = "=") -> dict[str, str]:
    split = [text.partition(delimiter) for text in arguments or []]
    if not all(separator for _, separator, _ in split):
        raise InputError(f"A {option} has no value: write it as {option} 'NAME{delimiter}VALUE'.")
    items = [(key.strip(), value.strip()) for key, _, value in split]
    is_header = option == "--header"
    first_values: dict[str, str] = {}
    for key, value in items:
        # A header's name is case-insensitive, and its value may be a secret that must stay out of logs.
        normalized_key = key.lower() if is_header else key
        if normalized_key in first_values:
            values = (
                "" if is_header else f" ({format_value(first_values[normalized_key])}, {format_value(value)})"
            )
            raise InputError(f"{option} {format_value(key)} is given more than once{values}: give it once.")
        first_values[normalized_key] = value
    return dict(items)


def add_url_options(reference: str, headers: list[str] | None, paths: list[str] | None) -> Url | str:
    """Return any reference that is no URL unchanged."""
    if "://" not in reference:
        return reference
    return Url(reference, parse_pairs("--path", paths), parse_pairs("--header", headers, ":"))
