"""Submit an agent to a campaign on a portal.

With --wait, the exit status is 1 if a run failed or was cancelled.
"""

import json
from typing import Annotated, Any

import typer

from newsarena.run_options import Headers, Json, parse_pairs
from portal.api.client import PortalClient
from runner.scenarios import load_scenarios


def command(
    agent: Annotated[
        str, typer.Argument(help="A URL, a config file, a built-in's name, or the name of your team's agent.")
    ],
    campaign: Annotated[str, typer.Option(help="The campaign's slug, as in its page's address.")],
    token: Annotated[str, typer.Option(envvar="NEWSARENA_TOKEN", help="An API token from your team's page.")],
    portal: Annotated[
        str, typer.Option(envvar="NEWSARENA_PORTAL", help="The portal's address.")
    ] = "http://127.0.0.1:8000",
    name: Annotated[
        str | None, typer.Option(help="Its public name. Your team's agent of that name is replaced.")
    ] = None,
    headers: Headers = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the runs, and print their scores.")] = False,
    as_json: Json = False,
) -> None:
    client = PortalClient(portal, token)
    submission = client.submit(campaign, agent, name, parse_pairs("--header", headers, ":"))
    typer.echo(f"Submitted {submission['agent']['name']} to {campaign}.", err=True)
    runs = submission["runs"]
    printed: set[str] = set()

    def print_status(run: Any) -> None:
        status = f"{run['track']}: {run['obstacle'] or run['stage'] or run['state']}"
        if status not in printed:
            printed.add(status)
            typer.echo(status, err=True)

    for index, run in enumerate(runs):
        runs[index] = client.wait_for_run(run["id"], print_status) if wait else run
        typer.echo(
            f"{run['track']}: {format_outcome(runs[index])}  {client.address}{run['page']}", err=as_json
        )
    if as_json:
        typer.echo(json.dumps(submission))
    if wait and any(run["state"] != "finished" for run in runs):
        raise typer.Exit(1)


def format_outcome(run: Any) -> str:
    if run["score"] is None or not run.get("result"):
        return f"not ranked. {run['why_unranked']}" if run.get("why_unranked") else str(run["state"])
    result = run["result"]
    metric = load_scenarios()[result["scenario"]].ranking_metric
    words = [
        metric.label,
        metric.format(run["score"], run["at_least"]),
        result.get("error_rate") and f"with {result['error_rate']:.1%} of the requests failed",
        run["synthetic"] and "(synthetic data)",
    ]
    return " ".join(filter(None, words))
