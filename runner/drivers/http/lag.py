"""Counts the messages that were sent late because of the sender, not the agent."""

from bisect import bisect_right
from collections.abc import Sequence

LATE_S = 0.010
BUDGET = 0.01
IDLE_TICK_S = 0.005
IDLE_CPU_SHARE = 0.8


class SendLagMonitor:
    """Waiting for a connection is the agent's latency, but only while the sender is idle.

    A sender that cannot keep up also runs out of connections, since it is slow to read their replies.
    """

    def __init__(self, scheduled_s: Sequence[float], cpu_s: float) -> None:
        self.scheduled_s = scheduled_s
        self.late = 0
        self.is_idle = True
        """Whether the sender had spare CPU time between the last two ticks."""
        self._counted = 0
        self._connection_wait_s = self._now = 0.0
        self._cpu_s = cpu_s

    def tick(self, now: float, cpu_s: float, first_unsent: int, starved: bool) -> None:
        """Update `late`. `starved` means that scheduled messages are waiting for a connection."""
        passed = now - self._now
        self.is_idle = passed < IDLE_TICK_S and cpu_s - self._cpu_s < IDLE_CPU_SHARE * passed
        self._now, self._cpu_s = now, cpu_s
        if not starved:
            self._connection_wait_s = 0.0
        elif self.is_idle:
            self._connection_wait_s = max(0.0, now - self.scheduled_s[first_unsent])
        first = max(first_unsent, self._counted)
        self._counted = bisect_right(self.scheduled_s, now - self._connection_wait_s - LATE_S, lo=first)
        self.late += self._counted - first

    @property
    def over_budget(self) -> bool:
        return self.late > BUDGET * len(self.scheduled_s)
