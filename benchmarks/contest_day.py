"""Imports and replays a log the size of one day of the NewsREEL contest, and one a tenth of that size.

The log is the 1,000 real plista lines as requests, repeated with new times and users. Each step is a whole
command, and the agent is nginx with a fixed reply. At full size this takes half an hour, and 30 GB of
disk.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import NEWSARENA, CommandResult, run_command, run_replay
from benchmarks.figure import QUICK, Figure
from benchmarks.import_speed import REQUESTS_A_DAY, write_plista
from benchmarks.peers import start_nginx
from runner.logs import Dataset

LIMIT_MIB = 2e9 / 2**20


def main() -> Iterator[Figure]:
    lines = 2_000 if QUICK else REQUESTS_A_DAY
    tenth, full = _import_and_replay(lines // 10), _import_and_replay(lines)
    for step, small, large in zip(("import", "replay"), tenth, full, strict=True):
        ratio = large.seconds / small.seconds
        yield Figure(f"`newsarena {step}` of {lines:,} requests", large.seconds, "s")
        yield Figure("Its peak memory", large.peak_mb, "MiB", "under 2 GB", large.peak_mb < LIMIT_MIB)
        yield Figure("Its time, against a tenth of the log", ratio, "×", "at most 12", ratio <= 12)


def _import_and_replay(lines: int) -> tuple[CommandResult, CommandResult]:
    with TemporaryDirectory() as directory:
        log, output_path = Path(directory, "log"), Path(directory, "dataset.parquet")
        write_plista(log, lines, as_requests=True)
        imported = run_command(*NEWSARENA, "import", log, "--out", output_path)
        log.unlink()
        with start_nginx(Dataset(output_path)) as url:
            replayed = run_replay(output_path, url, warmup=0)
    if replayed.report["requests"] != lines or replayed.report["ended"] != "complete":
        raise RuntimeError(f"The replay did not send all {lines:,} requests.")
    return imported, replayed
