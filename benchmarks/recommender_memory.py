"""Memory growth and longest pause of each built-in recommender.

Each takes globo/one-day.csv ten times over, with new user and article ids and increasing timestamps. The
process has the server's imports, but is handed the messages directly, as HTTP would take over an hour.
Even so, this takes about a quarter of an hour.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import QUICK, Figure, require_real_log
from benchmarks.recommender_cost import ALGORITHMS

LOOPS = 10


def main() -> Iterator[Figure]:
    log, views = require_real_log("globo/one-day.csv"), 500 if QUICK else 10**6
    for name in ALGORITHMS:
        command = [sys.executable, Path(__file__).with_name("_long_stream.py"), name, log, views, LOOPS]
        # A direct child's `ru_maxrss` would start at this process's size, so a shell forks it.
        argv = ["sh", "-c", '"$@"; exit', "sh", *map(str, command)]
        lines = subprocess.check_output(argv, text=True).splitlines()
        (day_mb, _), (end_mb, pause_ms) = (map(float, line.split()) for line in (lines[0], lines[-1]))
        growth = 100 * (end_mb / day_mb - 1)
        yield Figure(f"{name}, peak resident after a day", day_mb, "MiB", "< 100", day_mb < 100)
        yield Figure(f"{name}, growth over ten days", growth, "%", "< 20", growth < 20)
        yield Figure(f"{name}, longest message", pause_ms, "ms of CPU", "< 100", pause_ms < 100)
