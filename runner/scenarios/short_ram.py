from collections.abc import Iterable
from typing import Annotated

from recommenders.parameters import about
from runner.errors import InputError
from runner.scenarios.load import MAX_RATE
from runner.scenarios.search import CAPACITY, Search


class ShortRam(Search, frozen=True, kw_only=True):
    """A rate that rises in steps, under the profile's memory cap: how many messages a second are held?"""

    name = "short_ram"
    unit = "messages/s"
    ranking_metric = CAPACITY._replace(pattern=f"{CAPACITY.pattern} {unit}")
    min_load = 10

    start_rate: Annotated[int, about("Messages a second in the first step.", 10, MAX_RATE)] = 1000
    step_rate: Annotated[int, about("What each step adds.", 1, MAX_RATE)] = 1000
    max_rate: Annotated[int, about("The search goes no higher.", 10, MAX_RATE)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_rate and self.max_rate < self.start_rate:
            raise InputError(
                f"max_rate={self.max_rate} is below start_rate={self.start_rate}: lower that too."
            )

    def get_peak_load(self) -> tuple[float, float]:
        return self.max_rate or self.start_rate, self.step_s

    def iter_load_levels(self) -> Iterable[int]:
        top = self.max_rate or min(MAX_RATE, int(self.max_messages / self.step_s))
        yield from range(self.start_rate, top, self.step_rate)
        yield top

    def get_rate_and_replicas(self, load: int) -> tuple[float, int]:
        return load, 1
