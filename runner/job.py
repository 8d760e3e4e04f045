"""The input and the output of `python -m runner`, which a worker starts as a child process."""

from typing import Any

from msgspec import Struct

from runner.agents import Agent
from runner.hardware import Hardware
from runner.result import Result


class Job(Struct):
    dataset: str
    scenario: str
    settings: dict[str, Any]
    agent: Agent
    hardware: Hardware | None = None
    private_ids: bool = False


class Progress(Struct, tag=True):
    stage: str
    fraction: float


class Sending(Struct, tag=True):
    """Messages are about to leave, so from now on the agent may have received data."""


class JobFinished(Struct, tag=True):
    result: Result


class JobRejected(Struct, tag=True):
    """The agent or the input is at fault, and nothing was sent."""

    reason: str


class JobFailed(Struct, tag=True):
    """The platform is at fault."""

    reason: str
    log: str = ""


Report = Progress | Sending | JobFinished | JobRejected | JobFailed
