"""Import a log into a dataset, and print a summary."""

from pathlib import Path
from typing import Annotated, Any

import typer

from newsarena.log_options import Logs, with_log_options
from runner.logs import import_log
from runner.logs.report import format_json, format_text


@with_log_options
def command(
    logs: Logs,
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The dataset to write, as Parquet.")],
    json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    log_options: dict[str, Any],
) -> None:
    dataset = import_log(logs, out, **log_options)
    print(format_json(dataset) if json else format_text(dataset))
