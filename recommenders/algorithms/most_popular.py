from collections import Counter, deque
from collections.abc import Iterable
from typing import Annotated

from recommenders.base import BaseConfig, Read, Recommender, Request
from recommenders.memory import Ranking
from recommenders.parameters import about

# The window is divided into buckets, so that its memory does not grow with the traffic.
BUCKET_COUNT = 60
MAX_ARTICLES_PER_BUCKET = 1000


class MostPopular(Recommender):
    """The articles that were read most in a time window."""

    class Config(BaseConfig):
        window_s: Annotated[
            float, about("Seconds for which a read counts.", 1, 604_800, search=(60, 10_800))
        ] = 600.0

    def __init__(self, config: Config) -> None:
        self.bucket_s = config.window_s / BUCKET_COUNT
        self.buckets: deque[tuple[float, Counter[int]]] = deque()
        self.ranking = Ranking(BUCKET_COUNT * MAX_ARTICLES_PER_BUCKET)

    def on_read(self, read: Read) -> None:
        counts = self._advance_window(read.time)
        if len(counts) < MAX_ARTICLES_PER_BUCKET or read.article in counts:
            counts[read.article] += 1
            self._add_reads(read.article, 1)

    def candidates(self, request: Request) -> Iterable[int]:
        self._advance_window(request.time)
        return self.ranking

    def _advance_window(self, time: float) -> Counter[int]:
        bucket_index = time // self.bucket_s
        if not self.buckets or self.buckets[-1][0] != bucket_index:
            self.buckets.append((bucket_index, Counter()))
            while self.buckets[0][0] <= bucket_index - BUCKET_COUNT:
                for article, read_count in self.buckets.popleft()[1].items():
                    self._add_reads(article, -read_count)
        return self.buckets[-1][1]

    def _add_reads(self, article: int, read_count: int) -> None:
        if total := self.ranking.get_score(article, 0) + read_count:
            self.ranking.put(article, total)
        else:
            self.ranking.discard(article)
