"""Control groups, v1 and v2. Groups are created only beneath this process's own."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

MIB = 2**20
ROOT = Path("/sys/fs/cgroup")
GROUP_NAME_PATTERN = re.compile(r"newsarena-(?:agent|probe)-(?P<pid>\d+)(?:-\w+)?")
LEAF_GROUP_NAME = "newsarena-bench"
PERIOD_US = 10_000
"""With the default period of 100 ms, a throttled agent would be paused for its whole deadline."""


class Cgroup:
    """A group with whichever of the requested controllers are available, possibly none."""

    def __init__(self, cores: list[int], cpu_share: float, memory_mb: int | None) -> None:
        self.name = f"newsarena-agent-{os.getpid()}"
        self.is_v2 = (ROOT / "cgroup.controllers").exists()
        self.settings = (_get_v2_settings if self.is_v2 else _get_v1_settings)(
            ",".join(map(str, cores)), round(PERIOD_US * cpu_share * len(cores)), memory_mb
        )
        if cpu_share == 1:
            del self.settings["cpu"]
        self.directories: dict[str, Path] = {}
        self.created_directories: set[Path] = set()
        self.peak_bytes = 0

    def create(self) -> None:
        for controller, settings in self.settings.items():
            with suppress(OSError):
                parent = _prepare_v2_parent(controller) if self.is_v2 else _get_own_group(controller)
                _remove_stale_groups(parent)
                directory = parent / self.name
                directory.mkdir(exist_ok=True)
                self.created_directories.add(directory)
                for name, value in settings.items():
                    # The swap files are missing if the kernel has no swap accounting.
                    if "sw" not in name or (directory / name).exists():
                        (directory / name).write_text(value or (parent / name).read_text())
                self.directories[controller] = directory

    def join(self) -> None:
        for directory in self.directories.values():
            (directory / "cgroup.procs").write_text(str(os.getpid()))

    def remove(self) -> None:
        for directory in self.created_directories:
            with suppress(OSError):
                directory.rmdir()

    def get_cpu_s(self) -> float | None:
        if self.is_v2 and self.directories:
            return _read_field(next(iter(self.directories.values())) / "cpu.stat", "usage_usec") / 1e6
        if directory := self.directories.get("cpuacct"):
            return int((directory / "cpuacct.usage").read_bytes()) / 1e9
        return None

    def get_new_peak_mb(self) -> float:
        """Return the group's peak minus the page cache if it rose, or 0. It includes exited children."""
        with suppress(KeyError, FileNotFoundError):  # v2 has `memory.peak` since Linux 5.19.
            directory = self.directories["memory"]
            name = "memory.peak" if self.is_v2 else "memory.max_usage_in_bytes"
            if (peak_bytes := int((directory / name).read_bytes())) > self.peak_bytes:
                self.peak_bytes = peak_bytes
                cache_bytes = _read_field(directory / "memory.stat", "file" if self.is_v2 else "cache")
                return (peak_bytes - cache_bytes) / MIB
        return 0.0

    def has_oom_kill(self) -> bool:
        directory = self.directories.get("memory")
        name = "memory.events" if self.is_v2 else "memory.oom_control"
        return directory is not None and _read_field(directory / name, "oom_kill") > 0


def probe_cpu_controller(cores: list[int]) -> bool:
    """Return whether a group with a CPU quota can be created now. Concurrent calls are independent."""
    probe = Cgroup(cores, cpu_share=0.5, memory_mb=None)
    # The PID marks the group as not stale, and the random suffix separates this process's threads.
    probe.name = f"newsarena-probe-{os.getpid()}-{os.urandom(8).hex()}"
    probe.settings = {"cpu": probe.settings["cpu"]}
    try:
        probe.create()
    finally:
        probe.remove()
    return "cpu" in probe.directories


def _get_v1_settings(cores: str, quota_us: int, memory_mb: int | None) -> dict[str, dict[str, str]]:
    """Return each controller's files and values. An empty value means the parent's value."""
    limit = f"{memory_mb}M" if memory_mb else "-1"
    return {
        "cpuacct": {},
        "cpuset": {"cpuset.mems": "", "cpuset.cpus": cores},
        "cpu": {"cpu.cfs_period_us": str(PERIOD_US), "cpu.cfs_quota_us": str(quota_us)},
        "memory": {
            "memory.limit_in_bytes": limit,
            "memory.memsw.limit_in_bytes": limit,
            "memory.swappiness": "0",
        },
    }


def _get_v2_settings(cores: str, quota_us: int, memory_mb: int | None) -> dict[str, dict[str, str]]:
    return {
        "cpuset": {"cpuset.cpus": cores},
        "cpu": {"cpu.max": f"{quota_us} {PERIOD_US}"},
        "memory": {"memory.max": f"{memory_mb}M" if memory_mb else "max", "memory.swap.max": "0"},
    }


def _get_own_group(controller: str) -> Path:
    """Return this process's group under a v1 `controller`, or under v2 if `controller` is empty."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return ROOT / controller / path.lstrip("/")
    raise FileNotFoundError(controller)


def _prepare_v2_parent(controller: str) -> Path:
    """Only a group without processes can enable a controller for its children, so move them to a leaf."""
    own_group = _get_own_group("")
    parent = own_group.parent if own_group.name == LEAF_GROUP_NAME else own_group
    os.getxattr(parent, "user.delegate")  # This fails unless systemd has delegated the group.
    (parent / LEAF_GROUP_NAME).mkdir(exist_ok=True)
    for pid in (parent / "cgroup.procs").read_text().split():
        with suppress(ProcessLookupError):  # The process may have exited since it was listed.
            (parent / LEAF_GROUP_NAME / "cgroup.procs").write_text(pid)
    (parent / "cgroup.subtree_control").write_text(f"+{controller}")
    return parent


def _remove_stale_groups(parent: Path) -> None:
    """Remove the empty agent and probe groups whose creating process no longer exists."""
    for directory in parent.iterdir():
        match = GROUP_NAME_PATTERN.fullmatch(directory.name)
        if match and not psutil.pid_exists(int(match["pid"])):
            with suppress(OSError):
                directory.rmdir()


def _read_field(file: Path, name: str) -> int:
    words = file.read_text().split()
    return int(words[words.index(name) + 1])
