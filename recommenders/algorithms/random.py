import random
from collections.abc import Iterator
from typing import Annotated

from recommenders.base import Article, BaseConfig, Recommender, Request
from recommenders.memory import LruDict
from recommenders.parameters import about


class Random(Recommender):
    """Known articles in a random order, as a baseline."""

    class Config(BaseConfig):
        seed: Annotated[int, about("Seed of the random number generator.", 0, 2**32)] = 0

    def __init__(self, config: Config) -> None:
        self.random = random.Random(config.seed)
        self.known: LruDict[int, None] = LruDict(config.max_articles)
        self.pool: list[int] = []

    def on_article(self, article: Article) -> None:
        if article.id not in self.known:
            self.pool.append(article.id)
        if evicted := self.known.put(article.id, None):
            self.pool.remove(evicted[0])

    def candidates(self, request: Request) -> Iterator[int]:
        """Run a lazy Fisher-Yates shuffle, one swap for each article that is consumed."""
        pool = self.pool
        for index in range(len(pool)):
            swap_index = self.random.randrange(index, len(pool))
            pool[index], pool[swap_index] = pool[swap_index], pool[index]
            yield pool[index]
