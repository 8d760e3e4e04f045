"""Builders of finished runs with given scores, and parsers of the responses that show them."""

import json
import re
from zlib import crc32

import numpy as np
from django.utils import timezone

from portal.agents.kinds import parse_definition
from portal.agents.models import Agent
from portal.runs.models import Run
from portal.teams.models import Token
from portal.worker.attempts import lease_run
from portal.worker.process import WorkerProcess
from runner import bootstrap
from runner.job import JobFinished
from runner.result import Result
from runner.result_types import DatasetRef, Latency, Series


def make_result(name, ctr, **fields):
    """The interval is about ±0.006 and mostly shared, so a paired test detects 0.001 but not 0.0001."""
    shared = np.random.default_rng(0).normal(0, 0.003, bootstrap.DRAWS)
    draws = (
        ctr + shared + np.random.default_rng(crc32(name.encode())).normal(0, 0.0002, bootstrap.DRAWS)
    ).tolist()
    defaults = {
        "agent": name,
        "dataset": DatasetRef("log", "digest", synthetic=True),
        "scenario": "quality",
        "settings": {"deadline_ms": 100},
        "version": "0",
        "ctr": ctr,
        "ctr_any_time": ctr,
        "ctr_ci95": bootstrap.compute_interval(draws),
        "draws": {"ctr": draws},
        "scored_requests": 1000,
        "effective_users": 300,
        "deadline_miss_rate": 0,
        "latency_ms": Latency(1, 2, 3, 4),
        "cpu_ms_per_1k_messages": 100,
        "rss_peak_mb": 50,
        "series": Series(
            time_s=[1, 2],
            ctr=[ctr, ctr],
            latency_p50_ms=[1, 1],
            latency_p99_ms=[3, 3],
            deadline_miss_rate=[0, 0],
            offered_per_second=[10, 10],
            answered_per_second=[10, 10],
            cpu_percent=[50, 60],
            rss_mb=[40, 50],
        ),
    }
    return Result(**defaults | fields)


def make_agent(name, team=None, url="", algorithm="random", **fields):
    """Get or create an agent, with no connection check."""
    definition = parse_definition({"url": url} if url else {"config": {"algorithm": algorithm}})
    return Agent.objects.get_or_create(team=team, name=name, defaults=definition | fields)[0]


def make_submission(campaign, name, team=None, url="", algorithm="random"):
    agent = make_agent(name, team, url, algorithm, verified_at=timezone.now() if url else None)
    entry = team and campaign.entries.get_or_create(team=team, defaults={"state": "admitted"})[0]
    return campaign.submissions.create(agent=agent, team=team, entry=entry, **agent.get_definition())


def make_run(campaign, name, ctr=0.05, *, team=None, url="", track=None, round=0, like=None, **fields):
    """Create a finished run of a new submission, or of the submission of the run `like`."""
    submission = like.submission if like else make_submission(campaign, name, team, url)
    track = track or campaign.tracks.first()
    key = {"submission": submission, "track": track, "split": campaign.splits.get(number=round)}
    run = Run.objects.create(
        **key, repeat=Run.objects.filter(**key).count() + 1, server=submission.get_server()
    )
    return store_result(run, make_result(name, ctr, scenario=track.scenario, **fields))


def store_result(run, result):
    """Lease the queued run and store `result`, as a worker does after a replay."""
    is_stored, _ = WorkerProcess().store_outcome(lease_run(run.pk, "worker"), JobFinished(result))
    assert is_stored
    return Run.objects.get(pk=run.pk)


def finish_runs(runs, score=0.01):
    for run in runs.all():
        fields = {"scenario": run.track.scenario, "ctr": score, run.track.ranks_by: score}
        store_result(run, make_result(run.submission.agent.name, **fields))


def publish_rounds(campaign, *numbers):
    campaign.splits.filter(number__in=numbers).update(started_at=timezone.now(), published_at=timezone.now())


def get_board(client, campaign, **query):
    return client.get(f"/api/v1/campaigns/{campaign.slug}/leaderboard", query).json()["items"]


def make_auth_headers(user, team):
    secret = Token(membership=team.memberships.get(user=user), name="CI").store_secret()
    return {"Authorization": f"Bearer {secret}"}


def get_text(response):
    """Return the page's visible text, with normalized whitespace."""
    return " ".join(re.sub(r"<script.*?</script>|<[^>]*>", "", response.text, flags=re.S).split())


def get_charts(response):
    """Return the page's charts by title."""
    matches = re.findall(r'<script type="application/json">(.*?)</script>', response.text)
    return {chart["title"]: chart for chart in map(json.loads, matches)}
