"""Wall time of the commands, on a synthetic log and on one ten times as long.

Each command is timed whole, from outside. `--help` is the best of five, beside a Python that does nothing.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import newsarena
from benchmarks.commands import NEWSARENA, run_command, run_replay
from benchmarks.figure import QUICK, Figure

SMALL = 100 if QUICK else 20_000


def main() -> Iterator[Figure]:
    yield Figure(
        "`python -c pass`", min(run_command(sys.executable, "-c", "pass").seconds for _ in range(5)), "s"
    )
    seconds = min(run_command(*NEWSARENA, "--help").seconds for _ in range(5))
    yield Figure("`newsarena --help`", seconds, "s", "0.3 s", seconds <= 0.3)
    with tempfile.TemporaryDirectory() as directory:
        small, large = (_create_timers(Path(directory), views) for views in (SMALL, 10 * SMALL))
        for (label, time_small), time_large in zip(small.items(), large.values(), strict=True):
            small_s = time_small()
            yield Figure(f"{label}, {SMALL:,} views", small_s, "s")
            growth = time_large() / small_s
            yield Figure("… on ten times as many", growth, "× as long", "at most 12", growth <= 12)


def _create_timers(directory: Path, views: int) -> dict[str, Callable[[], float]]:
    log, table = directory / f"{views}.parquet", directory / f"{views}.csv"

    def time_import() -> float:
        newsarena.Dataset(log).scan().filter(kind=0).select("time", "user", "article").sink_csv(table)
        return run_command(*NEWSARENA, "import", table, "--out", directory / "imported.parquet").seconds

    def time_python_api() -> float:
        start = time.perf_counter()
        newsarena.replay(log, "most_popular")
        return time.perf_counter() - start

    return {
        "`generate`": lambda: (
            run_command(*NEWSARENA, "generate", "--views", views, "--seed", 7, "--out", log).seconds
        ),
        "`import` of a CSV": time_import,
        "`replay` at `most_popular`": lambda: run_replay(log, "most_popular").seconds,
        "The same from Python": time_python_api,
        "`replay --scenario drift`": lambda: run_replay(log, "knn_streams", "drift", order="drastic").seconds,
    }
