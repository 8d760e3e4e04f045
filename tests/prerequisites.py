"""External prerequisites of tests. A test is skipped if its prerequisite is missing."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import pytest


def require_program(*names: str, also_in: Iterable[str | Path] = ()) -> str:
    """Return the path of the first installed program in `names`."""
    path = os.pathsep.join([*map(str, also_in), os.environ["PATH"], "/usr/sbin"])
    for name in names:
        if executable := shutil.which(name, path=path):
            return executable
    pytest.skip(f"{names[0]} is not installed")


def require_real_log(name: str) -> Path:
    directory = os.environ.get("NEWSARENA_REAL_LOGS")
    if not directory or not Path(directory, name).exists():
        pytest.skip(f"{name} is not under NEWSARENA_REAL_LOGS")
    return Path(directory, name).resolve()
