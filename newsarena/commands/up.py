"""Start the portal, and with no REDIS_URL its worker too. Its data is in NEWSARENA_HOME, or ~/.newsarena."""

import os
import signal
from contextlib import suppress
from typing import Annotated

import typer

import portal


def command(
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 lets others in.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    demo: Annotated[bool, typer.Option(help="Make the demo campaign on the first start.")] = True,
) -> None:
    os.environ["NEWSARENA_LISTENS_ON"] = host
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        portal.setup()
        from portal import server

        with server.bind_port(host, port) as listener:
            server.prepare_database(demo=demo)
            server.serve(listener)
