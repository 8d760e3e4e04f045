import pytest
from django.urls import reverse

from portal.errors import ForbiddenError
from portal.services import agents
from portal.services.submissions import submit_agent
from recommenders import orp
from tests.portal.factories import get_initial_form_data


@pytest.fixture
def register(login_as, owner, team, server):
    def post(**data):
        url = reverse("agents:new_url", args=[team.slug])
        return login_as(owner).post(url, {"name": "Ours", "url": server.url} | data, follow=True)

    return post


@pytest.fixture
def check(login_as, owner):
    def post(agent):
        page = login_as(owner).post(reverse("agents:check", args=[agent.pk]), follow=True)
        agent.refresh_from_db()
        return page

    return post


def test_registering_checks_the_connection_with_the_header_and_each_types_url(register, server):
    page = register(header_name="X-Secret", header_value="hush", item_update=f"{server.url}item")
    assert "speaks ORP" in page.text
    assert "hush" not in page.text
    paths = {type(message): path for path, _, message in server.received}
    assert (paths[orp.ItemUpdate], paths[orp.RecommendationRequest]) == ("/item", "/")
    assert {headers["X-Secret"] for _, headers, _ in server.received} == {"hush"}


def test_an_agent_that_does_not_answer_is_kept_with_the_findings(register, server):
    server.shutdown()
    server.server_close()
    assert "has errors" in register().text


def test_a_url_is_submitted_only_once_it_has_returned_its_token(register, check, server, campaign, owner):
    agent = register().context["agent"]
    with pytest.raises(ForbiddenError, match=agent.verification_token):
        submit_agent(campaign, agent, owner)
    assert "No reply contained the token" in check(agent).text
    server.token = agent.verification_token
    assert "The URL is verified" in check(agent).text
    assert submit_agent(campaign, agent, owner).get_spec().url == server.url


def test_a_server_that_echoes_what_it_is_sent_verifies_nothing(register, check, server, owner):
    agent = register().context["agent"]
    agents.update_agent(agent, owner, "Ours", url=server.url + agent.verification_token)
    check(agent)
    assert not agent.can_be_submitted
    agents.update_agent(agent, owner, "Ours", url=agent.url, headers={"X-Secret": agent.verification_token})
    check(agent)
    assert not agent.can_be_submitted


def test_another_teams_token_verifies_nothing(register, server, other_team, rival):
    server.token = register().context["agent"].verification_token
    assert not agents.register_agent(other_team, rival, "Theirs", url=server.url).can_be_submitted


def test_an_admin_apverifies_only_the_address_that_they_saw(register, login_as, admin, owner, server):
    agent = register().context["agent"]
    approve, seen = reverse("agents:approve", args=[agent.pk]), {"address": agent.verification_token}
    assert server.url in login_as(admin).get(reverse("campaigns:dashboard")).text
    agents.update_agent(agent, owner, "Ours", url=f"{server.url}elsewhere")
    assert "has changed" in login_as(admin).post(approve, seen, follow=True).text
    login_as(admin).post(approve, {"address": agent.verification_token})
    agent.refresh_from_db()
    assert agent.can_be_submitted


def test_an_admin_sees_no_secret_of_a_url_that_waits(register, login_as, admin, server):
    register(url=server.url.replace("//", "//agent:hush@") + "?key=hush")
    dashboard = login_as(admin).get(reverse("campaigns:dashboard")).text
    assert server.url in dashboard
    assert "hush" not in dashboard


def test_an_edit_keeps_the_secret_and_the_verification_unless_the_address_changes(
    register, login_as, owner, server
):
    agent = register(header_name="X-Secret", header_value="hush").context["agent"]
    agents.approve_agent(agent, agent.verification_token)
    client, url = login_as(owner), reverse("agents:edit_url", args=[agent.pk])
    form = client.get(url)
    assert "hush" not in form.text
    renamed = client.post(url, get_initial_form_data(form) | {"name": "New"}, follow=True).context["agent"]
    assert (renamed.name, renamed.headers, renamed.can_be_submitted) == ("New", {"X-Secret": "hush"}, True)
    moved = client.post(url, get_initial_form_data(form) | {"url": f"{server.url}v2"}, follow=True).context[
        "agent"
    ]
    assert not moved.can_be_submitted


def test_a_portal_that_others_can_reach_sends_nothing_to_loopback(register, server, settings):
    settings.AGENT_NETWORKS = []
    assert "not public" in register().text
    assert not server.received


def test_a_submission_obeys_the_address_policy_of_the_day_it_runs(register, campaign, owner, settings):
    agent = register().context["agent"]
    agents.approve_agent(agent, agent.verification_token)
    agent.refresh_from_db()
    submission = submit_agent(campaign, agent, owner)
    settings.AGENT_NETWORKS = []
    assert submission.get_spec().allowed == []


def test_nobody_checks_a_server_that_is_in_a_run(register, check, server, campaign, owner, other_team, rival):
    agent = register().context["agent"]
    server.token = agent.verification_token
    check(agent)
    submit_agent(campaign, agent, owner).runs.update(state="running")
    server.received.clear()
    assert "is in a run" in check(agent).text
    with pytest.raises(ForbiddenError, match="is in a run"):
        agents.register_agent(other_team, rival, "Theirs", url=f"{server.url}other")
    assert not server.received


def test_a_url_is_stored_normalized(register, server):
    assert register(url=f"HTTP://127.0.0.1: {server.server_port}/").context["agent"].url == server.url


def test_checks_are_rate_limited(register, check, server):
    agent = register().context["agent"]
    for _ in range(9):
        check(agent)
    sent = len(server.received)
    assert "too many connection checks" in check(agent).text
    assert len(server.received) == sent


def test_a_url_and_its_findings_are_its_teams_alone(register, client, login_as, rival, admin, server):
    agent = register().context["agent"]
    for stranger in (client, login_as(rival), login_as(admin)):
        for url in (agent.get_absolute_url(), agent.team.get_absolute_url(), reverse("agents:list")):
            assert str(server.server_port) not in stranger.get(url).text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"url": "agent"}, "needs http://"),
        ({"header_name": "Host", "header_value": "x"}, "set by newsarena"),
        ({"header_value": "hush"}, "Name the header"),
        ({"item_update": "https://127.0.0.1/"}, "must share"),
    ],
)
def test_what_cannot_be_sent_is_refused_with_its_cause(register, team, server, data, cause):
    assert cause in register(**data).text
    assert not team.agents.exists()
    assert not server.received
