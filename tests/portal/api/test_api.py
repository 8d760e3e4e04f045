import pytest

from portal.api.urls import api
from portal.runs.models import Run
from tests.portal.results import make_auth_headers, make_run

WRITES = [
    (method, path)
    for path, methods in api.get_openapi_schema(path_prefix="/api/v1/")["paths"].items()
    for method in methods
    if method != "get"
]


@pytest.fixture
def call(client, member, team):
    own = make_auth_headers(member, team)

    def send(method, path, body=None, headers=own):
        more = {} if method == "get" else {"data": body, "content_type": "application/json"}
        return getattr(client, method)(f"/api/v1{path}", headers=headers, **more)

    return send


def test_the_fixed_endpoints_need_no_account(client, campaign, team):
    make_run(campaign, "a", 0.05, team=team)
    campaigns, board, agents = (
        client.get(f"/api/v1/{path}").json()
        for path in ("campaigns", "campaigns/contest/leaderboard", "agents")
    )
    assert [item["count"] for item in (campaigns, board, agents)] == [1, 1, 1]
    assert (campaigns["items"][0]["slug"], campaigns["items"][0]["synthetic"]) == ("contest", True)
    assert board["items"][0].items() >= {"rank": 1, "agent": "a", "team": "Our team", "ctr": 0.05}.items()
    assert agents["items"][0].items() >= {"name": "a", "team": "Our team", "algorithm": "random"}.items()
    assert "/api/v1/agents" in client.get("/api/v1/openapi.json").json()["paths"]


@pytest.mark.parametrize(("method", "path"), WRITES)
def test_a_write_answers_401_before_any_lookup(client, db, django_assert_num_queries, method, path):
    with django_assert_num_queries(0):
        assert client.generic(method, path.format(slug="none", id="x"), "not JSON").status_code == 401


def test_a_session_or_a_revoked_token_is_no_token(login_as, call, member, team, campaign):
    assert login_as(member).get("/api/v1/team").status_code == 401
    assert call("get", "/team").status_code == 200
    team.memberships.get(user=member).tokens.all().delete()
    assert call("get", "/team").status_code == 401
    assert call("get", f"/runs/{make_run(campaign, 'a').pk}").status_code == 401


def test_a_team_registers_submits_cancels_runs_again_and_withdraws(call, campaign):
    agent = call("post", "/agents", {"name": "a", "config": {"algorithm": "random"}})
    assert agent.status_code == 201
    changed = call(
        "put", f"/agents/{agent.json()['id']}", {"name": "b", "config": {"algorithm": "most_recent"}}
    )
    assert changed.json()["algorithm"] == "most_recent"
    submission = call("post", "/campaigns/contest/submissions", {"agent": agent.json()["id"]}).json()
    run = f"/runs/{submission['runs'][0]['id']}"
    assert call("get", run).json().items() >= {"agent": "b", "state": "queued", "place": 1}.items()
    assert call("post", f"{run}/cancel").json()["state"] == "cancelled"
    assert call("post", f"{run}/again").json()["state"] == "queued"
    call("post", f"/submissions/{submission['id']}/choose")
    assert campaign.entries.get().chosen_id == submission["id"]
    assert call("post", f"/submissions/{submission['id']}/withdraw").json()["withdrawn"]


def test_a_submission_keeps_its_algorithm_when_its_agent_is_changed(call, campaign, team):
    submission = make_run(campaign, "a", team=team).submission
    call("put", f"/agents/{submission.agent_id}", {"name": "a", "config": {"algorithm": "most_recent"}})
    assert call("get", f"/submissions/{submission.pk}").json()["algorithm"] == "random"


def test_a_url_is_submitted_only_once_it_has_returned_its_token(call, campaign, server):
    agent = call("post", "/agents", {"name": "a", "url": server.url, "headers": {"X-Secret": "hush"}})
    assert "hush" not in agent.text
    new = {"agent": agent.json()["id"]}
    assert call("post", "/campaigns/contest/submissions", new).status_code == 403
    server.token = agent.json()["proof_token"]
    assert call("post", f"/agents/{new['agent']}/check").json()["trusted"]
    assert call("post", "/campaigns/contest/submissions", new).status_code == 201


def test_a_refusal_is_one_sentence_with_a_fitting_status(call, campaign, agent):
    bad = call("post", "/agents", {"name": "a", "config": {"algorithm": "best"}})
    assert (bad.status_code, "most_popular" in bad.json()["detail"]) == (400, True)
    assert call("post", "/agents", {"name": "a", "conf": {}}).status_code == 422
    campaign.daily_quota = 0
    campaign.save()
    spent = call("post", "/campaigns/contest/submissions", {"agent": agent.pk})
    assert (spent.status_code, "quota" in spent.json()["detail"]) == (429, True)


@pytest.mark.parametrize(
    "path",
    [
        "/campaigns/%00",
        "/campaigns/contest/leaderboard?round=x",
        "/campaigns/contest/leaderboard?sort=url",
        f"/agents?offset={10**30}",
        f"/agents/{10**30}",
        f"/runs/{10**30}",
    ],
)
def test_an_invalid_read_is_refused(call, campaign, path):
    assert call("get", path).status_code in (404, 422)


def test_a_token_acts_for_one_team_and_never_as_an_admin(call, admin, team, other_team, campaign):
    for item in (team, other_team):
        item.memberships.create(user=admin)
    theirs, ours = (make_run(campaign, "a", team=item, output="printed") for item in (other_team, team))
    token = make_auth_headers(admin, team)
    assert "printed" in call("get", f"/runs/{ours.pk}", headers=token).text
    assert "printed" not in call("get", f"/runs/{theirs.pk}", headers=token).text
    assert call("post", f"/runs/{theirs.pk}/cancel", headers=token).status_code == 404
    assert call("post", f"/runs/{ours.pk}/again", headers=token).status_code == 400
    assert not Run.objects.filter(state="queued")


def test_an_admins_token_does_not_verify_a_url(call, admin, team, server):
    team.memberships.create(user=admin)
    assert not call(
        "post", "/agents", {"name": "a", "url": server.url}, make_auth_headers(admin, team)
    ).json()["trusted"]


def test_each_caller_is_throttled_alone(client, call, rival, other_team, monkeypatch):
    monkeypatch.setattr(api.throttle, "num_requests", 2)
    assert [client.get("/api/v1/agents").status_code for _ in range(3)] == [200, 200, 429]
    assert [call("get", "/team").status_code for _ in range(3)] == [200, 200, 429]
    assert call("get", "/team", headers=make_auth_headers(rival, other_team)).status_code == 200
