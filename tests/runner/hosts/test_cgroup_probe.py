import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from runner.hosts import PROFILES, can_provide, cores, sandbox
from runner.hosts.supervisor import cgroup

# The barrier is standard input, so that all processes probe at the same time.
PROBE_SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
from runner.hosts.supervisor.cgroup import probe_cpu_controller
print("ready", flush=True)
sys.stdin.read()
with ThreadPoolExecutor(4) as executor:
    print(sum(executor.map(probe_cpu_controller, [[0]] * 200)))
"""


@pytest.fixture
def parent_directory():
    group = cgroup.Cgroup(cores.get_available_cores(), cpu_share=0.5, memory_mb=None)
    group.create()
    group.remove()
    if "cpu" not in group.directories:
        pytest.skip("No cgroup with a CPU quota can be created here")
    return group.directories["cpu"].parent


@pytest.fixture
def empty_probe_cache(monkeypatch):
    monkeypatch.setattr(sandbox, "_cpu_probe_succeeded", threading.Event())


def test_concurrent_probes_in_threads_and_processes_all_succeed(parent_directory):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", PROBE_SCRIPT], **pipes))
            for _ in range(3)
        ]
        assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
        for process in processes:
            process.stdin.close()
        assert [process.stdout.read() for process in processes] == ["200\n"] * 3
    for process in processes:
        assert not list(parent_directory.glob(f"newsarena-probe-{process.pid}-*"))


def test_threads_that_start_together_all_offer_tiny(parent_directory, empty_probe_cache):
    with ThreadPoolExecutor(4) as executor:
        for _ in range(100):
            sandbox._cpu_probe_succeeded.clear()
            assert all(list(executor.map(can_provide, [PROFILES["tiny"]] * 4)))


def test_a_failed_probe_is_not_cached(parent_directory, empty_probe_cache, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(cgroup, "ROOT", tmp_path)
        assert not can_provide(PROFILES["tiny"])
    assert can_provide(PROFILES["tiny"])


def test_a_probe_removes_only_the_groups_of_exited_processes(parent_directory):
    with subprocess.Popen(["true"]) as exited:
        pass
    stale_names = [f"newsarena-agent-{exited.pid}", f"newsarena-probe-{exited.pid}-0a"]
    live_names = [f"newsarena-agent-{os.getpid()}", f"newsarena-probe-{os.getpid()}-0a"]
    directories = [parent_directory / name for name in stale_names + live_names]
    try:
        for directory in directories:
            directory.mkdir()
        assert cgroup.probe_cpu_controller(cores.get_available_cores())
        assert [directory.name for directory in directories if directory.exists()] == live_names
    finally:
        for directory in directories:
            with suppress(FileNotFoundError):
                directory.rmdir()
