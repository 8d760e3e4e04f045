"""The settings that every scenario has. The stream, the drivers and the scoring read them."""

import math
from fractions import Fraction
from typing import Annotated, Any, ClassVar

import msgspec
import polars as pl
from msgspec import Struct

from recommenders.parameters import Parameter, about, get_parameters, validate_values
from runner.errors import InputError

Limit = Annotated[int, about("Articles asked for in each request.", 1, 100)]
Warmup = Annotated[float, about("The share of views that teach the agent, unmeasured.", 0, 0.99)]
MaxViews = Annotated[int, about("Send only this many of the log's first views.", 1, 2**31 - 1)]


class Settings(Struct, frozen=True, kw_only=True):
    name: ClassVar[str]
    ignored_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that have no effect in this scenario. Any value but the default is refused."""

    limit: Limit = 6
    deadline_ms: Annotated[float, about("A reply after this earns no clicks.", 0.1, 60_000)] = 100
    window_s: Annotated[float, about("How long after a request a read counts as a click.", 0.001, 1e7)] = 300
    warmup: Warmup = 0.1
    request_share: Annotated[float, about("The share of a click log's views that get a request.", 0, 1)] = 1
    seed: Annotated[int, about("Fixes every random choice.", 0, 2**32 - 1)] = 0
    max_views: MaxViews | None = None
    max_run_s: Annotated[float, about("A run that takes longer ends as too slow.", 0.1, 604_800)] = 3600
    timeout_s: Annotated[float, about("After this a late reply is a failed one.", 0.01, 120)] = 5

    def __post_init__(self) -> None:
        # msgspec validates only when it decodes, not when Python code constructs a struct.
        validate_values(self.get_settings(), type(self))
        for parameter in get_parameters(type(self)):
            value = getattr(self, parameter.name)
            if parameter.name in self.ignored_settings and value != parameter.default:
                raise InputError(f"{parameter.name}={value:g} has no effect in {self.name}: leave it out.")
        if self.deadline_ms > self.timeout_s * 1000:
            raise InputError(
                f"deadline_ms={self.deadline_ms:g} exceeds timeout_s={self.timeout_s:g}: raise timeout_s too."
            )

    @classmethod
    def list_parameters(cls) -> list[Parameter]:
        return [parameter for parameter in get_parameters(cls) if parameter.name not in cls.ignored_settings]

    def get_settings(self) -> dict[str, Any]:
        values = msgspec.structs.asdict(self)
        return {name: value for name, value in values.items() if name not in self.ignored_settings}

    def select_events(self, log: pl.LazyFrame) -> pl.LazyFrame:
        """Return the table that is sent and scored: the dataset's own, unless a scenario rearranges it."""
        return log

    def count_sent_views(self, view_count: int) -> tuple[int, int]:
        """Return how many of a log's views are sent, and how many of those are the warm-up."""
        sent_count = min(view_count, self.max_views or view_count)
        # In floats, 0.29 × 100 is just under 29.
        return sent_count, math.floor(Fraction(str(self.warmup)) * sent_count)

    @property
    def window_ms(self) -> int | None:
        """`None` means that everything the user reads later counts as a click."""
        return None if "window_s" in self.ignored_settings else round(self.window_s * 1000)

    @property
    def max_connections(self) -> int:
        return 1

    @property
    def replica_count(self) -> int:
        """The most copies of the log that run in parallel."""
        return 1
