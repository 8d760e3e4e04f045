"""The interface through which a driver starts, samples and stops an agent."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Generic, Literal, Self, TypeVar

from runner.hardware import Limits, Usage
from runner.hosts import cores

Address = TypeVar("Address")
"""What a driver needs to reach the agent, such as a `Url` for the HTTP driver."""


class Host(ABC, Generic[Address]):
    """A context manager for one run. Exiting it terminates the agent and releases its resources."""

    can_restart = True
    """Whether each call of `start` creates a new process."""

    def __init__(self) -> None:
        self.exit_stack = ExitStack()

    def __enter__(self) -> Self:
        self.exit_stack.enter_context(cores.lock_cores())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def start(self) -> Address:
        """Start a new agent, replacing any earlier one, and return when it accepts connections."""

    @abstractmethod
    def get_usage(self) -> Usage | None:
        """Return the latest sample, or `None` if unavailable. The sender calls this, so it must not block."""

    @abstractmethod
    def get_exit_reason(self) -> Literal["died", "out_of_memory"] | None:
        """Return why the agent's process ended, or `None` if it is running. This must not block."""

    @abstractmethod
    def get_output(self) -> str:
        """Return the tail of the agent's standard output and standard error."""

    @abstractmethod
    def limits(self) -> Limits | None: ...

    def close(self) -> None:
        self.exit_stack.close()
