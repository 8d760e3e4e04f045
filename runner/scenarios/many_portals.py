from collections.abc import Iterable
from typing import Annotated

import polars as pl

from recommenders.parameters import about
from runner.scenarios.load import MAX_RATE
from runner.scenarios.search import CAPACITY, Search
from runner.scoring.metrics import MIB, Aggregate, Metric

_LOADS, _PEAKS = (pl.col(name).filter("held") for name in ("load", "rss_peak_mb"))
_SLOPE = (_PEAKS.sort_by(_LOADS).last() - _PEAKS.sort_by(_LOADS).first()) / (_LOADS.max() - _LOADS.min())
MEMORY_PER_PORTAL = Metric(
    "rss_per_portal_mb",
    "Memory per portal",
    MIB,
    "What each further portal added.",
    Aggregate(pl.when(_PEAKS.count() > 1).then(_SLOPE.clip(0)), "steps"),
    "lower",
)


class ManyPortals(Search, frozen=True, kw_only=True):
    """1, 2, 4, … copies of the log under separate publishers: how many portals does one agent serve?"""

    name = "many_portals"
    unit = "portals"
    ranking_metric = CAPACITY._replace(pattern=f"{CAPACITY.pattern} {unit}")
    metrics = (*Search.metrics, MEMORY_PER_PORTAL)
    min_load = 1

    rate: Annotated[float, about("Messages a second from each portal.", 1, MAX_RATE)] = 500
    max_portals: Annotated[int, about("The search goes no higher.", 1, 1024)] = 64

    def get_peak_load(self) -> tuple[float, float]:
        return self.rate * self.max_portals, self.step_s

    def iter_load_levels(self) -> Iterable[int]:
        return [*(2**power for power in range((self.max_portals - 1).bit_length())), self.max_portals]

    def get_rate_and_replicas(self, load: int) -> tuple[float, int]:
        return self.rate * load, load

    @property
    def replica_count(self) -> int:
        return self.max_portals
