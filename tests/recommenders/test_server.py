import gzip
import re
import subprocess
import sys
import uuid

import httpx
import pytest

from newsarena.testing.site import encode_form, make_view
from recommenders import orp
from tests.prerequisites import require_real_log

SERVE = [sys.executable, "-m", "newsarena", "serve"]


@pytest.fixture(scope="module")
def url():
    command = [*SERVE, "most_popular", "--port", "0", "--token", "test-token"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
        assert (server.stderr.read(), server.wait()) == ("", 0)


@pytest.fixture
def client(url):
    headers = {"Content-Type": orp.CONTENT_TYPE, orp.RUN_HEADER: uuid.uuid4().hex}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=30) as client:
        client.post(
            "/event", content=encode_form(orp.EVENT, make_view(1, 10, type="impression"))
        ).raise_for_status()
        yield client


def send_request(client):
    return client.post("/", content=encode_form(orp.REQUEST, make_view(2, 0)))


def test_a_request_gets_an_orp_reply_with_the_token(client):
    reply = send_request(client)
    assert reply.json() == {"recs": {"ints": {"3": [10]}}}
    assert reply.headers["X-Newsarena-Token"] == "test-token"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe%zz",
        b"type=recommendation_request",
        b"type=recommendation_request&body={",
        encode_form("greeting", {}),
        encode_form(orp.REQUEST, []),
        encode_form(orp.REQUEST, make_view(3, 20, limit=-1)),
        encode_form(orp.EVENT, make_view(3, "twenty")),
        encode_form(orp.EVENT, make_view(3, 20, at=1e30)),
        encode_form(orp.UPDATE, {"id": 20}),
        pytest.param(b'type=error_notification&body={"a":' + b"[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_message_gets_a_400_and_changes_no_state(client, body):
    assert client.post("/", content=body, headers={orp.RUN_HEADER: "another"}).status_code == 400
    assert orp.read_reply(send_request(client).content) == [10]


def test_a_body_over_a_megabyte_is_rejected(client):
    assert client.post("/", content=b"x" * (2**20 + 1)).status_code == 413


def test_state_is_reset_only_for_a_new_run(client):
    del client.headers[orp.RUN_HEADER]
    assert orp.read_reply(send_request(client).content) == [10]
    client.headers[orp.RUN_HEADER] = "another"
    assert orp.read_reply(send_request(client).content) == []


def test_it_accepts_the_messages_that_plista_logged(client):
    (log,) = require_real_log("plista").glob("*.gz")
    for line in gzip.decompress(log.read_bytes()).decode().splitlines():
        message_type, _, _, body, *_ = line.split("\t")
        is_request = message_type != "impression"
        reply = client.post("/", data={"type": orp.REQUEST if is_request else orp.EVENT, "body": body})
        assert reply.status_code == 200
        if is_request:
            articles = orp.read_reply(reply.content)
    assert len(articles) == 6


def test_a_port_in_use_is_reported_in_one_line(url):
    port = str(httpx.URL(url).port)
    second = subprocess.run([*SERVE, "random", "--port", port], capture_output=True, text=True)
    assert second.returncode == 1
    assert re.fullmatch(r"Error: Cannot listen on .*choose another --port.*\n", second.stderr)
