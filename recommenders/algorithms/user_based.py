from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from itertools import chain
from math import sqrt
from typing import Annotated

from recommenders.base import BaseConfig, Read, Recommender, Request
from recommenders.memory import LruDict, sort_by_score
from recommenders.parameters import about


class UserBased(Recommender):
    """The articles of the users whose latest reads are most like this user's."""

    class Config(BaseConfig):
        profile: Annotated[int, about("Latest reads by which users are compared.", 2, 50, search=(2, 10))] = 3
        readers: Annotated[
            int, about("Latest readers indexed for each article.", 1, 1000, search=(20, 120))
        ] = 120
        neighbours: Annotated[int, about("Nearest users who vote.", 1, 1000, search=(20, 120))] = 120

    def __init__(self, config: Config) -> None:
        self.config = config
        self.profiles: LruDict[int, tuple[int, ...]] = LruDict(config.max_users)
        self.readers: LruDict[int, deque[int]] = LruDict(config.max_articles)

    def on_read(self, read: Read) -> None:
        # A profile of one read gives a neighbour no candidates, so a user is indexed from the second read.
        if not read.history or read.article in read.history:
            return
        profile = (*read.history, read.article)[-self.config.profile :]
        for article in profile[-1:] if read.user in self.profiles else profile:
            readers = self.readers.get(article) or deque(maxlen=self.config.readers)
            readers.append(read.user)
            self.readers.put(article, readers)
        self.profiles.put(read.user, profile)

    def candidates(self, request: Request) -> Iterable[int]:
        query = request.history[-self.config.profile :]
        overlaps = Counter(chain.from_iterable(reversed(self.readers.get(a, ())) for a in reversed(query)))
        del overlaps[request.user]
        votes: defaultdict[int, float] = defaultdict(float)
        for user in sort_by_score(overlaps)[: self.config.neighbours]:
            if neighbour_profile := self.profiles.get(user):
                cosine = overlaps[user] / sqrt(len(query) * len(neighbour_profile))
                for article in neighbour_profile:
                    votes[article] += cosine
        return sort_by_score(votes)
