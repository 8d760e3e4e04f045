import json

import pytest
from typer.testing import CliRunner

from newsarena.cli import app
from portal.agents.models import Agent
from portal.api import client
from portal.runs.models import Run
from portal.worker.attempts import claim_run
from portal.worker.process import WorkerProcess
from recommenders.errors import InputError
from runner.hosts.backend import find_free_port
from runner.job import JobRejected
from tests.portal.results import finish_runs, make_auth_headers


@pytest.fixture
def submit(live_server, campaign, team, owner):
    token = make_auth_headers(owner, team)["Authorization"].split()[1]
    env = {"NEWSARENA_TOKEN": token, "NEWSARENA_PORTAL": live_server.url}

    def run(*arguments):
        if not any(argument.startswith("--campaign=") for argument in arguments):
            arguments = ("--campaign=contest", *arguments)
        return CliRunner().invoke(app, ["submit", *arguments], env=env, catch_exceptions=False)

    return run


def test_a_config_file_is_registered_and_then_kept_up_to_date(submit, tmp_path, campaign):
    file = tmp_path / "mine.toml"
    for algorithm in ("random", "most_recent"):
        file.write_text(f'algorithm = "{algorithm}"')
        assert "quality: queued" in submit(str(file)).stdout
    submit("mine")
    assert Agent.objects.get().name == "mine"
    assert [submission.algorithm for submission in campaign.submissions.order_by("pk")] == [
        "random",
        *["most_recent"] * 2,
    ]


def test_it_waits_and_prints_the_result(submit, monkeypatch):
    monkeypatch.setattr(client, "sleep", lambda _: finish_runs(Run.objects, 0.05))
    process = submit("most_popular", "--wait", "--json")
    assert (process.exit_code, json.loads(process.stdout)["runs"][0]["result"]["ctr"]) == (0, 0.05)
    assert "No worker is alive" in process.stderr
    assert "CTR 5.000% (synthetic data)" in process.stderr


def test_a_failed_run_fails_the_command_with_its_reason(submit, monkeypatch):
    outcome = JobRejected("It did not start.")
    store = WorkerProcess().store_outcome
    monkeypatch.setattr(client, "sleep", lambda _: store(claim_run("worker", []), outcome))
    process = submit("random", "--wait")
    assert (process.exit_code, "It did not start." in process.stdout) == (1, True)


def test_a_url_is_told_how_to_verify_itself_and_keeps_its_secret_header(submit, server):
    with pytest.raises(InputError, match="add --name"):
        submit(server.url)
    with pytest.raises(InputError, match="return the token") as refusal:
        submit(server.url, "--name=own", "--header=X-Secret: a: b")
    server.token = str(refusal.value)
    assert submit(server.url).exit_code == 0
    assert Run.objects.get().submission.headers == {"X-Secret": "a: b"}


def test_a_mistake_is_named_and_changes_nothing(submit, live_server):
    for option, cause in {
        "--token=wrong": "token is missing, wrong or revoked",
        "--token=ü": "not an API token",
        "--campaign=none": "no campaign none.*contest",
        "--header=secret": "has no value",
        f"--portal=http://127.0.0.1:{find_free_port()}": "cannot be reached",
        f"--portal={live_server.url}/elsewhere": "not as a portal",
    }.items():
        with pytest.raises(InputError, match=cause):
            submit("random", option)
    assert not Agent.objects.exists()
