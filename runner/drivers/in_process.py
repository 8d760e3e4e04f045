"""Calls a recommender directly, with no HTTP and no encoding. It gives the same lists as the HTTP driver."""

import gc
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import repeat
from time import perf_counter
from typing import Self

import msgspec
import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from recommenders import orp
from recommenders.agent import Agent
from recommenders.base import Context
from recommenders.sources import format_traceback
from runner.drivers.base import OUT_OF_TIME, Blocks, Driver, Progress
from runner.logs.schema import Kind
from runner.records import MessageResults, MessageType, Outcome, Termination
from runner.settings import Settings

PROGRESS_INTERVAL_S = 0.1
# Comparing plain ints is faster than comparing enum members, and this runs for every message.
REQUEST, UPDATE = int(MessageType.REQUEST), int(MessageType.UPDATE)
_decode_simple = msgspec.json.Decoder(orp.Simple, strict=False).decode


class InProcessDriver(Driver):
    """Its clock runs only during calls, so latencies and rates are the recommender's own."""

    name = "in_process"

    def __init__(self, agent: Agent, settings: Settings, progress: Progress) -> None:
        super().__init__()
        self.agent, self.settings, self.progress = agent, settings, progress

    def __enter__(self) -> Self:
        self.deadline = time.monotonic() + self.settings.max_run_s
        # A full collection over all that the caller has loaded would count as the recommender's latency.
        gc.freeze()
        # A served agent has one BLAS thread too, so its floating-point sums are the same.
        self.thread_limits = threadpool_limits(1)
        return self

    def __exit__(self, *_: object) -> None:
        gc.unfreeze()
        self.thread_limits.restore_original_limits()
        self.agent.reset_state()

    def run_closed_loop(self, blocks: Blocks, message_count: int, stage: str) -> Iterator[MessageResults]:
        sent_count = 0
        for block in blocks:
            types, positions = block["type"].to_numpy(), block["position"].to_numpy()
            scheduled_s = np.full(len(block), np.inf)
            results = MessageResults(types, positions, scheduled_s, self.settings.limit, is_open_loop=False)
            if not self.is_stopped:
                try:
                    for index in self._call_agent(block, results):
                        self.progress(stage, (sent_count + index) / message_count)
                except (Exception, SystemExit) as error:
                    self.output = format_traceback(error, __file__)
                    self.termination = Termination("died", f"The recommender raised {error!r:.200}.")
            sent_count += len(block)
            yield results

    def _call_agent(self, block: pl.DataFrame, results: MessageResults) -> Iterator[int]:
        """Fill `results`, and yield the current index every `PROGRESS_INTERVAL_S`."""
        agent, limit, timeout_s = self.agent, self.settings.limit, self.settings.timeout_s
        updates = _iter_updates(block.filter(type=UPDATE))
        columns = [block[name].to_list() for name in ("type", "publisher", "user", "article", "time")]
        columns += _list_contexts(block["simple"]), _list_tags(block)
        visit_ends = block["visit_end"].to_list() if "visit_end" in block else repeat(False)
        times_s, next_progress_s, timed_out = [0.0], 0.0, []
        try:
            for index, (type_, publisher, user, article, timestamp, context, tags, visit_end) in enumerate(
                zip(*columns, visit_ends, strict=False)
            ):
                update = next(updates) if type_ == UPDATE else None
                start = perf_counter()
                if update:
                    articles = agent.handle(update)
                else:
                    view_limit = limit if type_ == REQUEST else None
                    articles = agent.handle_view(
                        publisher, user, article, timestamp, context, tags, view_limit, visit_end
                    )
                call_s = perf_counter() - start
                times_s.append(times_s[-1] + call_s)
                if call_s > timeout_s:
                    timed_out.append(index)
                elif articles is not None:
                    results.add_reply(index, articles, agent.fallback_count)
                if times_s[-1] >= next_progress_s:
                    next_progress_s = times_s[-1] + PROGRESS_INTERVAL_S
                    if time.monotonic() > self.deadline:
                        self.termination = OUT_OF_TIME
                        return
                    yield index
        finally:
            count = len(times_s) - 1
            results.scheduled_s[:count], results.completed_s[:count] = times_s[:-1], times_s[1:]
            results.outcomes[:count] = Outcome.OK
            results.outcomes[timed_out] = Outcome.TIMEOUT


def _list_contexts(simple: pl.Series) -> list[Context]:
    """Decode each distinct value of the column `simple` once."""
    values = simple.to_list()
    contexts = {value: _decode_simple(f"{{{value or ''}}}").get_context() for value in set(values)}
    return [*map(contexts.__getitem__, values)]


def _list_tags(block: pl.DataFrame) -> list[orp.Tags]:
    lists, clusters = block.select(pl.when(pl.col("kind") != Kind.CLICK).then(pl.col("lists", "clusters")))
    return [*zip(lists.to_list(), clusters.to_list(), strict=True)]


def _iter_updates(rows: pl.DataFrame) -> Iterator[orp.ItemUpdate]:
    """Yield what a server decodes from each `item_update`, whose dates have whole seconds."""
    columns = rows.select("article", "publisher", "flag", pl.coalesce("published", "time") // 1000, "details")
    for article, publisher, flag, published_s, details in columns.iter_rows():
        created_at = datetime.fromtimestamp(published_s, UTC).isoformat()
        fields = {"id": article, "domainid": publisher, "flag": flag, "created_at": created_at}
        yield msgspec.convert(
            fields | msgspec.json.decode(f"{{{details or ''}}}"), orp.ItemUpdate, strict=False
        )
