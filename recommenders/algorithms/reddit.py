from collections import OrderedDict
from collections.abc import Iterator
from heapq import merge
from math import log10
from typing import Annotated, Literal

from msgspec import Meta

from recommenders.base import Article, BaseConfig, Read, Recommender, Request
from recommenders.memory import LruDict, Ranking
from recommenders.parameters import about

# Bounding the work for each message prevents a pause after a clock jump.
MAX_READS_COUNTED_PER_CALL = 100


class Reddit(Recommender):
    """Recent articles with many readers, ranked as on Reddit's front page."""

    class Config(BaseConfig):
        threshold: Annotated[
            int, about("T: readers that make an article news.", 0, 100_000, search=(1, 100))
        ] = 1
        period_s: Annotated[
            float,
            about(
                "P: the age in seconds that costs as much as ten times the readers.",
                1,
                1e7,
                search=(3600, 1e6),
            ),
        ] = 48_000.0
        dwell_s: Annotated[float, about("A read is ignored if the user's next comes sooner.", 0, 3600)] = 30.0
        formula: Annotated[
            Literal["corrected", "printed"],
            Meta(
                description="`printed` has the sign on the age, as in the paper, so old unread articles win."
            ),
        ] = "corrected"

    def __init__(self, config: Config) -> None:
        self.config = config
        self.articles: LruDict[int, tuple[float, int]] = LruDict(config.max_articles)  # published, readers
        self.pending: OrderedDict[int, Read] = OrderedDict()
        # The rank is a constant plus slope × now ÷ P, so the order of articles with one slope is stable.
        slopes = (-1, 0, 1) if config.formula == "printed" else (-1,)
        self.by_slope = {slope: Ranking(config.max_articles) for slope in slopes}

    def on_article(self, article: Article) -> None:
        _, readers = self.articles.get(article.id, (0, 0))
        self._update_rank(article.id, article.published, readers)

    def on_read(self, read: Read) -> None:
        self._count_pending_reads(read.time)
        if (last := self.pending.pop(read.user, None)) and self._has_dwelt(last, read.time):
            self._count_reader(last.article)
        if read.user:
            self.pending[read.user] = read
        else:
            self._count_reader(read.article)

    def candidates(self, request: Request) -> Iterator[int]:
        self._count_pending_reads(request.time)
        if len(self.by_slope) == 1:
            return iter(self.by_slope[-1])
        ranked = merge(*(self._iter_ranks(slope, request.time) for slope in self.by_slope))
        return (article for *_, article in ranked)

    def _iter_ranks(self, slope: int, now: float) -> Iterator[tuple[float, int, int]]:
        offset = slope * now / self.config.period_s
        return ((key - offset, slope, article) for key, _, article in self.by_slope[slope].sorted_entries)

    def _has_dwelt(self, read: Read, now: float) -> bool:
        # Times are integer milliseconds, so half a millisecond absorbs the floating-point error.
        return now - read.time > self.config.dwell_s - 0.0005

    def _count_pending_reads(self, now: float) -> None:
        for _ in range(MAX_READS_COUNTED_PER_CALL):
            read = next(iter(self.pending.values()), None)
            if not read or not (self._has_dwelt(read, now) or len(self.pending) > self.config.max_users):
                return
            self._count_reader(self.pending.pop(read.user).article)

    def _count_reader(self, article: int) -> None:
        if article in self.articles:
            published, readers = self.articles[article]
            self._update_rank(article, published, readers + 1)

    def _update_rank(self, article: int, published: float, readers: int) -> None:
        evicted = self.articles.put(article, (published, readers))
        for ranking in self.by_slope.values():
            ranking.discard(article)
            if evicted:
                ranking.discard(evicted[0])
        excess = readers - self.config.threshold
        sign, votes = (excess > 0) - (excess < 0), log10(max(abs(excess), 1))
        slope, votes = (-sign, votes) if self.config.formula == "printed" else (-1, sign * votes)
        self.by_slope[slope].put(article, votes - slope * published / self.config.period_s)
