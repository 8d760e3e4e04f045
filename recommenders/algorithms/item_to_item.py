from collections.abc import Iterable
from typing import Annotated

from recommenders.base import BaseConfig, Read, Recommender, Request
from recommenders.memory import FadingCounts, LruDict
from recommenders.parameters import about


class ItemToItem(Recommender):
    """The articles that readers of the current one also read, with exponential decay."""

    class Config(BaseConfig):
        half_life_s: Annotated[
            float, about("Seconds in which a pair loses half its weight.", 1, 1e7, search=(120, 14_400))
        ] = 500.0
        reach: Annotated[
            int, about("Earlier reads of the user that a read is paired with.", 1, 20, search=(1, 8))
        ] = 1
        related: Annotated[
            int, about("Related articles kept for each article.", 1, 200, search=(10, 100))
        ] = 60

    def __init__(self, config: Config) -> None:
        self.config = config
        self.related: LruDict[int, FadingCounts] = LruDict(config.max_articles)

    def on_read(self, read: Read) -> None:
        for earlier in read.history[-self.config.reach :]:
            if earlier != read.article:
                self._add_pair(earlier, read.article, read.time)
                self._add_pair(read.article, earlier, read.time)

    def _add_pair(self, article: int, other: int, time: float) -> None:
        related = self.related.get(article) or FadingCounts(self.config.related, self.config.half_life_s)
        related.add(other, time)
        self.related.put(article, related)

    def candidates(self, request: Request) -> Iterable[int]:
        # If the current page is not an article, the user's last article is used.
        return self.related.get(request.history[-1], ()) if request.history else ()
