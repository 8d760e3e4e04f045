"""Serve a recommender as an ORP agent."""

from typing import Annotated

import typer

from recommenders import config
from recommenders.server import create_handler, serve
from runner.references import parse_agent


def command(
    agent: Annotated[
        str,
        typer.Argument(
            metavar="FILE|NAME", help=f"A Python file, a config, or one of {', '.join(config.NAMES)}."
        ),
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 9000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(help="Sent with every reply, so that a portal can verify your URL.")
    ] = None,
) -> None:
    spec = parse_agent(agent)
    recommender = spec.create_recommender()
    address = f"[{host}]" if ":" in host else host

    def print_address(port: int) -> None:
        typer.echo(f"Serving {spec.get_name()} at http://{address}:{port}/ (Ctrl-C stops it)")

    serve(create_handler(recommender, token), host, port, print_address)
