import runpy
import stat
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from allauth.account.adapter import get_adapter
from django.core.management import call_command
from django.http.request import validate_host
from ninja.throttling import BaseThrottle

import portal.settings
from portal.environment import load_secret_key
from recommenders.errors import InputError

HERE = {"NEWSARENA_LISTENS_ON": "127.0.0.1"}
PUBLIC = {"NEWSARENA_PUBLIC_URL": "HTTPS://Arena.example.org:8443/"}


@pytest.fixture
def settings_with(monkeypatch):
    def load(env):
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(portal.settings.__file__)

    return load


@pytest.mark.parametrize(
    ("env", "networks"),
    [
        (HERE, ["127.0.0.0/8", "::1/128"]),
        ({"NEWSARENA_LISTENS_ON": "localhost"}, ["127.0.0.0/8", "::1/128"]),
        ({}, []),
        ({"NEWSARENA_LISTENS_ON": "0.0.0.0"}, []),
        (HERE | PUBLIC, []),
        (HERE | {"NEWSARENA_PROXIES": "1"}, []),
        (HERE | {"REDIS_URL": "redis://127.0.0.1"}, []),
        ({"NEWSARENA_AGENT_NETWORKS": "10.1.0.0/16, 192.168.0.7"}, ["10.1.0.0/16", "192.168.0.7/32"]),
    ],
)
def test_agents_on_loopback_are_allowed_only_while_nobody_else_can_get_in(settings_with, env, networks):
    assert settings_with(env)["AGENT_NETWORKS"] == networks


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NEWSARENA_PUBLIC_URL", "arena.example.org"),
        ("NEWSARENA_PUBLIC_URL", "https://example.org/arena"),
        ("NEWSARENA_AGENT_NETWORKS", "everything"),
        ("NEWSARENA_LEASE_S", "soon"),
        ("NEWSARENA_LEASE_S", "0"),
        ("NEWSARENA_MAX_UPLOAD_MB", "2GB"),
        ("NEWSARENA_TIME_ZONE", "Nowhere"),
        ("DATABASE_URL", "mysql://127.0.0.1/portal"),
        ("DATABASE_URL", "portal.db"),
        ("REDIS_URL", "127.0.0.1:6379"),
    ],
)
def test_a_bad_setting_is_named(settings_with, name, value):
    with pytest.raises(InputError, match=name):
        settings_with({name: value})


@pytest.mark.parametrize(("env", "allowed"), [(HERE, False), (PUBLIC, True), ({}, True)])
def test_a_private_portal_answers_to_no_name_that_could_be_rebound_to_it(settings_with, env, allowed):
    assert validate_host("arena.example.org", settings_with(env)["ALLOWED_HOSTS"]) == allowed


def test_processes_that_start_together_share_one_private_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        (key,) = set(pool.map(load_secret_key, [tmp_path / "key"] * 8))
    assert len(key) >= 50
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    assert key != load_secret_key(tmp_path / "another")


def test_rate_limits_ignore_a_client_address_that_no_known_proxy_reports(rf):
    request = rf.get("/", headers={"X-Forwarded-For": "203.0.113.1"})
    assert get_adapter().get_client_ip(request) == BaseThrottle().get_ident(request) == "127.0.0.1"


def test_behind_a_proxy_rate_limits_count_the_address_that_it_saw(rf, settings, settings_with):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = settings_with(PUBLIC)["ALLAUTH_TRUSTED_PROXY_COUNT"]
    request = rf.get("/", headers={"X-Forwarded-For": "203.0.113.1, 203.0.113.2"})
    assert get_adapter().get_client_ip(request) == "203.0.113.2"


def test_a_private_portal_refuses_what_comes_through_a_proxy(client):
    reply = client.get("/health", headers={"X-Forwarded-For": "203.0.113.1"})
    assert reply.status_code == 403
    assert "NEWSARENA_PUBLIC_URL" in reply.text


def test_only_an_admin_may_send_much_and_only_up_to_the_limit(login_as, owner, admin, settings):
    def post(user, mb):
        return login_as(user).post("/health", {"file": BytesIO(bytes(mb << 20))}).status_code

    settings.MAX_UPLOAD_BYTES = 3 << 20
    assert [post(owner, 0), post(owner, 2), post(admin, 2), post(admin, 4)] == [405, 413, 405, 413]


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")
