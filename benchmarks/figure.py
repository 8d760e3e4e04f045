"""The result type and shared prerequisites of benchmarks."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

QUICK = "--quick" in sys.argv
"""Use minimal sizes, which verify that a benchmark runs but give no meaningful figures."""


class Figure(NamedTuple):
    label: str
    value: float
    unit: str = ""
    target: str = ""
    met: bool | None = None


class MissingPrerequisite(Exception):
    """A program or log that a benchmark requires is not installed."""


def require_real_log(name: str) -> Path:
    directory = os.environ.get("NEWSARENA_REAL_LOGS")
    if not directory or not Path(directory, name).exists():
        raise MissingPrerequisite(f"{name} is not under NEWSARENA_REAL_LOGS")
    return Path(directory, name).resolve()
