"""The exit status of `python -m benchmarks`, on which CI depends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def run_import_benchmark(log_directory, ci):
    return subprocess.run(
        [sys.executable, "-m", "benchmarks", "--quick", "import_speed"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"CI": ci, "NEWSARENA_REAL_LOGS": str(log_directory)},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(("ci", "expected_status"), [("", 0), ("true", 1)])
def test_a_missing_log_fails_only_under_ci(tmp_path, ci, expected_status):
    process = run_import_benchmark(tmp_path, ci)
    assert process.returncode == expected_status
    assert "is not under NEWSARENA_REAL_LOGS" in process.stdout + process.stderr


def test_a_crash_fails_the_command(tmp_path):
    (tmp_path / "plista").mkdir()
    (tmp_path / "plista/2014-07-01.data.idomaar_1k.txt.gz").write_text("not gzip")
    process = run_import_benchmark(tmp_path, "true")
    assert process.returncode == 1
    assert "BadGzipFile" in process.stderr
