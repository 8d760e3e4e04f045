import ctypes
import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import msgspec
import psutil

from . import LaunchSpec, ProcessStatus
from .cgroup import Cgroup
from .tree import PROCESS_ERRORS, ProcessTree

MAX_OUTPUT_BYTES = 8192
PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class ProcessSupervisor:
    def __init__(self, spec: LaunchSpec, cgroup: Cgroup) -> None:
        self.spec, self.cgroup, self.tree = spec, cgroup, ProcessTree()
        self.status = ProcessStatus(controllers=list(cgroup.directories))
        self.output_tail = b""
        self.has_failed = False
        self.output_reader, self.output_writer = os.pipe()
        os.set_blocking(self.output_reader, False)
        self.liveness_reader, _liveness_writer = os.pipe()
        # Orphans are reparented to this process, so that no daemon leaves the tree.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
        self.agent = subprocess.Popen(
            spec.argv,
            cwd=spec.directory,
            stdin=subprocess.DEVNULL,
            stdout=self.output_writer,
            stderr=self.output_writer,
            pass_fds=[self.liveness_reader],
            start_new_session=True,
            preexec_fn=self.apply_limits,
        )

    def apply_limits(self) -> None:
        self.cgroup.join()
        os.sched_setaffinity(0, self.spec.cores)
        # If the supervisor is killed, its end of this pipe closes, and the kernel kills the group.
        fcntl.fcntl(self.liveness_reader, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(self.liveness_reader, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(self.liveness_reader, fcntl.F_SETFL, os.O_ASYNC)

    def monitor_agent(self) -> None:
        while not self.status.exit_reason:
            deadline = time.monotonic() + self.spec.interval_s
            while (remaining_s := deadline - time.monotonic()) > 0:
                ready, _, _ = select.select([sys.stdin, self.output_reader], [], [], remaining_s)
                if sys.stdin in ready:
                    return
                if ready:
                    self.read_output()
                    time.sleep(0.005)  # Batching the output leaves the sender more CPU time.
            self.update_status()
            self.status.address = self.status.address or find_listening_address(self.spec.port)
            if self.status.exit_reason:
                self.kill_tree()
                self.read_output()
            sys.stdout.buffer.write(msgspec.json.encode(self.status) + b"\n")
            sys.stdout.flush()
            self.status.output = None

    def read_output(self) -> None:
        with suppress(BlockingIOError):
            self.output_tail = (self.output_tail + os.read(self.output_reader, 2**20))[-MAX_OUTPUT_BYTES:]
            self.status.output = self.output_tail.decode(errors="replace")

    def update_status(self) -> None:
        status = self.status
        is_alive = self.reap_children()
        self.tree.refresh()
        status.cpu_s = max(status.cpu_s, self.cgroup.get_cpu_s() or self.tree.get_cpu_s())
        status.rss_mb, peak_mb = self.tree.get_memory_mb()
        status.peak_mb = max(status.peak_mb, peak_mb, self.cgroup.get_new_peak_mb())
        if self.cgroup.has_oom_kill() or self.is_over_memory_limit(peak_mb):
            status.exit_reason = "out_of_memory"
        elif self.has_failed or not is_alive:
            status.exit_reason = "died"

    def is_over_memory_limit(self, peak_mb: float) -> bool:
        """The watchdog also runs with a cgroup, which omits libraries that other processes loaded first."""
        limit = self.spec.memory_mb
        return limit is not None and peak_mb > limit and peak_mb - self.tree.get_double_counted_mb() > limit

    def reap_children(self) -> bool:
        """Reap exited children, and return whether any remain: a command may exit and leave a daemon."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self.has_failed |= child[0] == self.agent.pid and child[1] != 0
        except ChildProcessError:
            return False
        return True

    def kill_tree(self) -> None:
        with suppress(OSError):
            os.killpg(self.agent.pid, signal.SIGKILL)
        while self.reap_children():
            for process in psutil.Process().children(recursive=True):
                with suppress(*PROCESS_ERRORS):
                    process.kill()
            time.sleep(0.005)


def find_listening_address(port: int) -> str | None:
    for address in ("127.0.0.1", "::1"):
        with suppress(OSError), socket.create_connection((address, port), timeout=0.1):
            return address
    return None


def main() -> None:
    spec = msgspec.json.decode(sys.stdin.buffer.readline(), type=LaunchSpec)
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, lambda *_: sys.exit())
    cgroup = Cgroup(spec.cores, spec.cpu_share, spec.memory_mb)
    supervisor = None
    try:
        if spec.use_cgroups:
            cgroup.create()
        supervisor = ProcessSupervisor(spec, cgroup)
        supervisor.monitor_agent()
    finally:
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, signal.SIG_IGN)
        if supervisor:
            supervisor.kill_tree()
        cgroup.remove()


if __name__ == "__main__":
    main()
