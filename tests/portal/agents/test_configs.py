import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from portal.agents.models import Agent
from portal.services import agents
from portal.services.submissions import submit_agent
from recommenders import config
from recommenders.errors import InputError
from tests.portal.factories import get_initial_form_data
from tests.portal.results import make_auth_headers
from tests.recommenders.invalid_configs import INVALID_CONFIGS


@pytest.fixture
def upload(login_as, owner, team):
    def post(content):
        data = {"name": "Uploaded", "file": SimpleUploadedFile("agent.toml", content)}
        return login_as(owner).post(reverse("agents:new_file", args=[team.slug]), data)

    return post


@pytest.mark.parametrize("name", config.NAMES)
def test_an_untouched_form_gives_the_algorithms_defaults(login_as, owner, team, name):
    client, url = login_as(owner), f"{reverse('agents:new_config', args=[team.slug])}?algorithm={name}"
    client.post(url, get_initial_form_data(client.get(url)))
    assert team.agents.get(name=name).config == config.load(name)


def test_a_parameter_out_of_range_is_refused_at_its_field(login_as, owner, team):
    page = login_as(owner).post(
        reverse("agents:new_config", args=[team.slug]), {"name": "A", "set-max_reads": 0}
    )
    assert list(page.context["values"].errors) == ["max_reads"]
    assert not team.agents.exists()


@pytest.mark.parametrize(
    "content",
    [b'algorithm = "random"\nmax_reads = 7', b'\xef\xbb\xbf{"algorithm": "random", "max_reads": 7}\r\n'],
)
def test_a_config_comes_from_a_file(upload, team, content):
    upload(content)
    assert team.agents.get().config == config.load("random") | {"max_reads": 7}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'algorithm = "oracle"', "no algorithm"), (b"\xff\xfe", "cannot be read"), (b" " * 20_000, "at most")],
    ids=["unknown", "binary", "long"],
)
def test_a_bad_file_is_refused_with_its_cause(upload, team, content, cause):
    assert cause in upload(content).text
    assert not team.agents.exists()


def test_a_submission_keeps_the_config_that_it_froze(campaign, agent, owner):
    submission = submit_agent(campaign, agent, owner)
    agents.update_agent(agent, owner, agent.name, config={"algorithm": "random"})
    submission.refresh_from_db()
    assert submission.get_spec().config == config.load("most_popular")


def test_a_teams_parameters_are_its_own_and_a_baselines_are_public(client, login_as, agent, member):
    assert "max_reads" in login_as(member).get(agent.get_absolute_url()).text
    assert "max_reads" not in client.get(agent.get_absolute_url()).text
    assert "max_reads" in client.get(agents.get_built_in_baselines()["random"].get_absolute_url()).text


@pytest.mark.parametrize("name", ["Popular", "", "x" * 61, "a\0b"])
def test_a_taken_or_unusable_name_is_refused(agent, owner, name):
    with pytest.raises(InputError, match="name"):
        agents.register_agent(agent.team, owner, name, config={"algorithm": "random"})


@pytest.mark.parametrize(
    "definition", [{}, {"url": " "}, {"config": {"algorithm": "random"}, "headers": {"A": "b"}}]
)
def test_an_agent_is_a_url_or_a_config(team, owner, definition):
    with pytest.raises(InputError, match="exactly one"):
        agents.register_agent(team, owner, "Neither", **definition)


def test_removing_an_agent_withdraws_it_keeps_its_runs_and_frees_its_name(login_as, campaign, agent, owner):
    submission = submit_agent(campaign, agent, owner)
    login_as(owner).post(reverse("agents:remove", args=[agent.pk]))
    submission.refresh_from_db()
    assert (submission.withdrawn, submission.runs.count()) == (True, 1)
    agents.remove_agent(agents.register_agent(agent.team, owner, agent.name, config={"algorithm": "random"}))
    assert list(Agent.objects.values_list("retired", flat=True)) == [True]


@pytest.mark.parametrize(("document", "expected"), INVALID_CONFIGS.values(), ids=INVALID_CONFIGS)
def test_the_upload_page_rejects_an_invalid_config_with_its_cause(upload, team, document, expected):
    response = upload(document)
    assert response.status_code == 200
    assert expected in response.context["form"].errors["file"][0]
    assert not team.agents.exists()


API_VALUES = {
    **{f"array of depth {depth}": "[" * depth + "]" * depth for depth in (50, 300, 900, 100_000)},
    **{f"object of depth {depth}": '{"a":' * depth + "1" + "}" * depth for depth in (50, 300, 900, 100_000)},
    "4,000 digits": "9" * 4000,
    "16,000 digits": "9" * 16_000,
    "NUL": '"\\u0000"',
    "surrogate": '"\\ud800"',
    "surrogate key": '{"\\ud800": 1}',
    "extra surrogate key": '1, "\\ud800": 1',
}


@pytest.mark.parametrize("value", API_VALUES.values(), ids=API_VALUES)
@pytest.mark.parametrize("key", ["algorithm", "seed"])
def test_the_api_rejects_an_invalid_config(client, member, team, agent, key, value):
    body = f'{{"name": "New", "config": {{"algorithm": "random", "{key}": {value}}}}}'
    headers = make_auth_headers(member, team)
    for method, path in ("POST", "/api/v1/agents"), ("PUT", f"/api/v1/agents/{agent.pk}"):
        response = client.generic(method, path, body, "application/json", headers=headers)
        assert response.status_code == 400
        assert 0 < len(response.json()["detail"]) < 500
    assert team.agents.get().config == agent.config
