"""What an agent hears."""

import asyncio
import gzip
import json
import ssl
from urllib.parse import parse_qs

import polars as pl
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

import newsarena
from newsarena import AgentUnreachable, InputError, Url
from runner.drivers.http import driver, spool
from runner.drivers.http.encode import encode
from runner.logs.schema import SCHEMA, Kind
from runner.records import MessageType
from tests.prerequisites import require_real_log
from tests.runner.factories import START, make_click_log, make_dataset, replay_at
from tests.runner.scripted import ERROR, EVENT, REQUEST, UPDATE, Agent, make_response, serve_agent

TWO_VIEWS = [(0, 1, 10), (1, 2, 20)]


def test_a_view_is_a_request_then_an_impression_and_in_the_warmup_only_an_impression():
    replay_at(agent := Agent(), make_click_log(TWO_VIEWS), warmup=0.5)
    assert [message.type for message in agent.received] == [UPDATE, EVENT, UPDATE, REQUEST, EVENT]
    update, request, impression = (message.body for message in agent.received[2:])
    context = {"simple": {"25": 20, "27": update["domainid"], "57": 2}, "lists": {}, "clusters": {}}
    assert request == {"context": context, "limit": 6, "vectors": [3], "timestamp": START + 1000}
    assert impression == {"type": "impression", "context": context, "recs": None, "timestamp": START + 1000}
    assert update.keys() >= {"title", "text", "url", "img", "version"}
    assert (update["id"], update["flag"], update["created_at"]) == (20, 0, "2023-11-14T22:13:21+0000")
    assert agent.received[0].headers["Content-Type"] == "application/x-www-form-urlencoded; charset=UTF-8"


def test_a_click_names_its_page_and_the_clicked_article():
    log = make_dataset([{"time": 0, "kind": Kind.CLICK, "user": 5, "article": 20, "page": 10}])
    replay_at(agent := Agent(), log)
    [click] = agent.received
    assert (click.body["type"], click.article, click.body["recs"]) == ("click", 10, {"ints": {"3": [20]}})


def test_a_real_orp_log_is_sent_with_its_contexts():
    [path] = require_real_log("plista").iterdir()
    logged = [
        json.loads(line.split("\t")[3]) for line in gzip.decompress(path.read_bytes()).decode().splitlines()
    ]
    result = replay_at(agent := Agent(), path, warmup=0, window_s=30)
    sent = [message.body for message in agent.received if message.type in (REQUEST, EVENT)]
    assert result.requests == 136
    for was, now in zip(sorted(logged, key=lambda body: body["timestamp"]), sent, strict=True):
        assert now["timestamp"] == was["timestamp"]
        assert now["context"] == was["context"] | {"simple": {"25": 0} | was["context"]["simple"]}


@given(st.text())
def test_any_text_arrives_as_it_was(title):
    details = json.dumps({"title": title}, ensure_ascii=False)[1:-1]
    row = {"time": START, "publisher": 1, "article": 2, "details": details, "type": MessageType.UPDATE}
    [message] = encode(pl.concat([SCHEMA.to_frame(), pl.DataFrame([row])], how="diagonal"), 6)
    length, form = message.encode("ascii").split(b"\r\n\r\n")
    assert int(length) == len(form)
    assert json.loads(parse_qs(form.decode("ascii"))["body"][0])["title"] == title


def test_request_share_picks_the_same_views_for_a_seed(short_log):
    def count_requests(seed):
        replay_at(agent := Agent(), short_log, request_share=0.3, warmup=0, seed=seed)
        return [message.body["timestamp"] for message in agent.get_messages(REQUEST)]

    assert count_requests(1) == count_requests(1) != count_requests(2)
    assert 60 < len(count_requests(1)) < 120


def test_a_part_of_a_log_is_scored_against_the_whole():
    class Foresees(Agent):
        async def recommend(self, message):
            return [20]

    result = replay_at(
        Foresees(), make_click_log([(0, 1, 10), (5, 1, 20), (400, 2, 10)]), max_views=1, limit=1
    )
    assert (result.requests, result.ctr) == (1, 1)


