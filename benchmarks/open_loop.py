"""The `steady` scenario on one core, against nginx on the other.

`hey` and `wrk` send a message of median length, and are credited with their best of 32 and 128 connections.
Our figure is the highest rate, found by bisection to within 3%, at which one of three runs is valid and held
(under 1% misses), with every reply recorded and scored. What the bench adds to p99 is our p99 at a tenth of
that rate, less `wrk -c1`'s.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import run_replay
from benchmarks.figure import QUICK, Figure, require_real_log
from benchmarks.peers import SENDER_CORE, get_median_body, run_hey, run_wrk, start_nginx
from runner.logs import open_log

LOGS = {"click log": "globo/three-hours.csv" if QUICK else "globo/one-day.csv", "plista": "plista"}
SECONDS = 1 if QUICK else 3
CONNECTIONS = [64] if QUICK else [32, 128]
ATTEMPTS = 1 if QUICK else 3
LONG_RUN_MESSAGES = 500 if QUICK else 10_000_000


def main() -> Iterator[Figure]:
    for name, log in LOGS.items():
        dataset = open_log(require_real_log(log))
        body = get_median_body(dataset)
        with start_nginx(dataset) as url:
            hey_rate = max(run_hey(url, body, connections, SECONDS) for connections in CONNECTIONS)
            wrk_rate = max(run_wrk(url, body, connections, SECONDS).rate for connections in CONNECTIONS)
            max_rate = _find_max_rate(dataset.path, url, 2000 if QUICK else wrk_rate)
            name = f"{name} messages of {len(body):,} bytes"
            yield Figure(f"`hey`, {name}", hey_rate, "messages/s")
            yield Figure(f"`wrk`, {name}", wrk_rate, "messages/s")
            yield Figure(f"newsarena, {name}", max_rate, "messages/s")
            yield Figure("Ours, against `hey`", max_rate / hey_rate, "×", "2", max_rate >= 2 * hey_rate)
            if log != "plista":
                # On an overloaded machine `max_rate` can be 0, which is not a valid `rate` setting.
                yield from _measure_latency_and_memory(dataset.path, url, body, max(max_rate, 1000))


def _find_max_rate(log: Path, url: str, wrk_rate: float) -> float:
    low, high = 0.0, wrk_rate
    while high - low > (1000 if QUICK else max(100, 0.03 * high)):
        rate = (low + high) / 2
        low, high = (
            (rate, high) if any(_is_sustained(log, url, rate) for _ in range(ATTEMPTS)) else (low, rate)
        )
    return low


def _is_sustained(log: Path, url: str, rate: float) -> bool:
    report = run_replay(log, url, "steady", SENDER_CORE, rate=rate, duration_s=SECONDS, warmup=0).report
    return bool(report["valid"] and report["held"])


def _measure_latency_and_memory(log: Path, url: str, body: str, max_rate: float) -> Iterator[Figure]:
    low_load = run_replay(
        log, url, "steady", SENDER_CORE, rate=max_rate / 10, duration_s=2 * SECONDS, warmup=0
    ).report
    added_ms = low_load["latency_ms"]["p99"] - run_wrk(url, body, 1, SECONDS).p99_ms
    yield Figure(
        "What the bench adds to p99, at a tenth of its top rate", added_ms, "ms", "under 2 ms", added_ms < 2
    )
    rate = 0.7 * max_rate
    long_run = run_replay(
        log, url, "steady", SENDER_CORE, rate=rate, duration_s=LONG_RUN_MESSAGES / rate, warmup=0
    )
    label = f"The runner's peak in a run of {long_run.report['messages']:,} messages"
    yield Figure(
        label,
        long_run.peak_mb,
        "MiB",
        "under 1 GB",
        long_run.peak_mb * 2**20 < 1e9 and long_run.report["valid"],
    )
