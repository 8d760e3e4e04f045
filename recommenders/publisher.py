"""The per-publisher state that all algorithms share: the clock, articles, users and the fallback."""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import chain
from math import inf
from operator import index

from msgspec.structs import replace

from recommenders import orp
from recommenders.base import Article, BaseConfig, Context, Recommender
from recommenders.memory import LruDict, sort_by_score
from recommenders.users import User, Users

MAX_WITHDRAWN = 50_000
# The fallback's window is a number of reads, not a duration, so that it is also full when traffic is low.
RECENT_READ_COUNT = 500


class Clock:
    """A monotonic clock that is driven by the timestamps of messages."""

    STALE_AFTER_S = 3600
    MAX_STALE_TIMESTAMPS = 100

    def __init__(self) -> None:
        self.now = -inf
        self.offset_s = 0.0
        self.stale_count = 0

    def advance_time(self, timestamp_ms: int | None) -> float:
        if timestamp_ms is None:
            self.now = 0.0 if self.now == -inf else self.now
            return self.now
        time = timestamp_ms / 1000 + self.offset_s
        self.stale_count = self.stale_count + 1 if time < self.now - self.STALE_AFTER_S else 0
        if time > self.now:
            self.now = time
        elif self.stale_count > self.MAX_STALE_TIMESTAMPS:
            # A timestamp in the far future, or a log that restarts, must not stop the clock permanently.
            self.offset_s += self.now - time
        return self.now


class Publisher:
    def __init__(self, algorithm: type[Recommender], config: BaseConfig) -> None:
        self.config = config
        self.recommender = algorithm(config)
        self.clock = Clock()
        self.users = Users(config, self.recommender.on_visit_end)
        self.articles: LruDict[int, Article] = LruDict(config.max_articles)
        """Titles, texts and URLs are dropped after the first read, since they would only take memory."""
        self.unread: set[int] = set()
        """The articles that have not been read since their last update."""
        self.withdrawn: LruDict[int, None] = LruDict(MAX_WITHDRAWN)
        self.recent_reads: deque[int] = deque(maxlen=RECENT_READ_COUNT)
        self.popular: list[int] = []
        self.reads_since_ranked = 0
        self.last_unknown_read = (0, 0.0)

    def update_article(self, update: orp.ItemUpdate) -> None:
        if update.flag:
            self.withdrawn.put(update.id, None)
            return
        self.withdrawn.pop(update.id, None)
        known = self.articles.get(update.id) or Article(update.id, max(self.clock.now, 0.0))
        published = update.parse_publication_time()
        article = update.make_article(
            known.published if published is None else published + self.clock.offset_s
        )
        article = replace(
            article,
            categories=article.categories or known.categories,
            keywords=article.keywords or known.keywords,
        )
        if evicted := self.articles.put(article.id, article):
            self.unread.discard(evicted[0])
        self.unread.add(article.id)
        self.recommender.on_article(article)

    def _record_first_read(self, article_id: int, tags: orp.Tags) -> None:
        known = self.articles.get(article_id)
        article = orp.complete_article(known or Article(article_id, self.clock.now), tags)
        self.unread.discard(article_id)
        if evicted := self.articles.put(article.id, replace(article, title="", text="", url="")):
            self.unread.discard(evicted[0])
        if article != known:
            self.recommender.on_article(article)

    def record_view(
        self, user_id: int, article: int, timestamp_ms: int | None, context: Context, tags: orp.Tags
    ) -> User:
        now = self.clock.advance_time(timestamp_ms)
        user = self.users.record_activity(user_id, now)
        if not article:
            return user
        if article in self.articles and article not in self.unread:
            self.articles.move_to_end(article)
        else:
            self._record_first_read(article, tags)
        # Reusing the stored id makes all histories share one int object, which saves memory.
        article = self.articles[article].id
        read = self.users.record_read(user, article, now, context)
        if not user_id:
            # An unknown user has no history, so a request's duplicate impression is detected by its time.
            if self.last_unknown_read == (article, now):
                return user
            self.last_unknown_read = (article, now)
        if read:
            self.recent_reads.append(article)
            self.reads_since_ranked += 1
            self.recommender.on_read(read)
        return user

    def recommend(self, user: User, article: int, context: Context, limit: int) -> tuple[list[int], int]:
        """Return the articles, and how many of them came from the fallback."""
        selected: list[int] = []
        excluded = set(user.history)
        if limit:
            self._select(
                self.recommender.candidates(user.make_request(article, self.clock.now, context)),
                selected,
                excluded,
                limit,
            )
        own_count = len(selected)
        if own_count < limit and self.config.fallback:
            if self.reads_since_ranked * 20 > len(self.recent_reads):
                self.popular, self.reads_since_ranked = sort_by_score(Counter(self.recent_reads)), 0
            self._select(chain(self.popular, reversed(self.articles)), selected, excluded, limit)
        return selected, len(selected) - own_count

    def _select(self, candidates: Iterable[int], selected: list[int], excluded: set[int], limit: int) -> None:
        for candidate in candidates:
            if candidate not in excluded and candidate not in self.withdrawn:
                # This turns a NumPy integer into an int, and raises `TypeError` for what is no id.
                selected.append(index(candidate))
                if len(selected) == limit:
                    return
                excluded.add(candidate)
