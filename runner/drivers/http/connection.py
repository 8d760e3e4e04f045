"""One HTTP/1.1 connection, which carries one message at a time."""

import asyncio
import re
from time import perf_counter
from typing import Protocol, cast

import httptools

from runner.records import Outcome

MAX_REPLY_BYTES = 256 * 1024
STALE_AFTER_S = 0.02
LENGTH_HEADER = re.compile(rb"^(content-length|transfer-encoding):", re.IGNORECASE | re.MULTILINE)
END_OF_HEAD = re.compile(rb"\r?\n\r?\n")


class Listener(Protocol):
    def on_reply(self, connection: "Connection", now: float) -> None:
        """A whole reply is in `connection.status` and `connection.body`."""

    def on_failure(self, connection: "Connection", outcome: Outcome, cause: str) -> None: ...

    def on_empty_close(self, connection: "Connection") -> None:
        """The agent read the message, and closed the connection without sending a byte."""

    def on_stale(self, connection: "Connection") -> None:
        """The agent was already closing the connection when the message was sent, which is not its error."""


class Owner(Protocol):
    listener: Listener
    idle: list["Connection"]
    connections: set["Connection"]


class Connection(asyncio.Protocol):
    def __init__(self, pool: Owner) -> None:
        self.pool = pool
        self.busy = self.reusable = False
        self.index = self.status = self.served = 0
        self.sent_at = self.free_at = 0.0
        self.message = self.raw = b""
        self.body: list[bytes] = []
        self.on_body = self.body.append
        self.parser = httptools.HttpResponseParser(self)
        self.parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        # With a write buffer, uvloop would delay each write until the end of the loop iteration.
        self.transport.set_write_buffer_limits(0)
        self.pool.connections.add(self)
        # A new connection is used last, since an agent that serves one at a time is blocked on an older one.
        self.pool.idle.insert(0, self)

    def send(self, index: int, message: bytes, now: float) -> None:
        self.transport.write(message)
        self.index, self.message, self.sent_at = index, message, now
        self.busy, self.status, self.raw = True, 0, b""
        self.body.clear()

    def data_received(self, data: bytes) -> None:
        now = perf_counter()
        if not self.busy:
            return self.close()
        self.raw += data
        if len(self.raw) > MAX_REPLY_BYTES:
            return self.fail(Outcome.UNREADABLE, f"The reply went on past {MAX_REPLY_BYTES // 1024} KiB.")
        try:
            self.parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            if not self.status:
                return self.fail(Outcome.UNREADABLE, "The reply is not valid HTTP.")
            self.reusable = False
        if self.status:
            self.busy, self.free_at = False, now
            self.served += 1
            if self.reusable:
                self.pool.idle.append(self)
            else:
                self.close()
            self.pool.listener.on_reply(self, now)
        return None

    def on_message_complete(self) -> None:
        status = self.parser.get_status_code()
        if status >= 200:
            self.status, self.reusable = status, self.parser.should_keep_alive()

    def connection_lost(self, error: Exception | None) -> None:
        was_busy, listener = self.busy, self.pool.listener
        self.close()
        if not was_busy:
            return
        head, *body = END_OF_HEAD.split(self.raw, maxsplit=1)
        if body and not LENGTH_HEADER.search(head):
            self.status = self.parser.get_status_code()
            listener.on_reply(self, perf_counter())
        elif self.raw:
            listener.on_failure(self, Outcome.RESET, "The connection closed in the middle of the reply.")
        elif self._is_possibly_stale():
            listener.on_stale(self)
        elif error:
            listener.on_failure(self, Outcome.RESET, "The agent reset the connection.")
        else:
            listener.on_empty_close(self)

    def _is_possibly_stale(self) -> bool:
        """Agents close idle connections, and some close after one reply without saying so."""
        return self.served == 1 or (self.served > 1 and self.sent_at - self.free_at > STALE_AFTER_S)

    def fail(self, outcome: Outcome, cause: str) -> None:
        self.close()
        self.pool.listener.on_failure(self, outcome, cause)

    def close(self) -> None:
        self.busy = False
        if self in self.pool.connections:
            self.pool.connections.remove(self)
            self.transport.abort()
        if self in self.pool.idle:
            self.pool.idle.remove(self)
