import pytest
from django.urls import reverse

from portal.services import agents
from portal.services.submissions import submit_agent
from tests.portal.factories import get_initial_form_data

HEADERS = {"X-A": "secret-a", "X-B": "secret-b"}


@pytest.fixture
def agent(team, owner, server):
    agent = agents.register_agent(team, owner, "Ours", url=server.url, headers=HEADERS)
    agents.approve_agent(agent, agent.verification_token)
    agent.refresh_from_db()
    return agent


@pytest.fixture
def save_form(login_as, owner, agent):
    """Posts the form on `page`, by default a newly loaded one, with `changes`."""
    client, url = login_as(owner), reverse("agents:edit_url", args=[agent.pk])

    def post_form(page=None, **changes):
        response = client.post(url, get_initial_form_data(page or client.get(url)) | changes, follow=True)
        agent.refresh_from_db()
        assert "secret-" not in response.text
        return response

    return post_form


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"name": "Renamed"}, HEADERS),
        ({"header_value_2": "secret-c"}, HEADERS | {"X-B": "secret-c"}),
        ({"header_name_3": "X-C", "header_value_3": "secret-c"}, HEADERS | {"X-C": "secret-c"}),
        ({"header_name": ""}, {"X-B": "secret-b"}),
    ],
)
def test_a_header_changes_only_through_its_own_row(save_form, agent, changes, expected):
    assert save_form(**changes).redirect_chain
    assert agent.headers == expected
    assert agent.can_be_submitted == (expected == HEADERS)


def test_a_post_without_the_second_row_keeps_the_second_header(login_as, owner, agent):
    data = {"name": "Renamed", "url": agent.url, "header_name": "X-A", "header_value": ""}
    login_as(owner).post(reverse("agents:edit_url", args=[agent.pk]), data)
    agent.refresh_from_db()
    assert (agent.name, agent.headers) == ("Renamed", HEADERS)


def test_a_header_name_cannot_be_listed_twice(save_form, agent):
    assert "X-A is listed twice" in save_form(header_name_3="X-A", header_value_3="secret-c").text
    assert agent.headers == HEADERS


@pytest.mark.parametrize("mistake", [{"name": ""}, {"url": "no-scheme"}])
def test_a_secret_typed_before_an_error_must_be_typed_again(save_form, agent, mistake):
    page = save_form(header_value="secret-new", **mistake)
    assert page.text.count("Type it again") == 1
    for _ in range(2):
        page = save_form(page, name="Renamed", url=agent.url)
        assert "Enter the value of the header X-A" in page.text
    assert agent.name == "Ours"
    save_form(page, header_value="secret-new")
    assert agent.headers == HEADERS | {"X-A": "secret-new"}


def test_saving_an_unchanged_url_checks_it_and_keeps_its_verification(save_form, agent, server):
    server.shutdown()
    server.server_close()
    assert "has errors" in save_form().text
    assert agent.can_be_submitted


@pytest.mark.parametrize("path", ["", "v2"])
def test_saving_checks_exactly_once(save_form, server, path):
    messages_per_check = len(server.received)
    save_form(url=server.url + path)
    assert len(server.received) == 2 * messages_per_check


def test_saving_says_why_it_could_not_check(save_form, agent, campaign, owner):
    submit_agent(campaign, agent, owner).runs.update(state="running")
    page = save_form(name="Renamed")
    assert "Saved, but not checked" in page.text
    assert "is in a run" in page.text
    assert agent.name == "Renamed"
