from typing import Annotated

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recommenders.parameters import about
from runner.errors import InputError
from runner.scenarios.base import ResultFields
from runner.scenarios.load import MAX_RATE, Load
from runner.scenarios.session import ReplaySession
from runner.scoring.metrics import Metric

# Each phase begins at this share of the duration.
RISE, RUSH, FALL, QUIET = 0.15, 0.35, 0.6, 0.65
PLATEAU = 0.7
"""Between bursts, the rush stands this far from the base up to the peak."""
BURSTS = 4
SLICES = 1000
RECOVERY_SLICES = 100
RECOVERY = Metric(
    "recovery_s", "Time to recover", "{:,.1f} s", "From the peak's end to the last miss.", better="lower"
)


class RushHour(Load, frozen=True, kw_only=True):
    """A quiet base, a rise to a rush with bursts, and back: what does the agent miss, and does it recover?"""

    name = "rush_hour"
    metrics = (*Load.metrics, RECOVERY)

    base_rate: Annotated[float, about("Messages a second when it is quiet.", 1, MAX_RATE)] = 200
    peak_rate: Annotated[float, about("Messages a second in a burst.", 1, MAX_RATE)] = 5000
    duration_s: Annotated[float, about("From the first quiet to the end of the second.", 1, 86_400)] = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.peak_rate < self.base_rate:
            raise InputError(f"peak_rate={self.peak_rate:g} is below base_rate={self.base_rate:g}: lower it.")

    def get_peak_load(self) -> tuple[float, float]:
        return self.peak_rate, self.duration_s

    def make_schedule(self) -> NDArray[np.float64]:
        edges = np.linspace(0, 1, SLICES + 1)
        height = np.interp(edges[:-1], [RISE, RUSH, FALL, QUIET], [0, PLATEAU, PLATEAU, 0])
        # Each burst takes a third of its own part of the rush, so that no two run together.
        part = (FALL - RUSH) / BURSTS
        for start in RUSH + part * (np.arange(BURSTS) + np.random.default_rng(self.seed).random(BURSTS) / 2):
            height[(start <= edges[:-1]) & (edges[:-1] < start + part / 3)] = 1
        rates = self.base_rate + height * (self.peak_rate - self.base_rate)
        sent_by = np.append(0, np.cumsum(rates) * self.duration_s / SLICES)
        return np.interp(np.arange(sent_by[-1]), sent_by, edges * self.duration_s)

    def run(self, session: ReplaySession) -> ResultFields:
        session.warm_up()
        segment = session.run_open_loop(self.make_schedule(), "Rush hour")
        plateau = self.base_rate + PLATEAU * (self.peak_rate - self.base_rate)
        return self.report_held(segment, plateau) | {RECOVERY.key: self._compute_recovery_s(segment.requests)}

    def _compute_recovery_s(self, requests: pl.DataFrame) -> float | None:
        """Return the time from the rush's end until misses stay within the budget, or `None`."""
        width = self.duration_s / RECOVERY_SLICES
        slices = (
            requests.group_by(end=(pl.col("scheduled_s") // width + 1) * width)
            .agg(pl.col("missed").mean())
            .sort("end")
        )
        over = slices.filter(pl.col("missed") > self.miss_budget)["end"]
        if slices.is_empty() or (len(over) and over[-1] == slices["end"][-1]):
            return None
        return max(0.0, float(over[-1]) - FALL * self.duration_s) if len(over) else 0.0
