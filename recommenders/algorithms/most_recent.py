from collections.abc import Iterable
from typing import Annotated

from recommenders.base import Article, BaseConfig, Recommender, Request
from recommenders.memory import Ranking
from recommenders.parameters import about


class MostRecent(Recommender):
    """The newest articles first."""

    class Config(BaseConfig):
        size: Annotated[int, about("Articles kept.", 1, 10_000, search=(20, 200))] = 100

    def __init__(self, config: Config) -> None:
        self.newest = Ranking(config.size)

    def on_article(self, article: Article) -> None:
        self.newest.put(article.id, article.published)

    def candidates(self, request: Request) -> Iterable[int]:
        return self.newest
