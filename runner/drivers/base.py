"""The interface between scenarios and agents."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.hardware import Limits
from runner.records import MessageResults, Termination
from runner.result_types import Fault

Progress = Callable[[str, float], None]
"""Called with the stage and the completed fraction of it, a few times a second."""
Blocks = Iterable[pl.DataFrame]
OUT_OF_TIME = Termination("too_slow", "The run took longer than max_run_s.")


class Driver(ABC):
    """Delivers messages to one agent, and records the replies. Entering it starts the agent.

    Once `is_stopped`, it records the remaining messages as unsent.
    """

    name: ClassVar[str]

    def __init__(self) -> None:
        self.termination: Termination | None = None
        self.platform_error: str | None = None
        self.faults: list[Fault] = []
        self.limits: Limits | None = None
        self.output = ""
        """`limits` and `output` are set when the driver is left."""

    @abstractmethod
    def __enter__(self) -> Self: ...

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    @property
    def is_stopped(self) -> bool:
        return bool(self.termination or self.platform_error)

    @abstractmethod
    def run_closed_loop(self, blocks: Blocks, message_count: int, stage: str) -> Iterator[MessageResults]:
        """Send each message after the last one's reply. Yield one or more segments."""

    def run_open_loop(self, blocks: Blocks, scheduled_s: NDArray[np.float64], stage: str) -> MessageResults:
        """Send each message at its scheduled time, whether or not replies have come.

        Only load scenarios call this and the next two methods, so a closed-loop driver omits them.
        """
        raise NotImplementedError

    def prepare_next_load(self) -> bool:
        """Isolate the next load from the last one. Return whether the agent has lost what it had learnt."""
        raise NotImplementedError

    def clear_failure_state(self) -> None:
        """Let the run continue after a failed load. Exceeding `max_run_s` cannot be cleared."""
        raise NotImplementedError
