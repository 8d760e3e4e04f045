"""Replay a log at an agent, or at several, and report how each did."""

from pathlib import Path
from typing import Annotated, Any

import typer

from newsarena.log_options import Logs, with_log_options
from newsarena.run_options import Headers, Json, Paths, Profile, Settings, add_url_options, parse_pairs
from newsarena.terminal import exports, results
from newsarena.terminal.progress import ProgressBar
from runner.agents import Command
from runner.compare import rank_agents, run_agents
from runner.errors import InputError
from runner.hosts import parse_hardware
from runner.logs import open_log
from runner.references import name_agents
from runner.scenarios import Scenario, create_scenario, load_scenarios


def _format_settings_help() -> str:
    """A paragraph that starts with \\b keeps its lines."""
    common = Scenario.list_parameters()
    sections = {"Settings of every scenario:": common} | {
        f"{name}: {scenario_class.__doc__}": [
            setting for setting in scenario_class.list_parameters() if setting not in common
        ]
        for name, scenario_class in load_scenarios().items()
    }
    return "\n\n".join(
        "\n".join(
            [
                "\b",
                title,
                *(
                    f"  {f'{setting.name}={setting.default}':<22}{setting.description}"
                    for setting in settings
                ),
            ]
        )
        for title, settings in sections.items()
    )


OPTIONS = {"epilog": _format_settings_help()}


@with_log_options
def command(
    logs: Logs,
    *,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE|NAME|URL", help="The agent; repeat it to compare several."),
    ] = None,
    command: Annotated[
        list[str] | None, typer.Option(metavar="'CMD {port}'", help="A program to start as an agent.")
    ] = None,
    scenario: Annotated[str, typer.Option(metavar="NAME", help="One of those listed below.")] = "quality",
    settings: Settings = None,
    hardware: Profile = None,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Runs of each agent; the median is reported.")
    ] = 1,
    in_process: Annotated[
        bool, typer.Option("--in-process", help="Call the recommender directly, without HTTP.")
    ] = False,
    json: Json = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print a CSV table, with a row for each agent.")] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row for each request, as Parquet.")
    ] = None,
    headers: Headers = None,
    paths: Paths = None,
    log_options: dict[str, Any],
) -> None:
    references = [add_url_options(reference, headers, paths) for reference in agent or []]
    agents = name_agents([*references, *map(Command, command or [])])
    if not agents:
        raise InputError(
            "There is no agent: give --agent with a file, a built-in's name or a URL, or --command."
        )
    if json and csv:
        raise InputError("--json and --csv both print the result: give one of them.")
    if record and record.resolve() in [log.resolve() for log in logs]:
        raise InputError(f"--record would overwrite the log {record}: name another file.")
    if hardware and not any(spec.is_hosted for spec in agents.values()):
        raise InputError("--hardware cannot limit an agent behind a URL: leave it out, or use --command.")
    chosen = create_scenario(scenario, parse_pairs("--set", settings))
    profile = parse_hardware(hardware) if hardware else None

    def on_start(name: str, repeat: int) -> None:
        bar.prefix = (f"{name}: " if len(agents) > 1 else "") + (f"Run {repeat}: " if repeats > 1 else "")

    with ProgressBar() as bar:
        bar("Importing the log", 0)
        dataset = open_log(logs, **log_options)
        if dataset.info.skipped:
            bar.print_line(
                f"Skipped {dataset.info.skipped:,} of the log's lines; `newsarena import` tells why."
            )
        runs = run_agents(
            dataset,
            chosen,
            agents,
            profile,
            repeats=repeats,
            record=record,
            progress=bar,
            on_start=on_start,
            in_process=in_process,
        )

    table = rank_agents(runs)
    if json:
        print(exports.format_json(table, runs))
    elif csv:
        exports.write_csv(table)
    elif len(table) > 1:
        results.show_standings(table, repeats)
    else:
        results.show_result(table[0].name, table[0].summary, repeats)
