"""The nested parts of a result."""

from typing import Literal

from msgspec import Struct

Ending = Literal["complete", "died", "out_of_memory", "too_slow"]


class Latency(Struct):
    p50: float
    p95: float
    p99: float
    max: float


class Series(Struct):
    """The run in up to 120 equal slices of its timed span, with a column for each metric."""

    time_s: list[float] = []
    ctr: list[float | None] = []
    latency_p50_ms: list[float | None] = []
    latency_p99_ms: list[float | None] = []
    deadline_miss_rate: list[float | None] = []
    offered_per_second: list[float | None] = []
    answered_per_second: list[float | None] = []
    cpu_percent: list[float | None] = []
    rss_mb: list[float | None] = []


class Step(Struct, kw_only=True):
    """One load that a capacity search tried."""

    load: float
    """Its unit is the result's `capacity_unit`."""
    held: bool
    why_not: str | None = None
    messages_per_second: float | None = None
    deadline_miss_rate: float | None = None
    latency_p99_ms: float | None = None
    cpu_percent: float | None = None
    rss_peak_mb: float | None = None
    connections: int = 0


class DriftCurve(Struct):
    """Moving averages over the scored visits, downsampled to at most 600 points."""

    visit: list[int]
    precision: list[float]
    recall: list[float]
    f1: list[float]
    changes: list[int]
    """The visits at which a new profile begins."""


class Fault(Struct):
    """A message that failed. Both excerpts may contain the log's data."""

    cause: str
    message: str
    reply: str


class DatasetRef(Struct):
    name: str
    digest: str
    synthetic: bool