def test_a_log_that_takes_several_spools_scores_the_same(synthetic_log, monkeypatch):
    whole = replay_at(Agent(), synthetic_log, max_views=600)
    monkeypatch.setattr(driver, "CLOSED_LOOP_SPOOL_BYTES", 1)
    monkeypatch.setattr(spool, "BATCH", 1)
    monkeypatch.setattr(synthetic_log.info, "block_rows", 50)
    pieces = replay_at(Agent(), synthetic_log, max_views=600)
    assert (pieces.messages, pieces.ctr, pieces.ctr_ci95) == (whole.messages, whole.ctr, whole.ctr_ci95)


def test_late_failed_and_unknown_replies_are_told_so_and_an_empty_one_is_not():
    class Varies(Agent):
        async def recommend(self, message):
            await asyncio.sleep(0.6 if message.user == 1 else 0)
            return {2: None, 3: [999]}.get(message.user, [])

        async def send_reply(self, articles, writer):
            await super().send_reply(articles, writer) if articles is not None else writer.write(
                make_response(status=500)
            )

    result = replay_at(
        agent := Varies(), make_click_log((user, user, 10) for user in (1, 2, 3, 4)), deadline_ms=500
    )
    assert [message.type for message in agent.received] == [
        UPDATE,
        *[REQUEST, ERROR, EVENT] * 3,
        REQUEST,
        EVENT,
    ]
    told = [(error.body["code"], error.body["timestamp"] - START) for error in agent.get_messages(ERROR)]
    assert told == [(408, 1000), (500, 2000), (400, 3000)]
    assert result.messages == 9
    assert "999" in result.faults[2].reply


def test_each_run_has_a_header_of_its_own():
    with serve_agent(agent := Agent()) as url:
        for _ in range(2):
            newsarena.replay(make_click_log(TWO_VIEWS), url)
    assert len({message.headers["X-Newsarena-Run"] for message in agent.received}) == 2


def test_an_agent_gets_its_paths_and_its_secrets_and_the_result_keeps_none():
    class Fails(Agent):
        async def send_reply(self, articles, writer):
            writer.write(make_response(status=500))

    with serve_agent(agent := Fails()) as url:
        secret = Url(url.replace("//", "//team:hush@") + "orp?key=hush", {UPDATE: "/item"}, {"X-Key": "hush"})
        result = newsarena.replay(make_click_log(TWO_VIEWS), secret)
    assert [message.line for message in agent.received[:2]] == [
        "POST /item HTTP/1.1",
        "POST /orp?key=hush HTTP/1.1",
    ]
    assert (
        agent.received[0].headers.items() >= {"X-Key": "hush", "Authorization": "Basic dGVhbTpodXNo"}.items()
    )
    assert result.faults
    assert "hush" not in repr(result)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (Url("ftp://localhost/"), "http://"),
        (Url("http://localhost:99999/"), "malformed"),
        (Url("http://localhost/", headers={"X-Key": "a\r\nHost: b"}), "cannot be sent"),
        (Url("http://localhost/", headers={"content-length": "1"}), "set by newsarena"),
        (Url("http://localhost/", by_type={UPDATE: "http://localhost:81/"}), "must share"),
        (Url("http://localhost/", by_type={"click": "/click"}), "no message type"),
    ],
)
def test_what_cannot_be_sent_is_refused(agent, cause, short_log):
    with pytest.raises(InputError, match=cause):
        newsarena.replay(short_log, agent)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_a_guarded_run_sends_nothing_to_an_address_that_is_not_public(host, short_log):
    with serve_agent(agent := Agent()) as url, pytest.raises(AgentUnreachable, match="not public"):
        newsarena.replay(short_log, Url(url.replace("127.0.0.1", host), allowed=[]))
    assert not agent.received


def test_https_works_with_a_trusted_certificate_only(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    with serve_agent(Agent(), tls) as url:
        with pytest.raises(AgentUnreachable, match="certificate is not trusted"):
            newsarena.replay(make_click_log(TWO_VIEWS), url)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        result = newsarena.replay(make_click_log(TWO_VIEWS), url)
    assert (result.requests, result.error_rate) == (2, 0)


def test_other_user_ids_give_the_same_interval(short_log):
    plain, hashed = (
        replay_at(Agent(), log) for log in (short_log, newsarena.cut(short_log, user_key=b"key"))
    )
    assert plain.ctr_ci95 == hashed.ctr_ci95
