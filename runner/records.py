"""What a driver records: the times, the outcome and the reply of each message, in columns."""

from array import array
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runner.hardware import Usage
from runner.result_types import Ending

EMPTY = -(2**31)
"""The value of a slot that a short or missing reply left empty."""
NO_SUCH_ARTICLE = -1


class MessageType(IntEnum):
    """A message's index in `orp.TYPES`."""

    REQUEST = 0
    EVENT = 1
    UPDATE = 2
    ERROR = 3


class Outcome(IntEnum):
    UNSENT = 0
    OK = 1
    BAD_STATUS = 2
    UNREADABLE = 3
    TIMEOUT = 4
    RESET = 5
    REFUSED = 6


class Termination(NamedTuple):
    """Why a run ended early."""

    how: Ending
    reason: str


class MessageResults:
    """One timed segment's messages. Times are seconds from the segment's start."""

    def __init__(
        self,
        types: NDArray[np.uint8],
        positions: NDArray[np.int64],
        scheduled_s: NDArray[np.float64],
        limit: int,
        *,
        is_open_loop: bool,
    ) -> None:
        self.types, self.positions, self.scheduled_s, self.limit = types, positions, scheduled_s, limit
        self.is_open_loop = is_open_loop
        self.completed_s = np.full(len(types), np.nan)
        self.outcomes = np.zeros(len(types), np.uint8)
        self.fallback_counts = np.zeros(len(types), np.uint8)
        """One more than the slots that the fallback filled, or 0 if the reply does not say."""
        self._fallback_counts = self.fallback_counts.data
        self.samples: list[tuple[float, Usage]] = []
        self.peak_connections = 0
        # Slots are most of a long run's memory, so they have 32 bits until an id needs 64.
        self._replied, self._slots = array("i"), array("i")

    @property
    def reply_count(self) -> int:
        return len(self._replied)

    def add_reply(self, message_index: int, articles: list[int], fallback_count: int | None = None) -> None:
        if fallback_count is not None:
            self._fallback_counts[message_index] = min(fallback_count, self.limit) + 1
        if len(articles) != self.limit:
            articles = (articles + [EMPTY] * self.limit)[: self.limit]
        try:
            self._slots.fromlist(articles)
        except OverflowError:
            if self._slots.typecode == "i":
                self._slots = array("q", np.asarray(self._slots, np.int64).tobytes())
            self._slots.extend(slot if abs(slot) < 2**63 else NO_SUCH_ARTICLE for slot in articles)
        self._replied.append(message_index)

    def iter_requests(self, chunk_size: int) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Yield the requests' message indices and a row of slots for each, per `chunk_size` messages."""
        slots = np.frombuffer(self._slots, self._slots.typecode).reshape(-1, self.limit)
        reply_indices = np.full(len(self.types), -1, np.int32)
        reply_indices[np.frombuffer(self._replied, np.int32)] = np.arange(len(slots), dtype=np.int32)
        for start in range(0, max(1, len(self.types)), chunk_size):
            messages = start + np.flatnonzero(self.types[start : start + chunk_size] == MessageType.REQUEST)
            chunk, replies = np.full((len(messages), self.limit), EMPTY), reply_indices[messages]
            chunk[replies >= 0] = slots[replies[replies >= 0]]
            yield messages, chunk

    def truncate(self, count: int) -> None:
        for column in ("types", "positions", "scheduled_s", "completed_s", "outcomes"):
            setattr(self, column, getattr(self, column)[:count])
