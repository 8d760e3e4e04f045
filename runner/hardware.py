"""The limits that an agent is given, and samples of what it uses."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct


class Hardware(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A profile: the requested limits. `None` is no limit."""

    cores: Annotated[int, Meta(ge=1, le=256)] | None = None
    cpu_share: Annotated[float, Meta(ge=0.1, le=1)] = 1.0
    """The share of each core's time."""
    memory_mb: Annotated[int, Meta(ge=16, le=1_048_576)] | None = None
    backend: str = "sandbox"
    packages: tuple[Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9+.-]+\Z")], ...] = ()
    """Additional Debian packages for a VM."""


class Limits(Struct, frozen=True, kw_only=True):
    """The limits that were enforced in a run."""

    backend: str
    cores: int | None = None
    cpu_share: float | None = None
    memory_mb: int | None = None
    means: str = ""
    """A sentence that says how each limit was enforced, and which could not be."""


class Usage(NamedTuple):
    """A sample of the agent's whole process tree."""

    cpu_s: float
    """The CPU time since the agent started."""
    rss_mb: float
    peak_mb: float
    """The peak resident memory since the agent started, between samples too."""
