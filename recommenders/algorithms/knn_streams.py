from collections import Counter, deque
from collections.abc import Iterable
from itertools import chain
from math import sqrt
from typing import Annotated

from recommenders.base import BaseConfig, Recommender, Request, VisitGap
from recommenders.memory import sort_by_score
from recommenders.parameters import about


class KnnStreams(Recommender):
    """The most frequent articles in the nearest of the last few finished visits."""

    class Config(BaseConfig):
        visit_gap_s: VisitGap = 130.0
        visits: Annotated[int, about("W: finished visits in the buffer.", 1, 5000, search=(30, 1000))] = 800
        neighbours: Annotated[int, about("K: nearest visits that vote.", 1, 5000, search=(10, 300))] = 300

    def __init__(self, config: Config) -> None:
        self.neighbours = config.neighbours
        self.buffer: deque[tuple[int, ...]] = deque(maxlen=config.visits)

    def on_visit_end(self, visit: tuple[int, ...]) -> None:
        self.buffer.appendleft(visit)

    def candidates(self, request: Request) -> Iterable[int]:
        query = frozenset(request.visit)
        overlapping = [visit for visit in self.buffer if not query.isdisjoint(visit)]
        overlapping.sort(
            key=lambda visit: len(query.intersection(visit)) / sqrt(len(query) * len(visit)), reverse=True
        )
        return sort_by_score(Counter(chain.from_iterable(overlapping[: self.neighbours])))
