"""What a run reports. `docs/measures.md` defines each metric; `None` is "not measured"."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, defstruct, field

from runner.hardware import Limits
from runner.metrics import METRICS, Metric
from runner.result_types import DatasetRef, DriftCurve, Ending, Fault, Latency, Series, Step
from runner.scenarios import load_scenarios

FORMAT_VERSION = 2
"""In version 1, a capacity search's metrics cover all its steps, and not only the one at its capacity."""
SCORING_RULE = 1
"""Raised whenever the same replies would score differently. Results compare only under one rule."""


class BaseResult(Struct, kw_only=True):
    """The fields of a `Result` that are not declared as metrics."""

    format_version: int = FORMAT_VERSION
    scoring_rule: int = SCORING_RULE

    # These fields are all that is needed to repeat the run.
    agent: str
    config: dict[str, Any] | None = None
    source_digest: str | None = None
    """The SHA-256 of a user's own class: of its file, its directory, or its source text."""
    dataset: DatasetRef
    scenario: str
    settings: dict[str, Any]
    version: str
    driver: str = "http"
    hardware: Limits | None = None
    cpu_model: str = ""

    ended: Ending = "complete"
    ended_reason: str | None = None
    valid: bool = True
    invalid_reason: str | None = None
    unscored_reason: str | None = None
    unranked_reason: str | None = None
    """It is `None` exactly when the run ranks."""

    latency_ms: Latency | None = None
    held: bool | None = None
    capacity_unit: Literal["messages/s", "portals"] | None = None
    capacity_at_least: bool = False
    steps: list[Step] = []
    drift: DriftCurve | None = None
    extra: dict[str, Any] = {}
    """What a scenario returned under keys that are neither fields nor declared metrics."""

    draws: dict[str, list[float]] = {}
    """`ctr` and the ranking metric in each bootstrap draw. Runs of one dataset, scenario and settings draw
    the same users, so the difference of two runs' draws is a paired bootstrap."""
    effective_users: int | None = None
    """The effective sample size of the draws, which limits what a paired test can show."""
    series: Series = field(default_factory=Series)
    faults: list[Fault] = []
    output: str = ""

    @property
    def ranking_metric(self) -> Metric:
        return load_scenarios()[self.scenario].ranking_metric

    @property
    def score(self) -> float | None:
        """The value of `ranking_metric`, or `None` if the run does not rank."""
        return None if self.unranked_reason else self.ranking_metric.get_value(self)

    def format_metric(self, metric: Metric) -> str:
        """The ranking metric is formatted as its scenario declares it, which gives a capacity its unit."""
        if metric.key == self.ranking_metric.key:
            return self.ranking_metric.format(metric.get_value(self), self.capacity_at_least)
        return metric.format(metric.get_value(self))


def _iter_metric_fields() -> Iterator[tuple[str, Any, None]]:
    for key, metric in METRICS.items():
        if "." not in key:
            yield key, int | float | None, None
        if metric.has_interval:
            yield f"{key}_ci95", tuple[float, float] | None, None


if TYPE_CHECKING:

    class Result(BaseResult):
        def __init__(self, **fields: Any) -> None: ...
        def __getattr__(self, metric_key: str) -> Any: ...

else:
    # Each declared metric and its interval is a field, so it is an attribute and a top-level key in JSON.
    Result = defstruct("Result", _iter_metric_fields(), bases=(BaseResult,), kw_only=True, module=__name__)
