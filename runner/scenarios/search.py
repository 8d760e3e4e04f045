"""The capacity search: raise the load until it is not held, then bisect."""

from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, Literal

import polars as pl

from recommenders.parameters import about
from runner.result_types import Step
from runner.scenarios.base import ResultFields
from runner.scenarios.load import HELD_RATE, MAX_MESSAGES, Load, make_constant_schedule
from runner.scenarios.session import ReplaySession
from runner.scoring.evaluation import compute_value, make_step
from runner.scoring.metrics import COUNT, Aggregate, Metric, Ratio
from runner.scoring.segment import SegmentStats

TOLERANCE = 0.1
TYPICAL_STEP_COUNT = 15

CAPACITY = Metric("capacity", "Capacity", COUNT, "The highest load that was offered and held.")
CONNECTIONS_HELD = Metric(
    "connections_held",
    "Connections held",
    COUNT,
    "The most in use at a load that was held.",
    Aggregate(pl.col("connections").sort_by("load").filter(pl.col("held").sort_by("load")).last(), "steps"),
    None,
)
_IS_POOR = (pl.col("filled_slots") < pl.col("limit")) | (pl.col("bad_slots") > 0)
_POOR_REPLY_RATE = Ratio(_IS_POOR, where=~pl.col("failed"))


def iter_loads(rising_loads: Iterable[int], steps: list[Step], min_load: int) -> Iterator[int]:
    """Yield the loads to try. The caller appends each one's step to `steps` before it takes the next."""
    low, high = 0, None
    for load in rising_loads:
        yield load
        if not steps[-1].held:
            high = load
            break
        low = load
    while high and high - low > max(1, TOLERANCE * low) and high > min_load:
        load = max((low + high) // 2, min_load)
        yield load
        low, high = (load, high) if steps[-1].held else (low, load)


class Search(Load, frozen=True, kw_only=True):
    metrics: ClassVar[tuple[Metric, ...]] = (CAPACITY, HELD_RATE, CONNECTIONS_HELD)
    unit: ClassVar[Literal["messages/s", "portals"]]
    min_load: ClassVar[int]

    step_s: Annotated[float, about("How long each load is tried.", 0.1, 3600)] = 5

    def iter_load_levels(self) -> Iterable[int]:
        raise NotImplementedError

    def get_rate_and_replicas(self, load: int) -> tuple[float, int]:
        raise NotImplementedError

    def estimate_duration_s(self, view_count: int) -> float:
        return TYPICAL_STEP_COUNT * super().estimate_duration_s(view_count)

    def run(self, session: ReplaySession) -> ResultFields:
        steps: list[Step] = []
        failed: list[SegmentStats] = []
        for load in iter_loads(self.iter_load_levels(), steps, self.min_load):
            rate, replica_count = self.get_rate_and_replicas(load)
            if steps:
                session.prepare_next_load()
            session.warm_up(replica_count)
            if session.driver.is_stopped:
                break
            schedule, stage = make_constant_schedule(rate, self.step_s), f"Trying {load:,} {self.unit}"
            segment = session.run_open_loop(schedule, stage, replica_count)
            steps.append(make_step(segment, session.truth, load, self.miss_budget))
            if steps[-1].held:
                session.reported_segment = segment
            else:
                failed.append(segment)
            if segment.platform_error:
                session.segments.remove(segment)
            if steps[-1].held and sum(other.message_count for other in session.segments) > MAX_MESSAGES:
                break
        else:
            session.driver.clear_failure_state()
        fields = {"steps": steps, "capacity_unit": self.unit}
        if session.reported_segment:
            capacity = max(int(step.load) for step in steps if step.held)
            return fields | self._report_capacity(capacity, session.reported_segment, failed)
        if failed and failed[-1].platform_error:
            return fields | {"valid": False, "invalid_reason": failed[-1].platform_error}
        return fields | {CAPACITY.key: 0 if failed else None}

    def _report_capacity(self, load: int, held: SegmentStats, failed: list[SegmentStats]) -> ResultFields:
        fields: ResultFields = {
            CAPACITY.key: load,
            HELD_RATE.key: self.get_rate_and_replicas(load)[0],
            # A load that the agent itself failed is an upper bound, whatever stopped the other steps.
            "capacity_at_least": all(segment.platform_error for segment in failed),
        }
        if (
            poor_rate := compute_value(_POOR_REPLY_RATE, {"requests": held.requests}) or 0
        ) > self.miss_budget:
            fields["unranked_reason"] = (
                f"At its capacity, {poor_rate:.1%} of the replies were short or had bad articles."
            )
        return fields
