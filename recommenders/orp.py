"""The messages of the Open Recommendation Platform (ORP). Only this module defines the vector numbers."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Struct, field
from yarl import query_to_pairs

from recommenders import content
from recommenders.base import UNKNOWN_CONTEXT, Article, Context

REQUEST: Final = "recommendation_request"
EVENT: Final = "event_notification"
UPDATE: Final = "item_update"
ERROR: Final = "error_notification"
TYPES: Final = (REQUEST, EVENT, UPDATE, ERROR)

# Existing ORP agents reject the charset in lower case.
CONTENT_TYPE: Final = "application/x-www-form-urlencoded; charset=UTF-8"
RUN_HEADER: Final = "X-Newsarena-Run"
DATE_FORMAT: Final = "%Y-%m-%dT%H:%M:%S%z"

# Vectors of a context's `simple`, `lists` and `clusters`.
BROWSER: Final = "4"
OPERATING_SYSTEM: Final = "6"
REGION: Final = "7"
ARTICLE: Final = "25"
PUBLISHER: Final = "27"
REFERRER: Final = "44"
DEVICE: Final = "47"
USER: Final = "57"
CATEGORY: Final = "11"
KEYWORD: Final = "33"
# The vector of a reply's `ints`.
RECOMMENDED: Final = "3"

# An update's title is this prefix and the article's id if the log has no content.
PLACEHOLDER_TITLE: Final = "Article "

# These error notification codes are specific to newsarena, because no ORP source defines any.
UNKNOWN_ARTICLE: Final = 400
TIMEOUT: Final = 408
FAILURE: Final = 500


class Ints(Struct, gc=False):
    articles: list[int] | None = field(name=RECOMMENDED, default=None)


class Recs(Struct, gc=False):
    ints: Ints | list[int] | None = None

    @property
    def articles(self) -> list[int]:
        return (self.ints.articles if isinstance(self.ints, Ints) else self.ints) or []


class Reply(Struct, gc=False):
    # PHP writes an empty object as [].
    recs: Recs | tuple[()] | None
    newsarena_fallback: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    """How many of the articles came from the fallback. Only a recommender that the runner hosts sends it."""

    @property
    def articles(self) -> list[int]:
        return self.recs.articles if self.recs else []


decode_reply = msgspec.json.Decoder(Reply, strict=False).decode


def read_reply(body: bytes) -> list[int]:
    """Return the articles in a reply. Raise `msgspec.DecodeError` if `body` is not a valid reply."""
    return decode_reply(body).articles


def write_reply(articles: list[int], fallback_count: int | None = None) -> bytes:
    if fallback_count is None:
        return b'{"recs":{"ints":{"3":%b}}}' % msgspec.json.encode(articles)
    return b'{"recs":{"ints":{"3":%b}},"newsarena_fallback":%d}' % (
        msgspec.json.encode(articles),
        fallback_count,
    )


Milliseconds = Annotated[int, Meta(ge=-(10**15), le=10**15)]


class Simple(Struct, frozen=True, gc=False):
    article: int | None = field(name=ARTICLE, default=None)
    publisher: int | None = field(name=PUBLISHER, default=None)
    user: int | None = field(name=USER, default=None)
    region: Any = field(name=REGION, default=0)
    device: Any = field(name=DEVICE, default=0)
    os: Any = field(name=OPERATING_SYSTEM, default=0)
    browser: Any = field(name=BROWSER, default=0)
    referrer: Any = field(name=REFERRER, default=0)

    def get_context(self) -> Context:
        values = self.region, self.device, self.os, self.browser, self.referrer
        return Context(*map(content.to_code, values)) if any(values) else UNKNOWN_CONTEXT


class Vectors(Struct, gc=False):
    simple: Simple | tuple[()] = ()
    lists: msgspec.Raw = msgspec.Raw()
    clusters: msgspec.Raw = msgspec.Raw()


Tags = tuple[content.Json, content.Json]
"""The `lists` and `clusters` of a view's context, which describe its article."""
NO_TAGS: Final[Tags] = (None, None)


