"""Runs commands as subprocesses, and measures their wall time and peak memory."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.figure import MissingPrerequisite
from runner.hosts.supervisor.tree import read_peak_rss_bytes

NEWSARENA = [sys.executable, "-m", "newsarena"]


class CommandResult(NamedTuple):
    seconds: float
    peak_mb: float
    output: str

    @property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(self.output))


def find_program(name: str) -> str:
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        raise MissingPrerequisite(f"{name} is not installed")
    return path


def run_command(*argv: object, core: int | None = None) -> CommandResult:
    """Peak memory is read from `VmHWM`, because `ru_maxrss` would include the parent's size at fork."""
    pinned = [] if core is None else [find_program("taskset"), "-c", str(core)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak_bytes = time.perf_counter(), 0
        process = subprocess.Popen([*pinned, *map(str, argv)], stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(OSError):
                peak_bytes = read_peak_rss_bytes(process.pid) or peak_bytes
            time.sleep(min(0.05, max(0.002, (time.perf_counter() - start) / 100)))
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{argv} failed: {errors.read()}")
        return CommandResult(seconds, peak_bytes / 2**20, output.read())


def run_replay(
    log: Path, agent: str, scenario: str = "quality", core: int | None = None, **settings: object
) -> CommandResult:
    options = [f"--set={key}={value}" for key, value in settings.items()]
    return run_command(
        *NEWSARENA, "replay", log, "--agent", agent, "--scenario", scenario, "--json", *options, core=core
    )
