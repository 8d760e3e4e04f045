"""Sends a spool to an agent. Closed and open loop differ only in when a message is scheduled."""

import asyncio
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from operator import add
from time import perf_counter, thread_time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recommenders import orp
from runner.drivers.http.connection import Connection
from runner.drivers.http.encode import encode_error, read_timestamp
from runner.drivers.http.failures import FailureTracker
from runner.drivers.http.lag import BUDGET, LATE_S, SendLagMonitor
from runner.drivers.http.pool import EXHAUSTION_REASONS, Pool, describe_os_error
from runner.drivers.http.spool import Spool
from runner.records import MessageResults, MessageType, Outcome, Termination

ERROR_INDEX = -1
"""The index of an error notification, which is not recorded."""
TICK_S = 0.001
WATCH_INTERVAL_S = 0.02
POLL_S = 0.00008
"""For replies faster than this, sleeping would dominate a closed-loop run, so the sender polls."""
PRECONNECT_HORIZON_S = 0.003
NEW_CONNECTIONS_PER_TICK = 4
"""A new connection costs as much as several messages: opening many at once would put the sender behind."""
SENDER_LAG_REASON = (
    f"Over {BUDGET:.0%} of the messages left more than {LATE_S * 1000:g} ms late: "
    "the sender cannot keep this rate on this machine as it is loaded."
)
# Comparing plain ints is faster than comparing enum members, and this runs for every message.
REQUEST, OK = int(MessageType.REQUEST), int(Outcome.OK)

ArticleCheck = Callable[[int, list[int]], bool]
"""Whether these articles had been announced by the time of the message at this position."""


