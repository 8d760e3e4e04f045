"""Dispatches ORP messages to a recommender, independently of HTTP."""

from collections.abc import Mapping
from typing import Any

from recommenders import config, orp
from recommenders.base import Context, Recommender
from recommenders.memory import LruDict
from recommenders.parameters import convert
from recommenders.publisher import Publisher

DEFAULT_LIMIT = 6
MAX_PUBLISHERS = 1024


class Agent:
    def __init__(self, mapping: Mapping[str, Any], algorithm: type[Recommender] | None = None) -> None:
        """`mapping` is a built-in's config, or with `algorithm`, only the parameters of that class."""
        self.algorithm, self.config = (
            (algorithm, convert(mapping, algorithm.Config)) if algorithm else config.parse_config(mapping)
        )
        self.publishers: LruDict[int, Publisher] = LruDict(MAX_PUBLISHERS)
        self.fallback_count = 0
        """How many articles of the last list came from the fallback."""

    def reset_state(self) -> None:
        self.publishers.clear()

    def handle(self, message: orp.Message) -> list[int] | None:
        """Update the model. Return the recommended articles for a request, and `None` for a notification."""
        if isinstance(message, orp.View):
            limit = None
            if isinstance(message, orp.RecommendationRequest):
                limit = DEFAULT_LIMIT if message.limit is None else message.limit
            return self.handle_view(
                *message.get_ids(),
                message.timestamp,
                message.get_context(),
                message.get_tags(),
                limit,
                message.visit_end,
            )
        if isinstance(message, orp.ItemUpdate) and message.id:
            self._get_or_create_publisher(message.domainid).update_article(message)
        return None

    def handle_view(
        self,
        publisher_id: int,
        user_id: int,
        article: int,
        timestamp_ms: int | None,
        context: Context,
        tags: orp.Tags,
        limit: int | None,
        visit_end: bool,
    ) -> list[int] | None:
        """A view with a `limit` is a request."""
        publisher, articles = self._get_or_create_publisher(publisher_id), None
        user = publisher.record_view(user_id, article, timestamp_ms, context, tags)
        if limit is not None:
            articles, self.fallback_count = publisher.recommend(user, article, context, limit)
        if visit_end:
            publisher.users.end_visit(user)
        return articles

    def _get_or_create_publisher(self, publisher_id: int) -> Publisher:
        publisher = self.publishers.get(publisher_id) or Publisher(self.algorithm, self.config)
        self.publishers.put(publisher_id, publisher)
        return publisher
