"""Delivers messages to an agent as ORP over HTTP."""

import asyncio
import gc
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, suppress
from typing import Any, Self, TypeVar

import numpy as np
import uvloop
from numpy.typing import NDArray

from recommenders import orp
from runner.agents import Url
from runner.drivers.base import OUT_OF_TIME, Blocks, Driver, Progress
from runner.drivers.http.encode import encode_error
from runner.drivers.http.endpoint import Endpoint
from runner.drivers.http.failures import FailureTracker
from runner.drivers.http.pool import Pool
from runner.drivers.http.sender import Sender
from runner.drivers.http.spool import Spool
from runner.drivers.monitor import AgentMonitor
from runner.errors import AgentUnreachable
from runner.hosts.base import Host
from runner.records import MessageResults, MessageType, Termination
from runner.scoring.announced_articles import AnnouncedArticles
from runner.scoring.ground_truth import GroundTruth
from runner.settings import Settings

T = TypeVar("T")

CLOSED_LOOP_SPOOL_BYTES = 256 * 2**20
CATCH_UP_TIMEOUT_S = 30


class HttpDriver(Driver):
    name = "http"

    def __init__(
        self,
        host: Host[Url],
        settings: Settings,
        truth: GroundTruth,
        progress: Progress,
        on_sending: Callable[[], None],
    ) -> None:
        super().__init__()
        self.host, self.settings, self.progress, self.on_sending = host, settings, progress, on_sending
        self.failures = FailureTracker(settings.timeout_s)
        self.faults = self.failures.faults
        self.announced, self.start_ms = AnnouncedArticles(truth), int(truth.time[0])
        self.has_reply = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.host)
            self.loop = stack.enter_context(asyncio.Runner(loop_factory=uvloop.new_event_loop))
            self._start_agent()
            self.exit_stack = stack.pop_all()
        self.deadline = time.monotonic() + self.settings.max_run_s
        return self

    def __exit__(self, *_: object) -> None:
        with self.exit_stack:
            self.loop.run(self.pool.close())
        self.limits, self.output = self.host.limits(), self.host.get_output()
        # A run can be too short for the failure tracker to abort it, and still have no reply at all.
        if not self.is_stopped and not self.has_reply and (streak := self.failures.streaks.get("request")):
            self.termination = streak.make_termination("Every request failed")

    def run_closed_loop(self, blocks: Blocks, message_count: int, stage: str) -> Iterator[MessageResults]:
        """Each spool is one segment, so that a long log needs little disk. The clock stops between them."""
        sent_count = 0
        while sent_count < message_count:
            with self._write_spool(blocks, CLOSED_LOOP_SPOOL_BYTES) as spool:
                results = self._send(self._create_sender(spool, None), stage, sent_count, message_count)
            sent_count += len(spool)
            yield results

    def run_open_loop(self, blocks: Blocks, scheduled_s: NDArray[np.float64], stage: str) -> MessageResults:
        self.progress("Writing messages", 0)
        with self._write_spool(blocks) as spool:
            return self._send(self._create_sender(spool, scheduled_s), stage, 0, len(spool))

    def prepare_next_load(self) -> bool:
        """A hosted agent is restarted. An agent behind a URL cannot be, so it gets time to catch up."""
        if self.termination is OUT_OF_TIME:
            return False
        self.progress("Waiting for the agent", 0)
        is_restarted = self.host.can_restart or not self._run(self._wait_for_catch_up())
        with suppress(AgentUnreachable):
            if is_restarted:
                self._run(self.pool.close())
                self._start_agent()
            self.clear_failure_state()
        return is_restarted

    def clear_failure_state(self) -> None:
        if self.termination is not OUT_OF_TIME:
            self.termination = self.platform_error = None
            self.failures.streaks.clear()

    def _start_agent(self) -> None:
        self.progress("Starting the agent", 0)
        self.pool = Pool(Endpoint(self.host.start()), self.settings.max_connections, self.settings.timeout_s)
        self._run(self.pool.connect_first_address())

    async def _wait_for_catch_up(self) -> bool:
        """Return whether the agent answers a probe within the deadline before `CATCH_UP_TIMEOUT_S`."""
        body = encode_error(orp.TIMEOUT, "The last load has ended.", self.start_ms, 0)
        deadline = time.monotonic() + CATCH_UP_TIMEOUT_S
        with suppress(AgentUnreachable):
            while time.monotonic() < deadline:
                response = await self.pool.send_one(self.pool.endpoint.heads[MessageType.ERROR] + body)
                if not response.failure and response.seconds * 1000 <= self.settings.deadline_ms:
                    return True
                await asyncio.sleep(0.1)
        return False

    def _write_spool(self, blocks: Blocks, max_bytes: float = np.inf) -> Spool:
        """After the run has stopped, messages are only counted and not encoded."""
        return Spool(blocks, None if self.is_stopped else self.settings.limit, max_bytes)

    def _create_sender(self, spool: Spool, scheduled_s: NDArray[np.float64] | None) -> Sender:
        limit, deadline_s = self.settings.limit, self.settings.deadline_ms / 1000
        return Sender(
            self.pool, self.failures, spool, scheduled_s, limit, deadline_s, self.announced.contains_all
        )

    def _send(self, sender: Sender, stage: str, sent_count: int, message_count: int) -> MessageResults:
        if self.is_stopped:
            return sender.results
        self.on_sending()
        monitor = AgentMonitor(self.host)

        def watch(now_s: float, completed_count: int) -> Termination | None:
            if monitor.sample_if_due(now_s):
                self.progress(stage, (sent_count + completed_count) / message_count)
            return monitor.get_termination() or (OUT_OF_TIME if time.monotonic() > self.deadline else None)

        termination = self._run(sender.run(watch))
        sender.results.samples = monitor.finish()
        self.termination, self.platform_error = (
            monitor.get_termination() or termination,
            sender.platform_error,
        )
        self.has_reply |= sender.results.reply_count > 0
        return sender.results

    def _run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        # A full collection over all that is loaded would stall the sender for tens of milliseconds.
        gc.freeze()
        try:
            return self.loop.run(coroutine)
        finally:
            gc.unfreeze()
