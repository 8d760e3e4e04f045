"""A segment is one continuous span of timed sending, reduced to what the metrics need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.hardware import Usage
from runner.records import MessageResults, MessageType, Outcome, Termination
from runner.scoring.ground_truth import GroundTruth
from runner.scoring.requests import ReplyScorer

SLOW_NOTIFICATION_S = 1.0
HISTOGRAM_BINS = 1000
SAMPLE_COLUMNS = ("time_s", *Usage._fields)

Floats = NDArray[np.float64]


@dataclass(eq=False)
class SegmentStats:
    requests: pl.DataFrame
    recommendation_counts: NDArray[np.int64]
    message_count: int
    slow_notification_count: int
    duration_s: float
    offered: Floats
    answered: Floats
    """`offered` and `answered` count messages in `HISTOGRAM_BINS` equal slices of the duration."""
    samples: Floats
    """Rows of `SAMPLE_COLUMNS`. There are none if the agent cannot be measured."""
    peak_connections: int = 0
    termination: Termination | None = None
    platform_error: str | None = None

    @classmethod
    def from_results(cls, results: MessageResults, truth: GroundTruth, deadline_s: float) -> Self:
        is_answered = results.outcomes == Outcome.OK
        duration_s = float(np.fmax.reduce(results.completed_s, initial=0.0))
        is_prompt = is_answered & (results.completed_s <= results.scheduled_s + SLOW_NOTIFICATION_S)

        def count_by_time(times: Floats) -> Floats:
            return np.histogram(times, HISTOGRAM_BINS, (0, duration_s or 1))[0].astype(float)

        offered, answered = (
            count_by_time(results.scheduled_s),
            count_by_time(results.completed_s[is_answered]),
        )
        samples = [(min(time_s, duration_s), *usage) for time_s, usage in results.samples]
        scorer = ReplyScorer(results, truth, deadline_s)
        return cls(
            requests=scorer.build_request_table(),
            recommendation_counts=scorer.recommendation_counts,
            message_count=len(results.types),
            slow_notification_count=int((~is_prompt & (results.types != MessageType.REQUEST)).sum()),
            duration_s=duration_s,
            offered=offered,
            answered=answered,
            samples=np.array(samples).reshape(-1, len(SAMPLE_COLUMNS)),
            peak_connections=results.peak_connections,
        )

    def get_totals(self) -> dict[str, float | None]:
        """Return its row in the table `segments`."""
        return {
            "messages": self.message_count,
            "offered": self.offered.sum(),
            "answered": self.answered.sum(),
            "answered_requests": (~self.requests["failed"]).sum(),
            "duration_s": self.duration_s,
            "cpu_s": self.samples[-1, 1] - self.samples[0, 1] if len(self.samples) else None,
        }

    def get_failure_reason(self, miss_budget: float) -> str | None:
        """Return why the segment's load was not held, or `None` if it was."""
        if self.platform_error:
            return self.platform_error
        if self.termination:
            return self.termination.reason
        if (miss_rate := cast(float, self.requests["missed"].mean() or 0)) > miss_budget:
            return f"{miss_rate:.1%} of the requests were late or failed."
        slow_rate = self.slow_notification_count / max(1, self.message_count - len(self.requests))
        if slow_rate > miss_budget:
            return f"{slow_rate:.1%} of the notifications failed or took over a second."
        return None


def concatenate_requests(segments: Sequence[SegmentStats]) -> pl.DataFrame:
    """Return the run's request table, on one clock that leaves out the pauses between segments."""
    starts = np.cumsum([0, *(segment.duration_s for segment in segments)]).tolist()
    return pl.concat(
        segment.requests.with_columns(pl.col("scheduled_s") + start)
        for segment, start in zip(segments, starts, strict=False)
    )
