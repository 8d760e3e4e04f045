import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from portal.services import admission, moderation
from portal.services.submissions import submit_agent
from portal.teams.models import Team, Token
from tests.portal.factories import add_track, make_campaign
from tests.portal.results import finish_runs


@pytest.fixture
def campaign(dataset):
    return make_campaign(dataset, rounds=2, daily_quota=50)


def add_rows(campaign, agent, admin, n):
    """Add one more of everything that a page lists."""
    user = User.objects.create_user(f"member{n}")
    Token(membership=agent.team.memberships.create(user=user), name="CI").store_secret()
    add_track(campaign, "quality", f"Track {n}")
    submission = submit_agent(campaign, agent, user)
    finish_runs(submission.runs)
    moderation.moderate_entry(submission.entry, "grant", admin, "An outage.", 1)
    founder = User.objects.create_user(f"founder{n}")
    team = Team.create_with_owner(f"Team {n}", founder)
    team.agents.create(name="Unverified", kind="url", url="https://agent.example/")
    admission.enter_campaign(campaign, team, founder)
    admission.enter_campaign(make_campaign(campaign.dataset, open_to_all=False), agent.team, user)


def test_no_pages_queries_grow_with_its_rows(login_as, campaign, agent, admin):
    agent.team.memberships.create(user=admin)
    client = login_as(admin)
    urls = [agent.get_absolute_url(), agent.team.get_absolute_url()]
    urls += map(
        reverse, ["campaigns:list", "campaigns:dashboard", "agents:list", "datasets:list", "teams:mine"]
    )
    urls += [reverse(f"campaigns:{name}", args=[campaign.slug]) for name in ("detail", "manage", "submit")]

    def count_queries(url):
        with CaptureQueriesContext(connection) as captured:
            assert client.get(url).status_code == 200
        return len(captured)

    add_rows(campaign, agent, admin, 1)
    initial_counts = {url: count_queries(url) for url in urls}
    add_rows(campaign, agent, admin, 2)
    assert {url: count_queries(url) for url in urls} == initial_counts
