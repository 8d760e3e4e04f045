"""Generate a dataset that is labelled as synthetic."""

from pathlib import Path
from typing import Annotated

import typer

from runner.logs import generate
from runner.logs.report import format_json, format_text


def command(
    *,
    views: Annotated[int, typer.Option(metavar="N", help="The number of page views.")] = 100_000,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The dataset to write, as Parquet.")],
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same log.")] = 0,
    json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
) -> None:
    dataset = generate(views, out, seed)
    print(format_json(dataset) if json else format_text(dataset))