class Sender:
    """With ascending `scheduled_s` it runs an open loop. With `None`, each message follows the last reply."""

    def __init__(
        self,
        pool: Pool,
        failures: FailureTracker,
        spool: Spool,
        scheduled_s: NDArray[np.float64] | None,
        limit: int,
        deadline_s: float,
        are_announced: ArticleCheck,
    ) -> None:
        self.pool, self.failures, self.deadline_s, self.are_announced = (
            pool,
            failures,
            deadline_s,
            are_announced,
        )
        self.is_closed_loop = scheduled_s is None
        self.spool, self.count = spool, len(spool)
        # A sentinel time of infinity after the last message saves a bounds check in the send loop.
        times = np.full(self.count + 1, np.inf) if scheduled_s is None else np.append(scheduled_s, np.inf)
        self.results = MessageResults(
            spool.types, spool.positions, times[:-1], limit, is_open_loop=not self.is_closed_loop
        )
        # An element of a memoryview is read and written several times faster than an array's.
        self.scheduled_s: Any = times.data
        self.completed_s: Any = self.results.completed_s.data
        self.types, self.positions, self.outcomes = (
            spool.types.data,
            spool.positions.data,
            self.results.outcomes.data,
        )
        self.messages = map(add, map(pool.endpoint.heads.__getitem__, self.types), spool)
        self.next = self.completed_count = 0
        self.priority_queue: deque[tuple[int, bytes]] = deque()
        """Resends after a stale connection, and error notifications. They precede the next message."""
        self.starved = self.is_send_scheduled = self.polling = False
        self.start = self.sent_at = 0.0
        self.platform_error: str | None = None

    async def run(self, watch: Callable[[float, int], Termination | None]) -> Termination | None:
        """Return why sending stopped early, if it did. `watch` gets the time and the completed count."""
        # This processes the closes that arrived while the spool was written.
        await asyncio.sleep(TICK_S)
        await self.pool.prepare(bisect_right(self.scheduled_s, PRECONNECT_HORIZON_S))
        self.loop = asyncio.get_running_loop()
        self.pool.listener, self.start = self, perf_counter()
        lag = SendLagMonitor(self.scheduled_s, thread_time())
        next_watch_s = 0.0
        if self.is_closed_loop:
            self._send_next(0.0)
        try:
            while not self._is_finished():
                now = perf_counter() - self.start
                if not self.is_closed_loop:
                    self._send_on_schedule(lag, now)
                if now >= next_watch_s:
                    next_watch_s = now + WATCH_INTERVAL_S
                    self._expire(now)
                    self.spool.prefetch()
                    if end := watch(now, self.completed_count) or self.failures.get_abort_reason(
                        perf_counter()
                    ):
                        return end
                pause = (
                    WATCH_INTERVAL_S
                    if self.is_closed_loop
                    else self.scheduled_s[self.next] - (perf_counter() - self.start)
                )
                await asyncio.sleep(min(max(pause, TICK_S), WATCH_INTERVAL_S))
            return self.failures.get_abort_reason(perf_counter(), is_final=True)
        finally:
            self.pool.cancel_in_flight()
            self.scheduled_s[self.next] = np.inf
            self.priority_queue.clear()
            self.results.truncate(self.count)

    def _send_on_schedule(self, lag: SendLagMonitor, now: float) -> None:
        lag.tick(now, thread_time(), self.next, self.starved)
        if lag.over_budget:
            self._abort_run(SENDER_LAG_REASON)
        self._send_due(now)
        # More connections help only an idle sender. They would slow a busy one down further.
        if self.starved and lag.is_idle:
            self.pool.raise_limit(NEW_CONNECTIONS_PER_TICK)
            self._send_due(now)

    def _is_finished(self) -> bool:
        return (
            self.completed_count >= self.count
            and not self.priority_queue
            and len(self.pool.idle) == len(self.pool.connections)
        )

    def _send_due(self, now: float) -> None:
        """Send all that is due, as far as connections are free."""
        idle, scheduled_s, index, clock = self.pool.idle, self.scheduled_s, self.next, self.start + now
        while self.priority_queue and idle:
            idle.pop().send(*self.priority_queue.popleft(), clock)
        while idle and scheduled_s[index] <= now:
            idle.pop().send(index, next(self.messages), clock)
            index += 1
        self.next = index
        self.starved = scheduled_s[index] <= now
        if (self.starved or self.priority_queue) and len(self.pool.connections) < self.pool.connection_limit:
            waiting = len(self.priority_queue) + bisect_right(scheduled_s, now, index) - index
            self.pool.open(waiting - len(self.pool.opening), self._on_opened)

    def _send_next(self, now: float) -> None:
        if self.is_closed_loop:
            if self.next < self.count and not self.priority_queue:
                self.scheduled_s[self.next] = now
            self._send_due(now)
            quick, self.sent_at = now - self.sent_at < POLL_S, now
            if quick and not self.polling:
                self.polling = True
                self.loop.call_soon(self._poll)
        elif (self.starved or self.priority_queue) and not self.is_send_scheduled:
            # Sending after this iteration's other replies batches the writes, so the agent wakes once.
            self.is_send_scheduled = True
            self.loop.call_soon(self._send_due_now)

    def _poll(self) -> None:
        """Keep the loop awake for a reply that is about to come."""
        self.polling = perf_counter() - self.start - self.sent_at < POLL_S
        if self.polling:
            self.loop.call_soon(self._poll)

    def _send_due_now(self) -> None:
        self.is_send_scheduled = False
        self._send_due(perf_counter() - self.start)

    def on_reply(self, connection: Connection, now: float) -> None:
        if connection.status >= 300:
            return self.on_failure(
                connection, Outcome.BAD_STATUS, f"The reply's status is {connection.status}."
            )
        now -= self.start
        index = connection.index
        if index != ERROR_INDEX:
            request = self.types[index] == REQUEST
            if request:
                try:
                    reply = orp.decode_reply(b"".join(connection.body))
                except (ValueError, RecursionError) as error:
                    return self.on_failure(
                        connection, Outcome.UNREADABLE, f"The reply is not ORP's JSON: {error}."
                    )
                self.results.add_reply(index, articles := reply.articles, reply.newsarena_fallback)
                if now - self.scheduled_s[index] > self.deadline_s:
                    self._report_reply_error(connection, orp.TIMEOUT, "The reply came after the deadline.")
                elif self.is_closed_loop and not self.are_announced(
                    self.positions[index], articles[: self.results.limit]
                ):
                    self._report_reply_error(
                        connection, orp.UNKNOWN_ARTICLE, "The reply names an unknown article."
                    )
            self.completed_s[index], self.outcomes[index] = now, OK
            self.completed_count += 1
            if self.failures.streaks:
                self.failures.record_success(request)
        return self._send_next(now)

    def on_failure(self, connection: Connection, outcome: Outcome, cause: str) -> None:
        now = perf_counter() - self.start
        self._fail(connection.index, connection.message, connection.raw, outcome, cause, now)
        self._send_next(now)

    def on_empty_close(self, connection: Connection) -> None:
        if self._is_request(connection.index):
            self.on_failure(connection, Outcome.RESET, "The agent closed the connection with no reply.")
        else:
            self.on_reply(connection, perf_counter())

    def on_stale(self, connection: Connection) -> None:
        self.priority_queue.append((connection.index, connection.message))
        self._send_due_now()

    def _on_opened(self, error: OSError | None) -> None:
        now = perf_counter() - self.start
        if error is None:
            self._send_due(now)
        elif error.errno in EXHAUSTION_REASONS:
            self._abort_run(EXHAUSTION_REASONS[error.errno])
        elif not self.pool.idle and (self.priority_queue or self.scheduled_s[self.next] <= now):
            outcome = Outcome.TIMEOUT if isinstance(error, TimeoutError) else Outcome.REFUSED
            self._fail(*self._take(), b"", outcome, f"No connection: {describe_os_error(error)}.", now)
            self._send_next(now)

    def _take(self) -> tuple[int, bytes]:
        """Remove and return the next waiting message, with its index."""
        if self.priority_queue:
            return self.priority_queue.popleft()
        self.next += 1
        return self.next - 1, next(self.messages)

    def _expire(self, now: float) -> None:
        """Fail what has waited past the timeout, for its reply or for a connection."""
        oldest, cause = now - self.pool.timeout_s, f"No whole reply came within {self.pool.timeout_s:g} s."
        busy = [connection for connection in self.pool.connections if connection.busy]
        self.results.peak_connections = max(self.results.peak_connections, len(busy))
        while not self.is_closed_loop and self.scheduled_s[self.next] < oldest:
            self._fail(*self._take(), b"", Outcome.TIMEOUT, cause, now)
        for connection in busy:
            if (
                connection.sent_at - self.start
                if connection.index == ERROR_INDEX
                else self.scheduled_s[connection.index]
            ) < oldest:
                connection.fail(Outcome.TIMEOUT, cause)

    def _fail(
        self, index: int, message: bytes, reply: bytes, outcome: Outcome, cause: str, now: float
    ) -> None:
        request = self._is_request(index)
        self.failures.record_failure(request, outcome, cause, self.start + now)
        if index != ERROR_INDEX:
            self.failures.record_fault(f"{outcome.name} {request}", cause, message, reply)
            self.completed_s[index], self.outcomes[index] = now, outcome
            self.completed_count += 1
        if request:
            self._notify(index, message, orp.TIMEOUT if outcome == Outcome.TIMEOUT else orp.FAILURE, cause)

    def _report_reply_error(self, connection: Connection, code: int, cause: str) -> None:
        self.failures.record_fault(cause, cause, connection.message, connection.raw)
        self._notify(connection.index, connection.message, code, cause)

    def _notify(self, index: int, request: bytes, code: int, cause: str) -> None:
        if self.is_closed_loop or (self.pool.idle and not self.starved):
            notice = self.pool.endpoint.heads[MessageType.ERROR] + encode_error(
                code, cause, read_timestamp(request), index + 1
            )
            self.priority_queue.append((ERROR_INDEX, notice))

    def _is_request(self, index: int) -> bool:
        return index != ERROR_INDEX and self.types[index] == REQUEST

    def _abort_run(self, reason: str) -> None:
        """End the run with a platform error. Unsent messages do not count against the agent."""
        self.platform_error = self.platform_error or reason
        self.count, self.scheduled_s[self.next] = self.next, np.inf
        self.completed_count += sum(index != ERROR_INDEX for index, _ in self.priority_queue)
        self.priority_queue.clear()
