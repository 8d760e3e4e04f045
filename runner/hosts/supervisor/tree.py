"""Tracks and samples all descendants of this process."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

from .cgroup import MIB

PROCESS_ERRORS = (psutil.Error, OSError)


class ProcessTree:
    def __init__(self) -> None:
        self.members: dict[int, psutil.Process] = {}
        """Parents precede their children."""
        self.seen_pids = set(psutil.pids())
        self.peaks: dict[int, int] = {}

    def refresh(self) -> None:
        """Update `members`. Only new PIDs are inspected, since a machine may have thousands."""
        pids = set(psutil.pids())
        self.members = {pid: process for pid, process in self.members.items() if pid in pids}
        for pid in pids - self.seen_pids:
            self._add_if_descendant(pid)
        self.seen_pids = pids

    def _add_if_descendant(self, pid: int) -> bool:
        if pid not in self.members and pid not in self.seen_pids and pid > 1:
            with suppress(*PROCESS_ERRORS):
                process = psutil.Process(pid)
                # The order matters: a parent that exits meanwhile has its child reparented to this process.
                if self._add_if_descendant(process.ppid()) or process.ppid() == os.getpid():
                    self.members[pid] = process
        return pid in self.members

    def get_cpu_s(self) -> float:
        """Return the tree's CPU time. An exited process is counted through the parent that reaped it."""
        own_times = os.times()
        total = own_times.children_user + own_times.children_system
        for process in self.members.values():
            with suppress(*PROCESS_ERRORS):
                total += sum(process.cpu_times()[:4])
        return total

    def get_memory_mb(self) -> tuple[float, float]:
        """Return the current resident memory, and the peak since the last call."""
        total_rss = total_peak = 0
        peaks = {}
        for pid, process in self.members.items():
            with suppress(*PROCESS_ERRORS):
                rss = process.memory_info().rss
                peaks[pid] = read_peak_rss_bytes(pid)
                total_rss += rss
                # Only peaks that rose are summed, because the others may be hours apart.
                total_peak += max(rss, peaks[pid]) if peaks[pid] > self.peaks.get(pid, 0) else rss
        self.peaks = peaks
        return total_rss / MIB, total_peak / MIB

    def get_double_counted_mb(self) -> float:
        """Return by how much the sum of resident sizes overstates shared memory. This is slow."""
        total = 0
        if len(self.members) > 1:
            for process in self.members.values():
                with suppress(*PROCESS_ERRORS):
                    memory = process.memory_full_info()
                    total += memory.rss - memory.pss
        return total / MIB


def read_peak_rss_bytes(pid: int) -> int:
    """Return the peak resident size of process `pid` since its last exec, or 0 for a zombie."""
    match = re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_bytes())
    return int(match[1]) * 1024 if match else 0
