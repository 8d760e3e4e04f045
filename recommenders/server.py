"""The HTTP server of a recommender. It accepts any message type on any path."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Awaitable, Callable

import uvloop
from aiohttp import web

from recommenders import orp
from recommenders.agent import Agent
from recommenders.errors import InputError
from recommenders.sources import format_traceback

# This must precede the import of NumPy, whose threads would only busy-wait on matrices this small.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

TOKEN_HEADER = "X-Newsarena-Token"
# The listen backlog must hold all the connections that a load scenario may open at once.
BACKLOG = 4096

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


def create_handler(agent: Agent, token: str | None = None, *, is_hosted: bool = False) -> Handler:
    """With `is_hosted`, replies report the fallback, and an exception ends the process, not one request."""
    if token and not (token.isascii() and token.isprintable()):
        raise InputError("--token must be printable ASCII: copy it from the portal again.")
    token_headers = {TOKEN_HEADER: token} if token else {}
    headers = {"Content-Type": "application/json", **token_headers}
    current_run_id = None

    async def handle(request: web.BaseRequest) -> web.Response:
        nonlocal current_run_id
        try:
            message = orp.read_message(await request.read())
        except (ValueError, ConnectionError, web.RequestPayloadError) as error:
            return web.Response(status=400, text=f"Invalid ORP message: {error}.\n", headers=token_headers)
        run_id = request.headers.get(orp.RUN_HEADER, current_run_id)
        if run_id != current_run_id:
            current_run_id = run_id
            agent.reset_state()
        try:
            articles = agent.handle(message)
        except Exception as error:
            print(format_traceback(error), end="", file=sys.stderr, flush=True)
            if is_hosted:
                os._exit(1)
            return web.Response(status=500, headers=token_headers)
        if articles is None:
            return web.Response(headers=token_headers)
        body = orp.write_reply(articles, agent.fallback_count if is_hosted else None)
        return web.Response(body=body, headers=headers)

    return handle


def serve(handler: Handler, host: str, port: int, on_ready: Callable[[int], None] | None = None) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` receives the port, which the OS assigns if `port` is 0."""
    # Excluding the imported modules from garbage collection keeps its pauses short.
    gc.freeze()
    uvloop.run(_serve(handler, host, port, on_ready))


async def _serve(handler: Handler, host: str, port: int, on_ready: Callable[[int], None] | None) -> None:
    stop_event = asyncio.Event()
    for signal_number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, backlog=BACKLOG).start()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}): choose another --port or --host."
        ) from None
    if on_ready:
        on_ready(runner.addresses[0][1])
    await stop_event.wait()
    await runner.cleanup()
