"""One run in progress: takes messages from the stream, passes them to a driver, and scores the replies."""

from itertools import chain

from runner.drivers.base import Driver, Progress
from runner.records import MessageResults
from runner.scoring.ground_truth import GroundTruth
from runner.scoring.request_writer import RequestTableWriter
from runner.scoring.segment import Floats, SegmentStats
from runner.settings import Settings
from runner.stream.messages import StreamCursor, interleave


class ReplaySession:
    def __init__(
        self,
        driver: Driver,
        settings: Settings,
        truth: GroundTruth,
        progress: Progress,
        request_writer: RequestTableWriter | None = None,
    ) -> None:
        self.driver, self.settings, self.truth, self.stream = driver, settings, truth, truth.stream
        self.progress, self.request_writer = progress, request_writer
        self.cursors: list[StreamCursor] = []
        self.segments: list[SegmentStats] = []
        self.reported_segment: SegmentStats | None = None
        """If set, the result's metrics describe only this segment."""

    def warm_up(self, replica_count: int = 1) -> None:
        """Send the start of the log, unscored, for each replica that the agent has not received yet."""
        cursors = [StreamCursor(self.stream, replica) for replica in range(len(self.cursors), replica_count)]
        self.cursors += cursors
        blocks = chain.from_iterable(self.stream.iter_warmup(cursor.replica) for cursor in cursors)
        for _ in self.driver.run_closed_loop(blocks, len(cursors) * self.stream.warmup_rows, "Warming up"):
            if self.driver.is_stopped:
                break

    def run_closed_loop(self) -> None:
        """Send the rest of the log, one message at a time."""
        count = self.stream.messages_past_warmup
        for results in self.driver.run_closed_loop(self.cursors[0].take(count), count, "Replaying"):
            self._score_segment(results)

    def run_open_loop(self, scheduled_s: Floats, stage: str, replica_count: int = 1) -> SegmentStats:
        """Send the replicas' next messages at these times."""
        blocks = interleave(self.cursors[:replica_count], len(scheduled_s))
        results = self.driver.run_open_loop(blocks, scheduled_s, stage)
        # The results have their own copy, and scoring is when a long run's memory peaks.
        del scheduled_s
        return self._score_segment(results)

    def prepare_next_load(self) -> None:
        if self.driver.prepare_next_load():
            self.cursors.clear()

    def _score_segment(self, results: MessageResults) -> SegmentStats:
        self.progress("Scoring", 0)
        segment = SegmentStats.from_results(results, self.truth, self.settings.deadline_ms / 1000)
        segment.termination, segment.platform_error = self.driver.termination, self.driver.platform_error
        if self.request_writer:
            self.request_writer.add(results, segment.requests, self.truth)
        self.segments.append(segment)
        return segment
