"""Tests the Compose file without Docker, by parsing it and running its services' commands locally."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest

from runner.hosts.backend import find_free_port
from tests.prerequisites import require_program
from tests.servers import Deployment, wait_until

ROOT = Path(__file__).parents[3]
pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def services():
    config = subprocess.check_output([require_program("docker-compose"), "config", "--format=json"], cwd=ROOT)
    return json.loads(config)["services"]


def test_only_the_web_port_is_open_and_nothing_runs_as_root(services):
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert "\nUSER newsarena\n" in (ROOT / "Dockerfile").read_text()
    for name, service in services.items():
        assert "build" in service or service["user"] == name
        assert "healthcheck" in service or name == "secrets"
        assert all(volume["type"] == "volume" for volume in service.get("volumes", ()))


def test_the_services_commands_make_a_healthy_portal_behind_https(services, postgres, redis, tmp_path):
    port, secrets = find_free_port(), tmp_path / "secrets"
    secrets.mkdir()
    replacements = {"$$": "$", "/secrets/": f"{secrets}/", "0.0.0.0": "127.0.0.1", "8000": str(port)}
    replacements |= {"postgres:5432": f"127.0.0.1:{postgres.port}", "redis:6379": f"127.0.0.1:{redis.port}"}

    def map_to_local(text, service):
        mapping = replacements | {"/data/": f"{tmp_path}/data/", "/tmp/heartbeat": str(tmp_path / service)}
        return re.sub("|".join(map(re.escape, mapping)), lambda match: mapping[match[0]], text)

    def start(name, argv=None):
        env = {key: map_to_local(value, name) for key, value in services[name].get("environment", {}).items()}
        return machine.start(*(map_to_local(word, name) for word in argv or services[name]["command"]), **env)

    def is_healthy(name):
        kind, *check = services[name]["healthcheck"]["test"]
        return start(name, check if kind == "CMD" else ["sh", "-c", *check]).wait() == 0

    with Deployment(tmp_path / "data", NEWSARENA_PUBLIC_URL="https://arena.example.org") as machine:
        urls = {start("secrets").wait() or (secrets / "database_url").read_text() for _ in range(2)}
        password = (secrets / "password").read_text().strip()
        assert [password in url for url in urls] == [True]
        postgres.create_database("newsarena", password)
        assert not any(map(is_healthy, ["web", "worker", "beat"]))
        machine.wait_for_output(start("web"), "newsarena is up")
        start("worker"), start("beat")
        wait_until(lambda: all(map(is_healthy, ["web", "worker", "beat"])), interval_s=1)

        board = f"http://127.0.0.1:{port}/api/v1/campaigns/demo/leaderboard"
        assert httpx.get(board, timeout=60).headers["Location"].startswith("https://arena.example.org/api/")
        proxied = {"Host": "arena.example.org", "X-Forwarded-Proto": "https"}
        wait_until(lambda: httpx.get(board, headers=proxied, timeout=60).json()["count"], interval_s=0.5)
