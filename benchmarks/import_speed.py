"""Import speed, relative to minimal baselines.

Plista: the 1,000 real lines, repeated with new times and users, against a plain Python loop of `split` and
`json.loads`. Click table: a synthetic log saved as CSV in random order, against a Polars script that only
reads, sorts and writes it. Both sides run in this process on a file in the page cache, and the best of three
counts.
"""

import gzip
import json
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.figure import QUICK, Figure, require_real_log
from runner.logs import generate, import_log
from runner.logs.schema import IS_VIEW

SAMPLE = "plista/2014-07-01.data.idomaar_1k.txt.gz"
DAY_MS, REQUESTS_A_DAY = 86_400_000, 7_500_000


def main() -> Iterator[Figure]:
    lines, rows = (5_000, 30_000) if QUICK else (500_000, 3_000_000)
    with TemporaryDirectory() as directory:
        log, output_path = Path(directory, "log"), Path(directory, "out.parquet")
        write_plista(log, lines)
        import_s, loop_s = (
            _measure_best_time(lambda: import_log(log, output_path)),
            _measure_best_time(lambda: _parse_with_json(log)),
        )
        yield Figure("Import of plista lines", lines / import_s, "lines/s")
        yield Figure(
            "Its speed, against a loop of `split` and `json.loads`",
            loop_s / import_s,
            "×",
            "at least 2",
            loop_s / import_s >= 2,
        )

        views = (
            generate(rows, output_path)
            .scan()
            .filter(IS_VIEW)
            .select(timestamp="time", user="user", item="article")
        )
        views.collect().sample(fraction=1, shuffle=True, seed=0).write_csv(log)
        import_s = _measure_best_time(lambda: import_log(log, output_path))
        script_s = _measure_best_time(lambda: pl.read_csv(log).sort("timestamp").write_parquet(output_path))
        yield Figure(f"Import of a click table of {rows:,} rows", import_s, "s")
        yield Figure(
            "Its time, against the Polars script",
            import_s / script_s,
            "×",
            "at most 3",
            import_s / script_s <= 3,
        )


def write_plista(path: Path, lines: int, *, as_requests: bool = False) -> None:
    """Write the sample repeatedly at the contest's rate, with new users in each repetition."""
    sample = [
        line.split("\t")
        for line in gzip.decompress(require_real_log(SAMPLE).read_bytes()).decode().splitlines()
    ]
    times = [int(cells[2]) for cells in sample]
    start, span, round_ms = min(times), max(times) - min(times), DAY_MS * len(sample) // REQUESTS_A_DAY
    templates = []
    for cells, timestamp in zip(sample, times, strict=True):
        line = "\t".join(["recommendation" if as_requests else cells[0], *cells[1:]]).replace("%", "%%")
        line = re.sub(
            r'("57": |"userID":)([1-9]\d*)', r"\1%(round)d\2", line.replace(str(timestamp), "%(time)d")
        )
        # A unique member prevents Parquet from dictionary-encoding the repeated contexts.
        line = re.sub(r'("(?:simple|clusters)": \{)', r'\1"99": %(time)d, ', line)
        templates.append((line + "\n", start + (timestamp - start) * round_ms // span))
    with path.open("w") as file:
        for index in range(lines):
            repetition, (template, timestamp) = index // len(sample), templates[index % len(sample)]
            file.write(template % {"round": repetition + 1, "time": timestamp + repetition * round_ms})


def _parse_with_json(log: Path) -> None:
    with log.open() as file:
        for line in file:
            json.loads(line.split("\t")[3])


def _measure_best_time(action: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return min(seconds)
