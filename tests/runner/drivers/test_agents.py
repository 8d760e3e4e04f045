"""Agents as they really behave, and as they misbehave."""

import asyncio
import json
import socket

import pytest

import newsarena
from tests.runner.factories import make_command, replay_at
from tests.runner.scripted import ERROR, Agent, make_reply, make_response, reset

pytestmark = pytest.mark.serial

STYLES = {
    "as html": lambda ids: make_response(make_reply(ids), headers="Content-Type: text/html\r\n"),
    "ids as strings": lambda ids: make_response(make_reply(map(str, ids))),
    "no vector": lambda ids: make_response(json.dumps({"recs": {"ints": ids}}).encode()),
    "with scores": lambda ids: make_response(
        json.dumps({"recs": {"ints": {"3": ids}, "floats": {"2": [0.5]}}}).encode()
    ),
    "too many": lambda ids: make_response(make_reply(ids + [1] * (len(ids) == 6))),
    "after a 100": lambda ids: b"HTTP/1.1 100 Continue\r\n\r\n" + make_response(make_reply(ids)),
    "bare line feeds": lambda ids: make_response(make_reply(ids)).replace(b"\r\n", b"\n"),
    "chunked": lambda ids: (
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        + b"".join(b"1\r\n%c\r\n" % byte for byte in make_reply(ids))
        + b"0\r\n\r\n"
    ),
}
CLOSING_STYLES = {
    "HTTP/1.0": lambda ids: b"HTTP/1.0 200 OK\r\n\r\n" + make_reply(ids),
    "connection: close": lambda ids: make_response(make_reply(ids), headers="Connection: close\r\n"),
}


def get_scores(result):
    return result.ended, result.error_rate, result.ctr, result.ndcg, result.bad_item_rate, result.messages


@pytest.fixture(scope="module")
def plain(short_log):
    result = replay_at(Agent(), short_log)
    assert result.ctr > 0 == result.error_rate
    return get_scores(result)


@pytest.mark.parametrize("style", STYLES | CLOSING_STYLES)
def test_every_style_of_reply_scores_the_same(style, short_log, plain):
    class Styled(Agent):
        async def send_reply(self, articles, writer):
            writer.write((STYLES | CLOSING_STYLES)[style](articles))
            if style in CLOSING_STYLES:
                writer.close()

    assert get_scores(replay_at(Styled(), short_log)) == plain


@pytest.mark.parametrize("reply", [make_response(b"\xff thanks"), b"HTTP/1.1 204 No Content\r\n\r\n", b""])
def test_a_notification_may_be_answered_with_any_text_or_none(reply, short_log, plain):
    class Casual(Agent):
        async def send_acknowledgement(self, writer):
            writer.write(reply) if reply else writer.close()

    result = replay_at(Casual(), short_log)
    assert (get_scores(result), result.faults) == (plain, [])


def test_closing_after_each_reply_without_saying_so_is_no_fault(short_log, plain):
    class Abrupt(Agent):
        async def handle(self, message, writer):
            await super().handle(message, writer)
            writer.close()

    assert get_scores(replay_at(Abrupt(), short_log)) == plain


def test_closing_an_idle_connection_is_no_fault(short_log):
    agent = Agent()
    agent.idle_s = 0.05
    result = replay_at(agent, short_log, "steady", rate=20, duration_s=1.5)
    assert (result.error_rate, result.faults) == (0, [])


def test_failing_until_it_has_learnt_costs_only_those_requests(short_log):
    class Cold(Agent):
        async def send_reply(self, articles, writer):
            writer.write(
                make_response(make_reply(articles)) if articles else make_response(b"no articles yet", 500)
            )

    result = replay_at(Cold(), short_log, warmup=0)
    assert (result.ended, result.unranked_reason) == ("complete", None)
    assert 0 < result.error_rate < 0.02
    assert "no articles yet" in result.faults[0].reply


