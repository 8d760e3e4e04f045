"""A simulated news site, which sends form-encoded ORP messages to an in-process agent."""

import json
import random
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from msgspec.structs import asdict

from recommenders import orp
from recommenders.agent import Agent
from runner.references import AgentReference, parse_agent

START = 1_500_000_000


def encode_form(message_type: str, body: object) -> bytes:
    return urlencode({"type": message_type, "body": json.dumps(body)}).encode()


def make_view(
    user: int, article: int, at: float = 0, publisher: int = 1, region: int = 0, **fields: Any
) -> dict[str, Any]:
    simple = {orp.ARTICLE: article, orp.PUBLISHER: publisher, orp.USER: user, orp.REGION: region}
    return {"context": {"simple": simple}, "timestamp": round((START + at) * 1000), **fields}


class Site:
    """`at` is a time in seconds from `START`. Other keyword arguments become fields of the message."""

    def __init__(self, algorithm: AgentReference, **parameters: Any) -> None:
        default = parse_agent(algorithm).create_recommender()
        self.agent = Agent(asdict(default.config) | parameters, default.algorithm)

    def send(self, message_type: str, body: object) -> list[int] | None:
        return self.agent.handle(orp.read_message(encode_form(message_type, body)))

    def publish(self, article: int, at: float = 0, publisher: int = 1, flag: int = 0, **fields: Any) -> None:
        created = datetime.fromtimestamp(START + at, UTC).strftime(orp.DATE_FORMAT)
        body = {"id": article, "domainid": publisher, "created_at": created, "flag": flag}
        self.send(orp.UPDATE, body | fields)

    def read(self, user: int, *articles: int, **fields: Any) -> None:
        for article in articles:
            self.send(orp.EVENT, make_view(user, article, type="impression", **fields))

    def visit(self, user: int, *articles: int, **fields: Any) -> None:
        self.read(user, *articles[:-1], **fields)
        self.read(user, articles[-1], visit_end=True, **fields)

    def request(self, user: int = 0, article: int = 0, **fields: Any) -> list[int]:
        return self.send(orp.REQUEST, make_view(user, article, **fields)) or []

    def generate_traffic(
        self, visits: int = 60, articles: Sequence[int] = range(1, 21), seed: int = 0, publisher: int = 1
    ) -> list[list[int]]:
        """Publish `articles` with synthetic content, send visits of three, and return the reply to each."""
        for index, article in enumerate(articles):
            content = {"title": f"Story on topic{index % 5}", "keywords": [f"keyword{index % 4}"]}
            self.publish(article, 0, publisher, 0, categories=[1 + index % 3], **content)
        rng, replies = random.Random(seed), []
        for at in range(visits):
            *first, last = rng.sample(articles, 3)
            fields = {"at": at, "publisher": publisher, "region": 1 + at % 2}
            self.read(1000 + at, *first, **fields)
            replies.append(self.request(1000 + at, last, visit_end=True, **fields))
        return replies
