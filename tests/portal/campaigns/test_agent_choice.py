"""Which agent the submit page selects when its URL names one."""

import re

import pytest
from django.urls import reverse

from portal.services import admission, agents
from portal.services.submissions import submit_agent
from portal.teams.models import Team
from tests.portal.factories import make_campaign

CONFIG = {"algorithm": "random"}


def get_selected_value(page):
    """Return the value that a browser would post for the page's select."""
    options = re.findall(r'<option value="(\d*)"( selected)?', page.text)
    return next((value for value, selected in options if selected), options[0][0])


def make_submit_url(campaign, agent_id):
    return reverse("campaigns:submit", args=[campaign.slug], query={"agent": agent_id})


def test_the_named_agent_is_selected_rather_than_the_newest(login_as, campaign, agent, owner):
    agents.register_agent(agent.team, owner, "Newer", config=CONFIG)
    assert get_selected_value(login_as(owner).get(make_submit_url(campaign, agent.pk))) == str(agent.pk)


@pytest.mark.parametrize(
    "reason",
    [
        "it has been removed",
        "it belongs to Second team, and you compete for Our team",
        "it does not belong to a team of yours",
        "its URL is not verified",
        "does not exist",
    ],
)
def test_an_ineligible_agent_is_explained_and_none_is_selected(
    login_as, campaign, agent, owner, other_team, reason
):
    admission.enter_campaign(campaign, agent.team, owner)
    removed = agents.register_agent(agent.team, owner, "Removed", config=CONFIG)
    submit_agent(campaign, removed, owner)
    agents.remove_agent(removed)
    second_team = Team.create_with_owner("Second team", owner)
    agent_id = {
        "it has been removed": removed.pk,
        "it belongs to Second team, and you compete for Our team": second_team.agents.create(
            kind="built_in", config=CONFIG
        ).pk,
        "it does not belong to a team of yours": other_team.agents.create(kind="built_in", config=CONFIG).pk,
        "its URL is not verified": agent.team.agents.create(kind="url", url="http://127.0.0.1:9/").pk,
        "does not exist": 10**30,
    }[reason]
    page = login_as(owner).get(make_submit_url(campaign, agent_id))
    assert reason in page.text
    assert get_selected_value(page) == ""


@pytest.mark.parametrize("agent_id", ["", "abc", "\0", "999999"])
def test_no_agent_is_selected_after_an_invalid_post(login_as, campaign, agent, owner, agent_id):
    page = login_as(owner).post(make_submit_url(campaign, agent.pk), {"agent": agent_id})
    assert get_selected_value(page) == ""
    assert not campaign.submissions.exists()


def test_entering_selects_the_named_agents_team_and_keeps_the_agent(login_as, dataset, agent, owner):
    Team.create_with_owner("A team that sorts first", owner)
    agents.register_agent(agent.team, owner, "Newer", config=CONFIG)
    client, url = login_as(owner), make_submit_url(make_campaign(dataset, terms="Research only."), agent.pk)
    assert get_selected_value(client.get(url)) == str(agent.team_id)
    page = client.post(url, {"team": agent.team_id, "accept": "on"}, follow=True)
    assert get_selected_value(page) == str(agent.pk)


def test_entering_selects_no_team_if_the_named_agents_team_was_declined(login_as, dataset, agent, owner):
    campaign = make_campaign(dataset, open_to_all=False)
    admission.review_entry(admission.enter_campaign(campaign, agent.team, owner), admit=False)
    Team.create_with_owner("Second team", owner)
    assert get_selected_value(login_as(owner).get(make_submit_url(campaign, agent.pk))) == ""
