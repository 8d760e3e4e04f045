"""The runner's peak memory in the `quality` scenario on a long synthetic log, against nginx."""

from collections.abc import Iterator

from benchmarks.commands import run_replay
from benchmarks.figure import QUICK, Figure
from benchmarks.peers import start_nginx
from runner.logs import generate


def main() -> Iterator[Figure]:
    log = generate(1_000 if QUICK else 3_000_000)
    with start_nginx(log) as url:
        peak_mb = run_replay(log.path, url).peak_mb
    label = f"The runner's peak on {log.info.views:,} synthetic views"
    yield Figure(label, peak_mb, "MiB", "under 1 GB", peak_mb * 2**20 < 1e9)
