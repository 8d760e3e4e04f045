"""Runs an agent as a local process tree, limited by cgroups where available. It provides no isolation."""

import sys
import threading
from pathlib import Path

from runner.hardware import Hardware, Limits
from runner.hosts import cores
from runner.hosts.backend import Backend, SupervisorClient, find_free_port
from runner.hosts.supervisor import LaunchSpec
from runner.hosts.supervisor.cgroup import probe_cpu_controller

_cpu_probe_succeeded = threading.Event()


class LocalProcessBackend(Backend):
    name = "sandbox"
    use_cgroups = True
    """If false, the backend behaves as it does for a user who may not create cgroups."""

    @classmethod
    def get_unsupported_reason(cls, hardware: Hardware) -> str | None:
        if hardware.packages:
            return f"packages={' '.join(hardware.packages)} needs a VM: omit it, or use backend=vagrant."
        return super().get_unsupported_reason(hardware)

    @classmethod
    def can_provide(cls, hardware: Hardware) -> bool:
        return super().can_provide(hardware) and (hardware.cpu_share == 1 or _can_share_cpu())

    def launch(self) -> SupervisorClient:
        port = find_free_port()
        spec = LaunchSpec(
            argv=self.agent.get_argv(sys.executable, port),
            directory=str(self.agent.get_directory() or Path.cwd()),
            port=port,
            cores=self.cores,
            cpu_share=self.hardware.cpu_share,
            memory_mb=self.hardware.memory_mb,
            use_cgroups=self.use_cgroups,
        )
        # As a top-level package, as in a VM, the supervisor starts without importing the runner.
        return SupervisorClient(
            [sys.executable, "-m", "supervisor"], spec, directory=str(Path(__file__).parent)
        )

    def limits(self) -> Limits:
        controllers = self.get_controllers()
        share, share_means = self.get_cpu_share()
        pinning = "a cgroup" if "cpuset" in controllers else "affinity"
        means = [f"Cores pinned by {pinning}, {self.sharing}", *share_means]
        if self.hardware.memory_mb:
            means.append(f"memory capped by a {'cgroup' if 'memory' in controllers else 'watchdog'}")
        return Limits(
            backend=self.name,
            cores=len(self.cores),
            cpu_share=share,
            memory_mb=self.hardware.memory_mb,
            means="; ".join(means) + ".",
        )


def _can_share_cpu() -> bool:
    """Only a success is cached, because a failure may be transient."""
    if not _cpu_probe_succeeded.is_set() and probe_cpu_controller(cores.get_available_cores()):
        _cpu_probe_succeeded.set()
    return _cpu_probe_succeeded.is_set()
