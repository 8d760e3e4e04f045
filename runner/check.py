"""The connection check: sends one ORP message of each type, and diagnoses each response."""

import time
from statistics import median
from typing import Literal, NamedTuple, cast

import polars as pl
import uvloop

from recommenders import orp
from runner.agents import Agent, Url
from runner.drivers.http.encode import encode, encode_error
from runner.drivers.http.endpoint import Endpoint
from runner.drivers.http.pool import Pool, Response
from runner.errors import InputError
from runner.hosts import create_host
from runner.logs.schema import SCHEMA, Kind
from runner.records import MessageType

TIMEOUT_S = 5.0
"""The same as a scenario's default `timeout_s`, so that the check is no stricter than a run."""
DEADLINE_MS = 100
SLOW_SHARE = 0.3
LIMIT = 6
# The check uses its own publisher and an old timestamp, so that it does not affect an agent's real data.
PUBLISHER, ARTICLE, TIME = 999_999_999, 999_999_001, 1_400_000_000_000
EXAMPLE = f'{{"recs": {{"ints": {{"{orp.RECOMMENDED}": [1, 2]}}}}}}'

Level = Literal["ok", "warning", "error"]


class Diagnostic(NamedTuple):
    subject: str
    level: Level
    text: str


class CheckReport(NamedTuple):
    findings: list[Diagnostic]
    round_trip_ms: float | None = None
    replies: bytes = b""
    output: str = ""
    """What a hosted agent printed."""

    @property
    def ok(self) -> bool:
        return all(finding.level != "error" for finding in self.findings)

    def contains_token(self, token: str) -> bool:
        return token.encode() in self.replies


def check(agent: Url, timeout_s: float = TIMEOUT_S) -> CheckReport:
    try:
        responses = uvloop.run(_send_messages(Endpoint(agent), timeout_s))
    except InputError as error:
        return CheckReport([Diagnostic("connection", "error", str(error))])
    findings = [
        Diagnostic(orp.TYPES[type_], *_diagnose_response(type_, response))
        for type_, response in responses.items()
    ]
    times = [response.seconds * 1000 for response in responses.values() if response.status]
    round_trip_ms = median(times) if times else None
    if round_trip_ms and round_trip_ms > SLOW_SHARE * DEADLINE_MS:
        text = f"It takes {round_trip_ms:.0f} ms of the {DEADLINE_MS} ms deadline: move the agent closer."
        findings.append(Diagnostic("round trip", "warning", text))
    return CheckReport(findings, round_trip_ms, b"".join(response.raw for response in responses.values()))


def check_agent(agent: Agent) -> CheckReport:
    """Check an agent of any kind. A hosted one is started for the check."""
    if not agent.is_hosted:
        return check(cast(Url, agent))
    with create_host(agent) as host:
        report = check(host.start())
        # The supervisor reports what the agent printed with its next sample.
        time.sleep(0 if report.ok else 0.2)
        return report._replace(output=host.get_output())


async def _send_messages(endpoint: Endpoint, timeout_s: float) -> dict[MessageType, Response]:
    pool = Pool(endpoint, 1, timeout_s)
    responses: dict[MessageType, Response] = {}
    try:
        await pool.connect_first_address()
        for type_, message in _make_messages().items():
            try:
                responses[type_] = await pool.send_one(endpoint.heads[type_] + message)
            except InputError as error:
                responses[type_] = Response(failure=str(error))
    finally:
        await pool.close()
    return responses


def _make_messages() -> dict[MessageType, bytes]:
    """Return an update, a read of that article, another user's request, and an error notification."""
    types = [MessageType.UPDATE, MessageType.EVENT, MessageType.REQUEST]
    rows = pl.DataFrame(
        {
            "kind": [Kind.UPDATE, Kind.IMPRESSION, Kind.REQUEST],
            "user": [0, 1, 2],
            "article": [ARTICLE, ARTICLE, 0],
        }
    ).with_columns(time=TIME, publisher=PUBLISHER, type=pl.Series(types))
    table = pl.concat([SCHEMA.to_frame(), rows], how="diagonal_relaxed")
    messages = dict(zip(types, map(str.encode, encode(table, LIMIT)), strict=True))
    return messages | {
        MessageType.ERROR: encode_error(orp.TIMEOUT, "This is only a connection check.", TIME, 1)
    }


def _diagnose_response(type_: MessageType, response: Response) -> tuple[Level, str]:
    if response.failure:
        return "error", response.failure
    if 300 <= response.status < 400:
        return (
            "error",
            f"The reply is a redirect ({response.status}), and none is followed: give the final URL.",
        )
    if response.status >= 400:
        hint = (
            "check the URL's path, and that it takes POST"
            if response.status in (404, 405)
            else "see the agent's log"
        )
        # No metric depends on how an error notification is answered.
        level: Level = "warning" if type_ == MessageType.ERROR else "error"
        return level, f"The reply's status is {response.status}, where 200 is expected: {hint}."
    if type_ != MessageType.REQUEST:
        return "ok", "Accepted."
    if not response.status:
        return "error", f"The agent closed the connection with no reply: answer with JSON like {EXAMPLE}."
    return _diagnose_reply(response)


def _diagnose_reply(response: Response) -> tuple[Level, str]:
    try:
        articles = orp.read_reply(response.body)
    except (ValueError, RecursionError) as error:
        return "error", f"The reply is not ORP's JSON ({error}): answer like {EXAMPLE}."
    if response.seconds * 1000 > DEADLINE_MS:
        return (
            "warning",
            f"The reply took {response.seconds * 1000:.0f} ms: after {DEADLINE_MS} ms it earns no clicks.",
        )
    if unknown_ids := set(articles) - {ARTICLE}:
        return "warning", f"The reply names article {min(unknown_ids)}, which this publisher never announced."
    if len(articles) > 1:
        return "warning", "The reply names the same article twice; only the first counts."
    if not articles:
        return "warning", "The reply is well formed but empty, though the publisher has an article to offer."
    return "ok", "Answered with the article that was announced."
