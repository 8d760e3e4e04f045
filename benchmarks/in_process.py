"""Whole commands in process, against the same commands over HTTP in the same run.

`replay` runs `most_popular` on one day of Globo. `tune` runs 20 trials of `item_to_item` on three hours; its
HTTP baseline has `--hardware cores=1`, which runs one trial at a time at a hosted server.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import NEWSARENA, run_command
from benchmarks.figure import QUICK, Figure, require_real_log


def main() -> Iterator[Figure]:
    three_hours = require_real_log("globo/three-hours.csv")
    day = three_hours if QUICK else require_real_log("globo/one-day.csv")
    size = ["--set=max_views=200"] if QUICK else []
    replay = [*NEWSARENA, "replay", day, "--agent=most_popular", *size]
    yield from _compare("`replay`", [*replay, "--in-process"], replay, target=12)
    with TemporaryDirectory() as directory:
        options = [f"--trials={1 if QUICK else 20}", f"--out={Path(directory, 'tuned.toml')}", *size]
        tune = [*NEWSARENA, "tune", "item_to_item", three_hours, *options]
        yield from _compare("`tune`", tune, [*tune, "--hardware=cores=1"], target=10)


def _compare(label: str, in_process: list[object], over_http: list[object], target: int) -> Iterator[Figure]:
    seconds = run_command(*in_process).seconds
    ratio = run_command(*over_http).seconds / seconds
    yield Figure(f"{label} in process", seconds, "s")
    yield Figure(f"{label} in process, as fast as over HTTP", ratio, "×", str(target), ratio >= target)
