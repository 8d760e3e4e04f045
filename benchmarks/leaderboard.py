"""Whether a leaderboard slows down as its campaign grows.

Two campaigns in one SQLite database have 100 and 10,000 finished runs, each with the whole result of a real
replay. Every submission has a run on each of four tracks. The small campaign has 25 agents, which fill one
page, and the large one 250. The whole page is fetched through Django's test client, with no cache, the two in
turn, and the medians are compared. A harder case puts all of a campaign's runs on the track that is shown.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.figure import QUICK, Figure

SMALL, LARGE = 100, 200 if QUICK else 10_000
FETCHES = 1 if QUICK else 30


def main() -> Iterator[Figure]:
    # Django is set up once in a process, and other benchmarks set it up their own way.
    with TemporaryDirectory() as home, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        times = pool.submit(measure, home).result()
    for case, (small, large) in times.items():
        yield Figure(f"leaderboard page with {LARGE:,} runs {case}", large * 1000, "ms")
        yield Figure(f"… its time ÷ that with {SMALL} runs", large / small, "×", "≤ 2", large <= 2 * small)


def measure(home: str) -> dict[str, list[float]]:
    os.environ.update(NEWSARENA_HOME=home, DATABASE_URL="", REDIS_URL="", NEWSARENA_PUBLIC_URL="")
    import portal

    portal.setup()
    from django.core.management import call_command

    from portal.worker.results import get_result_fields
    from runner.logs import generate
    from runner.references import parse_agent
    from runner.run import run
    from runner.scenarios import create_scenario

    call_command("migrate", verbosity=0)
    log = generate(300 if QUICK else 2000, Path(home, "log.parquet"))
    fields = get_result_fields(
        run(log, create_scenario("quality", {"deadline_ms": 2000}), parse_agent("most_popular")), "ctr"
    )
    return {
        case: measure_fetch_times([create_campaign(runs, tracks, fields) for runs in (SMALL, LARGE)])
        for case, tracks in {"over four tracks": 4, "on one track": 1}.items()
    }


def create_campaign(runs: int, track_count: int, fields: dict[str, Any]) -> str:
    from portal.agents.models import Agent
    from portal.campaigns.models import Campaign, Submission
    from portal.datasets.models import Dataset
    from portal.runs.models import Run
    from portal.teams.models import Team

    dataset = Dataset.objects.create(name="Synthetic log")
    campaign = Campaign.objects.create(name=f"{runs} on {track_count}", dataset=dataset)
    split = campaign.splits.create(number=0, dataset=dataset)
    tracks = [
        campaign.tracks.create(name=f"Track {index}", scenario="quality") for index in range(track_count)
    ]
    teams = [Team.objects.create(name=f"{campaign}: {index}") for index in range(max(25, runs // 40))]
    participants = [
        {
            "team": team,
            "agent": Agent.objects.create(team=team, name="Agent", kind="built_in"),
            "entry": campaign.entries.create(team=team, state="admitted"),
        }
        for team in teams
    ]
    submissions = Submission.objects.bulk_create(
        Submission(campaign=campaign, kind="built_in", **participants[index % len(participants)])
        for index in range(runs // track_count)
    )
    Run.objects.bulk_create(
        (
            Run(
                submission=submission,
                track=track,
                split=split,
                state="finished",
                **fields | {"score": 1 / submission.pk},
            )
            for submission in submissions
            for track in tracks
        ),
        batch_size=20,
    )
    return f"/campaigns/{campaign.slug}/leaderboard/"


def measure_fetch_times(urls: list[str]) -> list[float]:
    from django.test import Client

    client, times = Client(SERVER_NAME="localhost"), [list[float]() for _ in urls]
    for _ in range(FETCHES):
        for url, durations in zip(urls, times, strict=True):
            start = time.perf_counter()
            page = client.get(url)
            durations.append(time.perf_counter() - start)
            assert page.content.count(b'name="agent"') == 25
    return [median(durations) for durations in times]
