"""The connections to one agent: opened as they are needed, up to a cap, and reused."""

import asyncio
import errno
import fcntl
import os
import resource
import ssl
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from runner.drivers.http.connection import Connection, Listener
from runner.drivers.http.endpoint import Endpoint
from runner.errors import AgentUnreachable, BenchFault
from runner.records import Outcome

EXHAUSTION_REASONS = {
    errno.EMFILE: "The bench ran out of file descriptors: raise `ulimit -n`, or set fewer connections.",
    errno.ENFILE: "The bench's machine ran out of file descriptors: set fewer connections.",
    errno.EADDRNOTAVAIL: "The bench ran out of local ports: widen their range, or set a lower rate.",
}
SPARE_FILES = 128
PREPARE_S = 0.5


class Pool:
    def __init__(self, endpoint: Endpoint, max_connections: int, timeout_s: float) -> None:
        self.endpoint, self.max_connections, self.timeout_s = endpoint, max_connections, timeout_s
        self.address = endpoint.addresses[0]
        self.tls = ssl.create_default_context() if endpoint.tls else None
        self.connections: set[Connection] = set()
        self.idle: list[Connection] = []
        self.connection_limit = 1
        """How many connections there may be for now. It rises to `max_connections` on demand."""
        self.opening: set[asyncio.Task[None]] = set()
        self.listener: Listener = _ResponseListener()
        _reserve_file_descriptors(max_connections + SPARE_FILES)

    async def connect_first_address(self) -> None:
        """Open a connection, at the first of the agent's addresses that takes one."""
        for address in self.endpoint.addresses:
            self.address = address
            try:
                return await self._connect()
            except OSError as error:
                failure = error
        if failure.errno in (errno.EMFILE, errno.ENFILE):
            raise BenchFault(EXHAUSTION_REASONS[failure.errno])
        raise AgentUnreachable(
            f"No connection to {self.endpoint.name} ({describe_os_error(failure)}): "
            "start the agent, or check its URL."
        )

    def raise_limit(self, count: int) -> None:
        """Allow `count` more connections than exist now, up to `max_connections`."""
        self.connection_limit = min(
            max(self.connection_limit, len(self.connections) + len(self.opening) + count),
            self.max_connections,
        )

    async def prepare(self, count: int) -> None:
        """Open up to `count` connections in advance. Failures are ignored here and reported on first use."""
        self.raise_limit(count - len(self.connections))
        self.open(count - len(self.connections), lambda failure: None)
        if self.opening:
            await asyncio.wait(self.opening, timeout=PREPARE_S)
        self.cancel_in_flight()

    def open(self, count: int, on_result: Callable[[OSError | None], None]) -> None:
        """Begin to open up to `count` more connections. `on_result` gets each error, or `None`."""

        async def try_connect() -> None:
            failure = None
            try:
                await self._connect()
            except OSError as error:
                failure = error
            self.opening.discard(asyncio.current_task())
            on_result(failure)

        for _ in range(min(count, self.connection_limit - len(self.connections) - len(self.opening))):
            self.opening.add(asyncio.create_task(try_connect()))

    async def _connect(self) -> None:
        async with asyncio.timeout(self.timeout_s):
            await self.endpoint.connect(lambda: Connection(self), self.address, self.tls)

    async def send_one(self, message: bytes) -> "Response":
        """Send one message outside a replay, and wait for its response or failure."""
        while True:
            if not self.idle:
                await self.connect_first_address()
            if not self.idle:
                return Response(failure="The agent closed the connection before anything was sent.")
            self.listener = exchange = _ResponseListener()
            connection = self.idle.pop()
            connection.send(0, message, perf_counter())
            with suppress(TimeoutError):
                await asyncio.wait_for(exchange.finished.wait(), self.timeout_s)
            if connection.busy:
                connection.fail(Outcome.TIMEOUT, f"No whole reply came within {self.timeout_s:g} s.")
            if exchange.answer:
                return exchange.answer

    def cancel_in_flight(self) -> None:
        """Cancel pending connects and close busy connections. Idle connections stay open."""
        for task in self.opening:
            task.cancel()
        self.opening.clear()
        for connection in self.connections - set(self.idle):
            connection.close()

    async def close(self) -> None:
        self.cancel_in_flight()
        for connection in list(self.connections):
            connection.close()
        await asyncio.sleep(0)


def _reserve_file_descriptors(files: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = files if hard == resource.RLIM_INFINITY else min(files, hard)
    if 0 <= soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    # Linux stalls a process that has threads for tens of milliseconds each time that its table of descriptors
    # doubles. Taking the highest one now grows the table before the clock starts.
    with suppress(OSError), open(os.devnull, "rb") as file:  # noqa: PTH123
        os.close(fcntl.fcntl(file, fcntl.F_DUPFD, files - 1))


def describe_os_error(error: OSError) -> str:
    """Return the cause without any address, since a run's end reason may be public."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message.partition(',')[0].lower()}"
    if isinstance(error, ssl.SSLError):
        return "it does not speak TLS"
    return os.strerror(error.errno).lower() if error.errno else "it timed out or broke off"


class Response(NamedTuple):
    status: int = 0
    """It is 0 if no complete reply arrived."""
    body: bytes = b""
    raw: bytes = b""
    seconds: float = 0.0
    failure: str | None = None


class _ResponseListener:
    def __init__(self) -> None:
        self.finished = asyncio.Event()
        self.answer: Response | None = None

    def on_reply(self, connection: Connection, now: float) -> None:
        self._end(
            Response(connection.status, b"".join(connection.body), connection.raw, now - connection.sent_at)
        )

    def on_failure(self, connection: Connection, outcome: Outcome, cause: str) -> None:
        self._end(Response(raw=connection.raw, failure=cause))

    def on_empty_close(self, connection: Connection) -> None:
        self._end(Response())

    def on_stale(self, connection: Connection) -> None:
        self._end(None)

    def _end(self, answer: Response | None) -> None:
        self.answer = answer
        self.finished.set()
