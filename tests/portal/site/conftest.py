"""Data for every route, with a marker string in every private value."""

import pytest

from portal.agents.models import Agent
from portal.campaigns.models import HardwareProfile
from portal.runs.models import Run
from portal.services import queue
from portal.teams.models import Invitation, Token
from runner.result_types import Fault, Step
from tests.portal.factories import add_track, make_campaign
from tests.portal.results import make_run, make_submission, publish_rounds

HOSTILE = "<script>alert(1)</script>"
URL = "http://127.0.0.1:9/secret-path"


def make_marked_fields(marker, **more):
    """Return result fields with `marker` in each one that can quote a URL, a reply or the dataset."""
    steps = [Step(load=1, held=False, why_not=marker)]
    return {"agent": URL, "faults": [Fault(marker, marker, marker)], "output": marker, "steps": steps} | more


@pytest.fixture
def route_values(dataset, team, owner, member, other_team, server):
    """The values for the routes' placeholders. Round 1 is published, and round 2 is not."""
    team.name, other_team.name = HOSTILE, "=SUM(A1)"
    for renamed_team in (team, other_team):
        renamed_team.save()
    campaign = make_campaign(
        dataset, rounds=3, name=HOSTILE, description=HOSTILE, practice_download=True, daily_quota=99
    )
    track, load = campaign.tracks.get(), add_track(campaign, "steady", HOSTILE)
    remote = Agent.objects.create(
        team=team, name=HOSTILE, kind="url", url=URL, headers={"X-Key": "secret-header"}
    )
    config = {"algorithm": "most_popular", "window_s": 4321.5}
    hosted = Agent.objects.create(team=team, name="hosted", kind="built_in", config=config)

    practice = make_run(campaign, HOSTILE, team=team, **make_marked_fields("practice-log"))
    make_run(
        campaign,
        "x",
        like=practice,
        **make_marked_fields(
            "practice-log", ended="died", ended_reason="practice-log", unranked_reason="practice-log"
        ),
    )
    make_run(
        campaign,
        "hosted",
        like=make_run(campaign, "hosted", team=team, config=config),
        track=load,
        held_rate=9,
    )
    make_run(campaign, "=SUM(A1)", team=other_team)
    publish_rounds(campaign, 1)
    campaign.splits.filter(number=2).update(started_at=campaign.opens_at)
    for number, ctr in ((1, 0.04), (2, 0.07777)):
        make_run(campaign, "x", ctr, like=practice, round=number, **make_marked_fields("round-log"))
        make_run(campaign, "=SUM(A1)", ctr, team=other_team, round=number)
        make_run(
            campaign,
            "hosted",
            team=team,
            round=number,
            **make_marked_fields("round-log", unranked_reason="round-log"),
        )
    refused, queued = (
        queue.enqueue_runs(
            make_submission(campaign, "hosted", team), track, campaign.splits.get(number=number)
        )[0]
        for number in (1, 0)
    )
    Run.objects.filter(pk=refused.pk).update(state="failed", reason="round-log")

    voided = make_run(campaign, "voided", team=team)
    Run.objects.filter(pk=voided.pk).update(void_reason="void-reason")

    ownership = team.memberships.get(user=owner)
    Token(membership=ownership, name=HOSTILE).store_secret()
    return {
        "campaign": campaign.slug,
        "team": team.slug,
        "agent": hosted.pk,
        "remote": remote.pk,
        "checked": Agent.objects.create(team=team, name="checked", kind="url", url=server.url).pk,
        "run": queued.pk,
        "submission": practice.submission_id,
        "track": track.pk,
        "entry": campaign.entries.get(team=team).pk,
        "split": campaign.splits.get(number=2).pk,
        "dataset": dataset.pk,
        "hardware": HardwareProfile.objects.create(name=HOSTILE).pk,
        "member": team.memberships.get(user=member).pk,
        "token": ownership.tokens.get().pk,
        "invitation": Invitation(sender=ownership).store_secret(),
    }