def complete_article(article: Article, tags: Tags) -> Article:
    """Fill in the categories and keywords that `article` lacks. plista sends them only with views."""
    lists, clusters = tags
    return msgspec.structs.replace(
        article,
        categories=article.categories or content.to_categories(content.decode_vector(lists, CATEGORY)),
        keywords=article.keywords or content.to_keywords(content.decode_vector(clusters, KEYWORD)),
    )


class View(Struct, kw_only=True, gc=False):
    context: Vectors | tuple[()]
    timestamp: Milliseconds | None = None
    visit_end: bool = False

    def get_ids(self) -> tuple[int, int, int]:
        """Return the ids of the publisher, the user and the article. An unknown id is 0."""
        simple = self.context and self.context.simple
        return (simple.publisher or 0, simple.user or 0, simple.article or 0) if simple else (0, 0, 0)

    def get_context(self) -> Context:
        simple = self.context and self.context.simple
        return simple.get_context() if simple else UNKNOWN_CONTEXT

    def get_tags(self) -> Tags:
        return (self.context.lists, self.context.clusters) if self.context else NO_TAGS


class RecommendationRequest(View, gc=False):
    limit: Annotated[int, Meta(ge=0, le=10_000)] | None = None


class EventNotification(View, gc=False):
    type: Literal["impression", "impression_empty", "click"] | None = None
    event_type: str | None = None
    """The name of the `type` field in plista's logs."""
    recs: Recs | tuple[()] | None = None

    @property
    def is_click(self) -> bool:
        """A click's context describes the page that it was made on, not the clicked article."""
        return (self.type or self.event_type) == "click"

    def get_ids(self) -> tuple[int, int, int]:
        publisher, user, article = View.get_ids(self)
        if self.is_click:
            article = next(iter(self.recs.articles), 0) if self.recs else 0
        return publisher, user, article

    def get_tags(self) -> Tags:
        return NO_TAGS if self.is_click else View.get_tags(self)


class ItemUpdate(Struct, gc=False):
    id: int
    domainid: int
    flag: int | None = None
    created_at: str | int | None = None
    published_at: str | int | None = None
    categories: Any = None
    title: Any = None
    text: Any = None
    url: Any = None
    keywords: Any = None

    def make_article(self, published: float) -> Article:
        return Article(
            self.id,
            published,
            content.to_categories(self.categories),
            "" if self.title == f"{PLACEHOLDER_TITLE}{self.id}" else content.to_text(self.title),
            content.to_text(self.text),
            content.to_text(self.url),
            content.to_keywords(self.keywords),
        )

    def parse_publication_time(self) -> float | None:
        """Return epoch seconds, or `None` if no date can be parsed, which does not invalidate the update."""
        for text in self.published_at, self.created_at:
            with suppress(ValueError):
                date = datetime.fromisoformat(str(text))
                return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        return None


class ErrorNotification(Struct, gc=False):
    pass


Message = RecommendationRequest | EventNotification | ItemUpdate | ErrorNotification

_DECODERS: dict[str, msgspec.json.Decoder[Message]] = {
    REQUEST: msgspec.json.Decoder(RecommendationRequest, strict=False),
    EVENT: msgspec.json.Decoder(EventNotification, strict=False),
    UPDATE: msgspec.json.Decoder(ItemUpdate, strict=False),
    ERROR: msgspec.json.Decoder(ErrorNotification, strict=False),
}


def read_message(form: bytes) -> Message:
    """Parse the body of a POST. Raise `ValueError` with the cause if it is not a valid message."""
    fields = dict(query_to_pairs(form.decode(errors="replace"), max_fields=16))
    decoder = _DECODERS.get(fields.get("type", ""))
    if decoder is None or "body" not in fields:
        raise ValueError(f"send the form type=TYPE&body=JSON, with a type of {', '.join(TYPES)}")
    try:
        return decoder.decode(fields["body"])
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
