"""Samples a hosted agent's resource use during a segment, and notices when its process has ended."""

import time
from math import inf
from typing import Any

from runner.hardware import Usage
from runner.hosts.base import Host
from runner.records import Termination

SAMPLE_INTERVAL_S = 0.1
MAX_SAMPLE_AGE_S = 0.06
TERMINATIONS = {
    "died": Termination("died", "The agent's process ended."),
    "out_of_memory": Termination("out_of_memory", "The agent passed its memory cap, and was killed."),
}


class AgentMonitor:
    def __init__(self, host: Host[Any]) -> None:
        self.host = host
        self.samples: list[tuple[float, Usage]] = []
        self.next_sample_s = 0.0
        self._take_sample(0.0)

    def sample_if_due(self, now_s: float) -> bool:
        if is_due := now_s >= self.next_sample_s:
            self.next_sample_s = now_s + SAMPLE_INTERVAL_S
            self._take_sample(now_s)
        return is_due

    def finish(self) -> list[tuple[float, Usage]]:
        """Return the samples, after one more that is newer than the segment's last reply."""
        time.sleep(MAX_SAMPLE_AGE_S)
        self._take_sample(inf)
        return self.samples

    def get_termination(self) -> Termination | None:
        ending = self.host.get_exit_reason()
        return TERMINATIONS[ending] if ending else None

    def _take_sample(self, now_s: float) -> None:
        if usage := self.host.get_usage():
            self.samples.append((now_s, usage))
