"""The base class of the open-loop scenarios."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from recommenders.parameters import about
from runner.errors import InputError
from runner.scenarios.base import TYPICAL_CLOSED_LOOP_RATE, ResultFields, Scenario
from runner.scoring.metrics import RATE, Metric
from runner.scoring.segment import SegmentStats

MAX_RATE = 1_000_000
MAX_MESSAGES = 20_000_000
MAX_SLOTS = 120_000_000
HELD_RATE = Metric("held_rate", "Load held", RATE, "The most messages a second that were offered and held.")


class Load(Scenario, frozen=True, kw_only=True):
    under_load = True
    metrics: ClassVar[tuple[Metric, ...]] = (HELD_RATE,)

    connections: Annotated[int, about("The most connections open at once.", 1, 16_384)] = 1024
    miss_budget: Annotated[float, about("The share of late requests at which a load is held.", 0, 1)] = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        rate, seconds = self.get_peak_load()
        if rate > MAX_RATE:
            raise InputError(
                f"These settings reach {rate:,.0f} messages a second: the limit is {MAX_RATE:,}."
            )
        if rate * seconds > self.max_messages:
            raise InputError(
                f"These settings ask for up to {rate * seconds:,.0f} messages at once, and the limit is "
                f"{self.max_messages:,}: lower the rate or the duration."
            )
        if seconds >= self.max_run_s:
            raise InputError(f"{seconds:g} s of load do not fit in max_run_s={self.max_run_s:g}: raise it.")

    def get_peak_load(self) -> tuple[float, float]:
        """Return the highest rate that may be sent, and the longest segment in seconds."""
        raise NotImplementedError

    def report_held(self, segment: SegmentStats, rate: float) -> ResultFields:
        is_held = segment.get_failure_reason(self.miss_budget) is None
        return {"held": is_held, HELD_RATE.key: rate if is_held else None}

    def estimate_duration_s(self, view_count: int) -> float:
        return self.count_sent_views(view_count)[1] / TYPICAL_CLOSED_LOOP_RATE + self.get_peak_load()[1]

    @property
    def max_messages(self) -> int:
        return min(MAX_MESSAGES, MAX_SLOTS // self.limit)

    @property
    def max_connections(self) -> int:
        return self.connections


def make_constant_schedule(rate: float, seconds: float) -> NDArray[np.float64]:
    """Return when each message is due."""
    return np.arange(max(1, round(rate * seconds)), dtype=np.float64) / rate
