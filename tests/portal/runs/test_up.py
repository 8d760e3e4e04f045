"""End-to-end tests of `newsarena up`."""

import os
import signal
import socket
import sqlite3
from contextlib import closing

import httpx
import pytest

from runner.hosts.backend import find_free_port
from tests.servers import Deployment, find_descendants, have_exited, suspend_agent, wait_until


@pytest.fixture
def laptop(tmp_path):
    with Deployment(tmp_path / "home") as deployment:
        yield deployment


def get_first_run(laptop):
    with closing(sqlite3.connect(laptop.home / "portal.sqlite3")) as database:
        return database.execute("SELECT state, failed_attempt_count FROM runs_run ORDER BY id").fetchone()


def test_a_first_start_is_interrupted_and_the_next_finishes_its_work(laptop):
    first = laptop.start_portal()
    _, descendants = suspend_agent(first)
    key = (laptop.home / "secret_key").read_text()
    os.killpg(first.pid, signal.SIGINT)
    assert first.wait() == 0
    assert "Traceback" not in laptop.read_output(first)
    assert get_first_run(laptop) == ("queued", 0)
    wait_until(lambda: have_exited(descendants))

    second = laptop.start_portal()
    assert "password" not in laptop.read_output(second)
    assert (laptop.home / "secret_key").read_text() == key
    with httpx.Client(base_url=laptop.url, timeout=60) as site:
        token = site.get("/accounts/login/").cookies["csrftoken"]
        form = {"login": "admin", "password": laptop.password, "csrfmiddlewaretoken": token}
        assert site.post("/accounts/login/", data=form).status_code == 302
        assert site.get("/runs/queue/").status_code == 200
        assert site.get("/static/portal/portal.css").headers["Content-Type"].startswith("text/css")
        assert "DEBUG" not in site.get("/nowhere").text
        wait_until(
            lambda: site.get("/api/v1/campaigns/demo/leaderboard").json()["count"] >= 3, interval_s=0.5
        )
    assert get_first_run(laptop) == ("finished", 0)

    descendants = find_descendants(second)
    second.kill()
    wait_until(lambda: have_exited(descendants))


def test_a_port_that_is_taken_is_named_before_anything_is_made(laptop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        up = laptop.start("newsarena", "up", f"--port={taken.getsockname()[1]}")
        assert up.wait() == 1
    assert laptop.read_output(up).endswith("(Address already in use): change --port or --host.\n")
    assert not (laptop.home / "portal.sqlite3").exists()


def test_a_database_that_is_down_is_named_in_one_line(laptop):
    url = f"postgres://portal:hidden@127.0.0.1:{find_free_port()}/portal"
    up = laptop.start("newsarena", "up", "--port=0", DATABASE_URL=url)
    assert up.wait() == 1
    (line,) = laptop.read_output(up).splitlines()
    assert "correct DATABASE_URL" in line
    assert "hidden" not in line


def test_a_worker_without_redis_says_what_to_do(laptop):
    worker = laptop.start_worker()
    assert worker.wait() == 1
    assert laptop.read_output(worker).startswith("Error: REDIS_URL is not set")


def test_the_deployment_checks_are_clean_behind_an_https_proxy(laptop):
    report = laptop.run_manage("check", "--deploy", NEWSARENA_PUBLIC_URL="https://arena.example.org")
    assert report == "System check identified no issues (0 silenced).\n"
