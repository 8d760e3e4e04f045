"""A released version's home and backup keep all their data under the current migrations.

In each version's directory, `home.zip` and `backup.zip` hold the same portal, on a synthetic log and with
synthetic credentials. It has two teams, config and URL agents, a closed practice campaign with a retired
baseline and a voided run, and a contest with a published round, a round due in 2200, a capacity track, a
quota grant, and cancelled and queued runs. `expected.json` has that version's row counts, file digests and
HTTP responses; all but two results omit `series`.
"""

import hashlib
import json
from contextlib import ExitStack, suppress
from pathlib import Path
from zipfile import ZipFile

import httpx
import pytest

from runner.hosts.backend import find_free_port
from tests.servers import Deployment, Postgres, wait_until

SAMPLE_DIRECTORIES = sorted(path.parent for path in Path(__file__).parent.glob("v*/home.zip"))

# Later versions may derive these values differently from the same rows, so only the keys must remain.
DERIVED_KEYS = {"tied_above", "tied_below", "obstacle"}
DERIVED_CAPACITY_KEYS = {"latency_p99_ms", "deadline_miss_rate", "cpu_ms_per_1k_messages", "rss_peak_mb"}

RENAMED_TABLES = {
    "campaigns_part": "campaigns_datasetsplit",
    "campaigns_player": "campaigns_participant",
    "campaigns_ruling": "campaigns_moderationaction",
}

COUNT_ROWS = """
import json
from django.db import connection
with connection.cursor() as cursor:
    row_counts = {}
    for table in connection.introspection.table_names():
        cursor.execute(f"SELECT COUNT(*) FROM {connection.ops.quote_name(table)}")
        row_counts[table] = cursor.fetchone()[0]
print(json.dumps(row_counts))"""


def assert_contains(actual, expected, location):
    """`actual` equals `expected`, except that its objects may have additional keys."""
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), location
        is_capacity_row = "rank" in expected and expected["ranks_by"] == "capacity"
        ignored_keys = DERIVED_KEYS | (DERIVED_CAPACITY_KEYS if is_capacity_row else set())
        for key in expected.keys() - ignored_keys:
            assert_contains(actual[key], expected[key], f"{location}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            assert_contains(actual_item, expected_item, f"{location}[{index}]")
    else:
        assert actual == (pytest.approx(expected) if isinstance(expected, float) else expected), location


def assert_responses(base_url, expected, path_filter=""):
    for recorded in expected["responses"]:
        if path_filter in recorded["path"]:
            token = expected["tokens"].get(recorded["team"])
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            response = httpx.get(base_url + recorded["path"], headers=headers, timeout=60)
            assert response.status_code == 200, recorded["path"]
            assert_contains(response.json(), recorded["body"], recorded["path"])


def assert_login_succeeds(base_url, username, password):
    with httpx.Client(base_url=base_url, timeout=60) as client:
        client.get("/accounts/login/")
        form = {"login": username, "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        assert client.post("/accounts/login/", data=form).status_code == 302, username
        assert "sessionid" in client.cookies, username


def start_web_server(portal):
    """Serve without a worker, so that queued runs stay queued. Returns the base URL."""
    address = f"127.0.0.1:{find_free_port()}"
    process = portal.start("gunicorn", f"--bind={address}", "--no-control-socket", "portal.wsgi")

    def is_serving():
        assert process.poll() is None, portal.read_output(process)
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{address}/", timeout=60)

    wait_until(is_serving)
    return f"http://{address}"


@pytest.fixture(params=SAMPLE_DIRECTORIES, ids=lambda directory: directory.name)
def sample_directory(request):
    return request.param


@pytest.fixture(params=["home", "backup-sqlite", "backup-postgresql"])
def portal(request, sample_directory, tmp_path):
    with ExitStack() as stack:
        env = {}
        if request.param == "backup-postgresql":
            env["DATABASE_URL"] = stack.enter_context(Postgres()).create_database("restored")
        deployment = stack.enter_context(Deployment(tmp_path, **env))
        if request.param == "home":
            with ZipFile(sample_directory / "home.zip") as archive:
                archive.extractall(tmp_path)
            deployment.run_manage("migrate")
        else:
            deployment.run_manage("restore", str(sample_directory / "backup.zip"))
        yield deployment


def test_a_stored_portal_keeps_its_data_and_executes_its_queued_run(portal, sample_directory):
    expected = json.loads((sample_directory / "expected.json").read_text())
    row_counts = json.loads(portal.run_python(COUNT_ROWS))
    for table, row_count in expected["row_counts"].items():
        assert row_counts[RENAMED_TABLES.get(table, table)] >= row_count, table
    for name, digest in expected["file_digests"].items():
        assert hashlib.sha256((portal.home / name).read_bytes()).hexdigest() == digest, name

    base_url = start_web_server(portal)
    # An agent's `proof_token` is an HMAC of its secret headers under `secret_key`, so it verifies both.
    assert_responses(base_url, expected)
    for username, password in expected["passwords"].items():
        assert_login_succeeds(base_url, username, password)

    def get_ended_run():
        run = httpx.get(f"{base_url}/api/v1/runs/{expected['queued_run_id']}", timeout=60).json()
        return run["state"] not in ("queued", "running") and run

    portal.start_portal("--no-demo")
    run = wait_until(get_ended_run, interval_s=0.5)
    assert run["state"] == "finished"
    assert run["score"] > 0
    # The scheduler has run by now, and must not have changed a closed campaign or a published round.
    assert_responses(base_url, expected, path_filter="/closed-practice/")
    assert_responses(base_url, expected, path_filter="round=standing")


def test_the_migrations_keep_kinds_and_metrics_when_reversed_and_applied_again(portal):
    query = """
assert set(Agent.objects.values_list("kind", flat=True)) == {"url", "built_in"}
assert Run.objects.filter(metrics__ctr__gt=0).exists()
print([*Submission.objects.values_list("kind", "url"), *Run.objects.values_list("metrics")])"""
    before = portal.run_python(query)
    for app in ("runs", "campaigns", "agents", "datasets"):
        portal.run_manage("migrate", app, "0003" if app in ("runs", "campaigns") else "0001")
    portal.run_manage("migrate")
    assert portal.run_python(query) == before
