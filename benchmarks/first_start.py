"""Time from `newsarena up` in an empty home to the first response, and to three ranked agents."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.figure import Figure
from tests.servers import Deployment, wait_until


def main() -> Iterator[Figure]:
    with TemporaryDirectory() as home, Deployment(Path(home)) as portal, httpx.Client(timeout=30) as client:
        start = time.perf_counter()
        portal.start_portal()
        leaderboard_url = f"{portal.url}/api/v1/campaigns/demo/leaderboard"
        client.get(leaderboard_url).raise_for_status()
        yield Figure("From a first `newsarena up` to its first answer", time.perf_counter() - start, "s")
        wait_until(lambda: client.get(leaderboard_url).json()["count"] >= 3, interval_s=0.5)
        seconds = time.perf_counter() - start
        yield Figure("… to three ranked agents", seconds, "s", "60 s", seconds <= 60)