def test_a_request_that_the_agent_resets_is_not_sent_again(short_log):
    class Flaky(Agent):
        requests = 0

        async def send_reply(self, articles, writer):
            self.requests += 1
            reset(writer) if self.requests % 10 == 0 else writer.write(make_response(make_reply(articles)))

    assert replay_at(Flaky(), short_log).error_rate == pytest.approx(0.1, abs=0.02)


async def stream_forever(writer, head):
    writer.write(head)
    while not writer.is_closing():
        writer.write(b"x" * 65536)
        await writer.drain()
        await asyncio.sleep(0)


async def reply_once(writer, reply):
    writer.write(reply)
    writer.close()


async def reset_connection(writer):
    reset(writer)


FAULTS = {
    "not valid HTTP": lambda writer: reply_once(writer, b"\x00\xffgarbage"),
    "not ORP's JSON": lambda writer: reply_once(writer, make_response(b"<html>")),
    "not ORP's JSON: Object missing": lambda writer: reply_once(writer, make_response(b'{"items": [1]}')),
    "not ORP's JSON: max": lambda writer: reply_once(writer, make_response(b'{"a":' + b"[" * 100_000)),
    "status is 302": lambda writer: reply_once(
        writer, make_response(status=302, headers="Location: /elsewhere\r\n")
    ),
    "middle of the reply": lambda writer: reply_once(writer, make_response(make_reply([1]))[:-3]),
    "no reply": lambda writer: reply_once(writer, b""),
    "reset": reset_connection,
    "went on past": lambda writer: stream_forever(writer, b"HTTP/1.1 200 OK\r\n\r\n"),
    "past 256 KiB": lambda writer: stream_forever(writer, b"HTTP/1.1 200 OK\r\nX-Long: "),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_an_agent_that_fails_every_request_gets_a_result_that_says_why(cause, short_log):
    class Broken(Agent):
        async def send_reply(self, articles, writer):
            await FAULTS[cause](writer)

    result = replay_at(Broken(), short_log, max_views=20)
    assert (result.ended, result.error_rate, result.ctr, result.valid) == ("died", 1, 0, True)
    assert cause in result.unranked_reason
    assert cause in result.faults[0].cause


def test_an_agent_that_hangs_is_given_up_and_the_rest_counts_as_failed(short_log):
    class Hangs(Agent):
        async def recommend(self, message):
            await asyncio.sleep(0 if len(self.received) < 200 else 100)
            return []

    result = replay_at(agent := Hangs(), short_log, timeout_s=0.5, deadline_ms=500)
    assert (result.ended, result.requests) == ("too_slow", 270)
    assert 0.5 < result.error_rate < 1
    assert result.latency_ms.max >= 500
    assert 0 < len(agent.get_messages(ERROR)) < 10


def test_an_agent_that_hangs_in_the_warmup_fails_every_request(short_log):
    class Deaf(Agent):
        async def send_acknowledgement(self, writer):
            pass

    result = replay_at(Deaf(), short_log, timeout_s=0.5, deadline_ms=500)
    assert (result.ended, result.requests, result.error_rate, result.latency_ms) == ("too_slow", 270, 1, None)


def test_an_agent_that_dies_leaves_its_last_words_and_what_was_measured(short_log):
    result = newsarena.replay(short_log, make_command("Dies"))
    assert (result.ended, result.error_rate) == ("died", 171 / 270)
    assert "giving up" in result.output
    assert result.rss_peak_mb > 5


def test_a_run_ends_at_max_run_s(short_log):
    class Slow(Agent):
        async def recommend(self, message):
            await asyncio.sleep(0.05)
            return []

    result = replay_at(Slow(), short_log, max_run_s=1)
    assert result.ended == "too_slow"
    assert "max_run_s" in result.unranked_reason


def test_an_agent_that_is_not_there_is_an_error(short_log):
    with socket.socket() as closed, pytest.raises(newsarena.AgentUnreachable, match="connection refused"):  # noqa: PT012
        closed.bind(("127.0.0.1", 0))
        newsarena.replay(short_log, f"http://127.0.0.1:{closed.getsockname()[1]}/")
