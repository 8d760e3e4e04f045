"""The interface of an algorithm. Times are seconds on the publisher's clock."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from recommenders.parameters import about

VisitGap = Annotated[float, about("Idle seconds that end a visit.", 1, 86_400, search=(30, 7200))]


class BaseConfig(Struct, forbid_unknown_fields=True):
    fallback: Annotated[bool, Meta(description="Fill a short list from recent popularity.")] = True
    max_users: Annotated[int, about("Maximum users stored for each publisher.", 1, 200_000)] = 40_000
    max_reads: Annotated[int, about("Maximum reads stored for each user.", 1, 200)] = 50
    max_articles: Annotated[int, about("Maximum articles stored for each publisher.", 10, 20_000)] = 3000
    visit_gap_s: Annotated[float, about("Idle seconds that end a visit.", 1, 86_400)] = 1800.0


class Article(Struct, frozen=True, gc=False):
    """Content that the log lacks is empty."""

    id: int
    published: float
    categories: tuple[int, ...] = ()
    title: str = ""
    text: str = ""
    url: str = ""
    keywords: tuple[str, ...] = ()


class Context(Struct, frozen=True, gc=False):
    """Integer codes that describe a view. A code is 0 if its value is unknown."""

    region: int = 0
    device: int = 0
    os: int = 0
    browser: int = 0
    referrer: int = 0


UNKNOWN_CONTEXT = Context()


class Request(Struct, frozen=True, gc=False):
    user: int
    """0 if the user is unknown."""
    article: int
    """0 if the page is not an article."""
    time: float
    history: tuple[int, ...]
    """The distinct articles that the user has read, oldest first. The current article, if any, is last."""
    visit: tuple[int, ...]
    """The suffix of `history` that belongs to the current visit."""
    last_visit_time: float | None
    """When the user's previous visit ended."""
    context: Context = UNKNOWN_CONTEXT


class Read(Struct, frozen=True, gc=False):
    user: int
    article: int
    time: float
    history: tuple[int, ...]
    """Like `Request.history`, but from just before this read. The same holds for `visit`."""
    visit: tuple[int, ...]
    request: Request
    """The request that corresponds to this view, whether or not one was sent."""

    @property
    def context(self) -> Context:
        return self.request.context


class Recommender(ABC):
    """One publisher's model. `Publisher` filters read and withdrawn articles, and applies the limit."""

    class Config(BaseConfig):
        pass

    def __init__(self, config: BaseConfig) -> None:  # noqa: B027
        """Called once for each publisher, with an instance of `Config`."""

    def on_article(self, article: Article) -> None:  # noqa: B027
        """Called before an article's first read, and again when it is updated or its content is completed."""

    def on_read(self, read: Read) -> None:  # noqa: B027
        """Called for every read. The read that a request implies is reported before `candidates`."""

    def on_visit_end(self, visit: tuple[int, ...]) -> None:  # noqa: B027
        """Called when a known user's visit ends."""

    @abstractmethod
    def candidates(self, request: Request) -> Iterable[int]:
        """Return article ids, best first. The caller consumes only as many as it needs."""
