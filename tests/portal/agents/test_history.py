"""What editing or removing an agent does to its earlier results."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from portal.agents.models import Agent
from portal.services import agents, planning
from portal.services.rounds import advance_campaigns
from tests.portal.factories import get_initial_form_data, make_campaign
from tests.portal.results import get_text, make_run


@pytest.fixture
def baseline(admin):
    return agents.register_agent(None, admin, "Tuned", config={"algorithm": "most_popular", "max_reads": 177})


def save_campaign(client, campaign, **changes):
    url = reverse("campaigns:edit", args=[campaign.slug])
    assert client.post(url, get_initial_form_data(client.get(url)) | changes).status_code == 302
    advance_campaigns()


def split_versions(page):
    """Return the page's text for the current version, then for each earlier one."""
    return get_text(page).split("Runs of an earlier version: ")


def test_a_removed_baseline_stays_in_a_closed_campaign_that_is_edited(login_as, admin, dataset, baseline):
    client, closed, still_open = login_as(admin), make_campaign(dataset), make_campaign(dataset)
    for campaign in (closed, still_open):
        save_campaign(client, campaign, baselines=[baseline.pk])
    planning.close_campaign(closed)
    agents.remove_agent(baseline)
    save_campaign(client, closed, description="Edited.")
    assert list(baseline.baseline_in.all()) == [closed]
    assert [submission.campaign for submission in baseline.submissions.filter(withdrawn=False)] == [closed]
    assert "Tuned (removed)" in client.get(reverse("campaigns:edit", args=[closed.slug])).text
    assert "Tuned" not in client.get(reverse("campaigns:edit", args=[still_open.slug])).text


def test_each_version_shows_only_its_own_runs(client, login_as, campaign, agent, owner):
    make_run(campaign, agent.name, 0.01111, team=agent.team)
    agents.update_agent(agent, owner, agent.name, config={"algorithm": "random", "max_reads": 177})
    assert "This version has not run yet" in client.get(agent.get_absolute_url()).text
    make_run(campaign, agent.name, 0.02222, team=agent.team)
    agents.update_agent(agent, owner, agent.name, config={"algorithm": "most_recent"})
    make_run(campaign, agent.name, 0.03333, team=agent.team)
    for viewer, can_view_config in ((client, False), (login_as(owner), True)):
        versions = split_versions(viewer.get(agent.get_absolute_url()))
        scores = [[score for score in ("1.111", "2.222", "3.333") if score in text] for text in versions]
        assert scores == [["3.333"], ["2.222"], ["1.111"]]
        assert [text.split()[0] for text in versions[1:]] == ["random", "most_popular"]
        assert ["max_reads = 177" in text for text in versions] == [False, can_view_config, False]


def test_an_earlier_url_is_shown_only_to_its_team_and_its_header_to_nobody(
    client, login_as, campaign, team, owner
):
    agent = team.agents.create(
        name="Ours", kind="url", url="http://127.0.0.1:9/old-path", headers={"X-Key": "hush"}
    )
    make_run(campaign, agent.name, team=team)
    agents.update_agent(agent, owner, agent.name, config={"algorithm": "random"})
    team_page, public_page = (
        viewer.get(agent.get_absolute_url()).text for viewer in (login_as(owner), client)
    )
    assert ("old-path" in team_page, "old-path" in public_page) == (True, False)
    assert "hush" not in team_page + public_page


def test_key_order_does_not_make_a_new_version(client, campaign, agent):
    make_run(campaign, agent.name, team=agent.team)
    Agent.objects.update(config=dict(reversed(agent.config.items())))
    assert len(split_versions(client.get(agent.get_absolute_url()))) == 1


def test_the_query_count_does_not_grow_with_versions_or_runs(client, campaign, agent, owner):
    query_counts = set()
    for max_reads in range(1, 5):
        agents.update_agent(agent, owner, agent.name, config={"algorithm": "random", "max_reads": max_reads})
        make_run(campaign, agent.name, team=agent.team)
        with CaptureQueriesContext(connection) as queries:
            assert len(split_versions(client.get(agent.get_absolute_url()))) == max_reads
        query_counts.add(len(queries))
    assert len(query_counts) == 1


def test_an_edited_baseline_runs_as_its_form_says(login_as, client, admin, campaign, baseline):
    browser = login_as(admin)
    save_campaign(browser, campaign, baselines=[baseline.pk])
    assert "untick this baseline" in browser.get(reverse("agents:edit_config", args=[baseline.pk])).text
    agents.update_agent(baseline, admin, baseline.name, config={"algorithm": "random"})
    current, earlier = split_versions(client.get(baseline.get_absolute_url()))
    assert "has not run yet" in current
    assert "max_reads = 177" in earlier
    save_campaign(browser, campaign, baselines=[])
    save_campaign(browser, campaign, baselines=[baseline.pk])
    assert campaign.submissions.get(withdrawn=False).algorithm == "random"
