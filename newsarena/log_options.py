"""The options of every command that reads a log."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from runner.logs import load_readers

Logs = Annotated[
    list[Path], typer.Argument(metavar="LOG...", help="Files, directories, archives or a dataset.")
]

_NAME_OR_NUMBER = "by name, or by number in a table with no header"
_OPTIONS: dict[str, tuple[Any, str, str, str]] = {
    "format": (str, "--format", "NAME", f"One of {', '.join(load_readers())}, if it is not recognised."),
    "time_column": (str, "--time-column", "NAME", f"The timestamp column, {_NAME_OR_NUMBER}."),
    "user_column": (str, "--user-column", "NAME", "The user id column."),
    "article_column": (str, "--article-column", "NAME", "The article id column."),
    "publisher_column": (str, "--publisher-column", "NAME", "The publisher column."),
    "category_column": (str, "--category-column", "NAME", "The category column."),
    "title_column": (str, "--title-column", "NAME", "The title column."),
    "published_column": (str, "--published-column", "NAME", "The publication time column."),
    "time_format": (str, "--time-format", "FORMAT", "Like '%d.%m.%Y %H:%M'; or s, ms, us, ns or excel."),
    "day_first": (bool, "--day-first/--month-first", "", "How to read a date like 01/02/2024."),
    "time_zone": (str, "--time-zone", "ZONE", "For times with no offset, like Europe/Oslo."),
    "start": (str, "--start", "TIME", "Keep views from this time on, like 2024-01-31T18:00 (UTC)."),
    "end": (str, "--end", "TIME", "Keep views before this time."),
    "publishers": (list[str], "--publisher", "ID", "Keep this publisher only; may be repeated."),
}


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the log options to `command`, which receives those that are set as the dict `log_options`."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, log_options=options)

    original = inspect.signature(command).parameters
    parameters = [parameter for name, parameter in original.items() if name != "log_options"] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[type_ | None, typer.Option(flag, metavar=metavar or None, help=help_text)],
        )
        for name, (type_, flag, metavar, help_text) in _OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
