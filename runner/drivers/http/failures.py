"""Records the first faults of a run, and decides when consecutive failures abort it."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from runner.drivers.http.encode import format_message
from runner.records import Outcome, Termination
from runner.result_types import Fault

MIN_FAILURE_DURATION_S = 2.0
MAX_REFUSALS = 50
MAX_FAULTS_PER_KIND = 2
EXCERPT_BYTES = 2000

Subject = Literal["request", "notification", "message"]


@dataclass
class FailureStreak:
    since: float
    failures: int = 0
    refusals: int = 0
    outcome: Outcome = Outcome.UNSENT
    cause: str = ""

    def make_termination(self, what: str) -> Termination:
        return Termination("too_slow" if self.outcome == Outcome.TIMEOUT else "died", f"{what}: {self.cause}")


class FailureTracker:
    def __init__(self, timeout_s: float) -> None:
        self.max_failure_s = max(timeout_s, MIN_FAILURE_DURATION_S)
        self.faults: list[Fault] = []
        self.streaks: dict[Subject, FailureStreak] = {}
        """The consecutive failures of each subject."""
        self._examples: Counter[str] = Counter()

    def record_fault(self, kind: str, cause: str, message: bytes, reply: bytes) -> None:
        self._examples[kind] += 1
        if self._examples[kind] <= MAX_FAULTS_PER_KIND:
            excerpt = reply[:EXCERPT_BYTES].decode(errors="replace").replace("\0", "\ufffd")
            self.faults.append(Fault(cause, format_message(message)[:EXCERPT_BYTES], excerpt))

    def record_success(self, request: bool) -> None:
        self.streaks.pop("request" if request else "notification", None)
        self.streaks.pop("message", None)

    def record_failure(self, request: bool, outcome: Outcome, cause: str, now: float) -> None:
        if outcome == Outcome.BAD_STATUS and not request:
            # An error status for a notification still shows that the agent is alive.
            self.record_success(request)
            return
        subjects: list[Subject] = ["request" if request else "notification", "message"]
        for subject in subjects:
            streak = self.streaks.setdefault(subject, FailureStreak(since=now))
            streak.failures += 1
            streak.refusals += outcome == Outcome.REFUSED
            streak.outcome, streak.cause = outcome, cause

    def get_abort_reason(self, now: float, is_final: bool = False) -> Termination | None:
        for subject, streak in self.streaks.items():
            if streak.refusals >= (2 if is_final else MAX_REFUSALS):
                return streak.make_termination("The agent stopped taking connections")
            waited_s = now - streak.since
            if streak.failures > 1 and waited_s >= self.max_failure_s:
                return streak.make_termination(f"Every {subject} failed for {waited_s:.0f} s")
        return None
