import pytest

import newsarena
from runner import check
from tests.runner.scripted import ERROR, EVENT, REQUEST, UPDATE, Agent, make_reply, make_response, serve_agent


def check_agent(agent):
    with serve_agent(agent) as url:
        return newsarena.check(url)


def test_a_good_agent_hears_one_message_of_each_type_and_passes():
    report = check_agent(agent := Agent())
    assert [message.type for message in agent.received] == [UPDATE, EVENT, REQUEST, ERROR]
    assert report.ok
    assert report.round_trip_ms > 0


@pytest.mark.parametrize(
    ("reply", "level", "words"),
    [
        (make_response(b"hello"), "error", "not ORP's JSON"),
        (make_response(status=404), "error", "check the URL's path"),
        (make_response(status=301, headers="Location: /new\r\n"), "error", "give the final URL"),
        (b"SSH-2.0\r\n", "error", "not valid HTTP"),
        (b"", "error", "No whole reply came"),
        (make_response(make_reply([])), "warning", "empty"),
        (make_response(make_reply([5])), "warning", "article 5"),
    ],
)
def test_what_is_wrong_with_a_reply_is_said_in_plain_words(reply, level, words, monkeypatch):
    class Wrong(Agent):
        async def send_reply(self, articles, writer):
            writer.write(reply)

    monkeypatch.setattr(check, "DEADLINE_MS", 5000)
    with serve_agent(Wrong()) as url:
        report = check.check(newsarena.Url(url), timeout_s=1)
    [finding] = [finding for finding in report.findings if finding.level != "ok"]
    assert (finding.subject, finding.level, report.ok) == (REQUEST, level, level != "error")
    assert words in finding.text


def test_a_long_round_trip_gets_a_warning(monkeypatch):
    monkeypatch.setattr(check, "DEADLINE_MS", 0.001)
    assert check_agent(Agent()).findings[-1][:2] == ("round trip", "warning")


def test_a_token_is_found_in_any_reply():
    class EchoesToken(Agent):
        async def send_acknowledgement(self, writer):
            writer.write(make_response(headers="X-Token: abc123\r\n"))

    assert check_agent(EchoesToken()).contains_token("abc123")
    assert not check_agent(Agent()).contains_token("abc123")
