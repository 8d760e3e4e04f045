"""Find out whether an agent speaks ORP, and if not, what is wrong."""

from typing import Annotated

import typer

from newsarena.run_options import Headers, Paths, add_url_options
from newsarena.terminal.results import create_console, sanitize
from runner.check import check_agent
from runner.errors import InputError
from runner.references import parse_agent

STYLES = {"ok": "green", "warning": "yellow", "error": "red"}


def command(
    agent: Annotated[str, typer.Argument(metavar="URL|FILE|NAME")],
    headers: Headers = None,
    paths: Paths = None,
) -> None:
    report = check_agent(parse_agent(add_url_options(agent, headers, paths)))
    if report.findings[0].subject == "connection":
        raise InputError(report.findings[0].text)
    out = create_console()
    for finding in report.findings:
        out.print(f"{finding.level:<8}", style=STYLES[finding.level], end="")
        out.print(sanitize(f"{finding.subject:<24}{finding.text}"), soft_wrap=True)
    if not report.ok:
        out.print(sanitize(report.output), soft_wrap=True)
        raise InputError("This agent does not speak ORP yet: fix the errors above.")
    out.print(f"\nThis agent speaks ORP. A round trip takes {report.round_trip_ms:.1f} ms.", style="bold")
