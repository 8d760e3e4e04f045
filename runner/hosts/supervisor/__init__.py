"""The process that starts, limits, samples and kills an agent.

It is separate from the runner, so that sampling never delays the sender, and so that it can clean up after
the runner is killed. It imports nothing else from newsarena, because a VM runs a copy of this directory.

It reads one `LaunchSpec` from stdin, and writes one `ProcessStatus` per line until stdin closes.
"""

from typing import Literal

from msgspec import Struct


class LaunchSpec(Struct, kw_only=True):
    argv: list[str]
    directory: str
    port: int
    cores: list[int]
    cpu_share: float
    memory_mb: int | None
    use_cgroups: bool = True
    interval_s: float = 0.025


class ProcessStatus(Struct, omit_defaults=True):
    cpu_s: float = 0.0
    rss_mb: float = 0.0
    peak_mb: float = 0.0
    address: str | None = None
    """The address at which the agent accepts connections, or `None` until it does."""
    exit_reason: Literal["died", "out_of_memory"] | None = None
    output: str | None = None
    """The tail of the agent's output, or `None` if it has not changed since the last status."""
    controllers: list[str] = []
    """The cgroup controllers that limit the agent."""
