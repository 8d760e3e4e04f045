from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from portal.campaigns.models import Campaign
from portal.errors import ForbiddenError, LimitExceededError
from portal.services import agents
from portal.services.quota import count_remaining
from portal.services.submissions import submit_agent
from tests.portal.factories import add_track, make_campaign
from tests.portal.results import finish_runs


@pytest.fixture
def campaign(dataset):
    return make_campaign(dataset, daily_quota=2, time_zone="Asia/Tokyo")


@pytest.mark.django_db(transaction=True)
def test_parallel_submissions_do_not_exceed_the_quota(campaign, agent, owner):
    barrier = Barrier(8)

    def try_submit(_):
        try:
            barrier.wait()
            return bool(submit_agent(campaign, agent, owner))
        except LimitExceededError:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(try_submit, range(8))) == campaign.submissions.count() == 2


def test_members_share_their_teams_quota(campaign, agent, owner, member):
    submit_agent(campaign, agent, owner)
    submit_agent(campaign, agent, member)
    with pytest.raises(LimitExceededError, match=r"after midnight \(Asia/Tokyo\)"):
        submit_agent(campaign, agent, member)


def test_withdrawing_a_submission_or_removing_its_agent_refunds_nothing(login_as, campaign, agent, owner):
    submission = submit_agent(campaign, agent, owner)
    login_as(owner).post(reverse("campaigns:withdraw", args=[submission.pk]))
    agents.remove_agent(agent)
    assert submission.runs.get().state == "cancelled"
    assert count_remaining(submission.entry) == 1


@pytest.mark.parametrize(("infrastructure_failed", "expected_remaining"), [(True, 2), (False, 1)])
def test_only_an_infrastructure_failure_costs_no_quota(
    campaign, agent, owner, infrastructure_failed, expected_remaining
):
    submission = submit_agent(campaign, agent, owner)
    submission.runs.update(state="failed", infrastructure_failed=infrastructure_failed)
    assert count_remaining(submission.entry) == expected_remaining


def test_a_track_that_always_fails_gives_no_unlimited_quota(campaign, agent, owner):
    add_track(campaign, "steady")
    submission = submit_agent(campaign, agent, owner)
    finish_runs(submission.runs.filter(track__scenario="quality"))
    submission.runs.filter(track__scenario="steady").update(state="failed", infrastructure_failed=True)
    assert count_remaining(submission.entry) == 1


def test_the_quota_starts_again_at_the_campaigns_own_midnight(campaign, agent, owner):
    entry = submit_agent(campaign, agent, owner).entry
    midnight = campaign.get_day_start()
    assert f"{midnight:%H:%M %z}" == "00:00 +0900"
    entry.submissions.update(created_at=midnight)
    assert count_remaining(entry) == 1
    entry.submissions.update(created_at=midnight - timedelta(seconds=1))
    assert count_remaining(entry) == 2


def test_a_grant_is_spent_last_and_once_and_its_reason_is_kept(login_as, campaign, agent, owner, admin):
    entry = submit_agent(campaign, agent, owner).entry
    login_as(admin).post(
        reverse("campaigns:grant", args=[entry.pk]), {"submissions": 2, "reason": "An outage."}
    )
    assert [submit_agent(campaign, agent, owner).granted for _ in range(2)] == [False, True]
    entry.submissions.update(created_at=timezone.now() - timedelta(days=2))
    assert count_remaining(entry) == 2 + 1
    assert "An outage." in login_as(owner).get(reverse("campaigns:submit", args=[campaign.slug])).text


@pytest.mark.parametrize(
    ("field", "days", "expected_text"), [("opens_at", 1, "opens on"), ("closes_at", 0, "closed on")]
)
def test_submissions_are_taken_only_while_the_campaign_is_open(
    campaign, agent, owner, field, days, expected_text
):
    setattr(campaign, field, timezone.now() + timedelta(days))
    campaign.save()
    with pytest.raises(ForbiddenError, match=f"{expected_text} .* JST"):
        submit_agent(campaign, agent, owner)
    assert not Campaign.objects.filter_open()


def test_nobody_submits_another_teams_agent(campaign, agent, rival, other_team):
    with pytest.raises(ForbiddenError, match="your own team"):
        submit_agent(campaign, agent, rival)
