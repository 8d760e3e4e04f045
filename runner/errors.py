"""Why a run may give no result at all."""

from recommenders.errors import InputError

__all__ = ["AgentUnreachable", "BenchFault", "InputError"]


class AgentUnreachable(InputError):
    """The agent did not start, or its address takes no connection or is not allowed."""


class BenchFault(Exception):
    """The platform failed, not the agent: for example, a VM did not boot or the disk is full."""

    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.log = log
