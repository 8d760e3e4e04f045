from array import array
from collections.abc import Iterable
from math import inf
from typing import Annotated

import numpy as np

from recommenders.arrays import grow_rows
from recommenders.base import BaseConfig, Read, Recommender, Request, VisitGap
from recommenders.memory import LruDict
from recommenders.parameters import about
from recommenders.slots import SlotAllocator

# The number of articles in a row of the visit table. A longer visit continues in a new row.
ROW_WIDTH = 8
# Neighbours are looked up by this many of the current visit's latest articles.
LOOKUP_ARTICLE_COUNT = 3
POPULARITY_HALF_LIFE_S = 400
# This pseudo-count reduces the weight of popularity when there are few reads.
POPULARITY_PRIOR = 100
ONES = np.ones(ROW_WIDTH)


class SessionKnn(Recommender):
    """The articles of the visits that are most like this one, weighted by position and recency."""

    class Config(BaseConfig):
        visit_gap_s: VisitGap = 6000.0
        visits: Annotated[int, about("Latest visits kept.", 10, 60_000)] = 20_000
        sample: Annotated[int, about("Latest visits indexed per article.", 1, 5000, search=(100, 500))] = 160
        neighbours: Annotated[int, about("Nearest visits that vote.", 1, 5000, search=(100, 800))] = 400
        half_life_s: Annotated[
            float, about("The age in seconds at which a visit counts half.", 10, 1e7, search=(300, 7200))
        ] = 4000.0
        earlier: Annotated[
            float, about("The weight of a read relative to the next one.", 0.01, 1, search=(0.1, 1))
        ] = 0.15
        further: Annotated[
            float, about("A vote's factor for each step from the shared article.", 0.01, 1, search=(0.3, 1))
        ] = 0.6
        backward: Annotated[
            float, about("A vote's factor for an article before the shared one.", 0.01, 1, search=(0.1, 1))
        ] = 0.13
        prior: Annotated[float, about("Votes that popularity casts.", 0, 1000, search=(0.3, 30))] = 0.5

    def __init__(self, config: Config) -> None:
        self.config = config
        self.slots = SlotAllocator(config.max_articles)
        self.visits = np.zeros((0, ROW_WIDTH), np.int16)
        self.lengths = np.zeros(0, np.int16)
        self.times = np.zeros(0)
        self.row_count = 0
        self.open_rows: LruDict[int, int] = LruDict(config.visits)
        self.rows_by_slot: dict[int, array[int]] = {}
        self.popularity = np.zeros(1)
        self.decayed_at = -inf
        steps = np.arange(ROW_WIDTH) - np.arange(ROW_WIDTH)[:, None]
        self.position_weights = config.further ** (abs(steps) - 1.0) * np.where(steps < 0, config.backward, 1)

    def on_read(self, read: Read) -> None:
        # A visit of one article gives a neighbour no candidates, so it is stored from its second article.
        if not read.visit or read.article in read.visit:
            return
        row = self._get_or_create_row(read)
        self.times[row] = read.time
        if read.time > self.decayed_at + POPULARITY_HALF_LIFE_S / 40:
            self.popularity *= 0.5 ** ((read.time - self.decayed_at) / POPULARITY_HALF_LIFE_S)
            self.decayed_at = read.time
        slot = self._append_article(row, read.article)
        self.popularity[slot] += 1

    def _get_or_create_row(self, read: Read) -> int:
        size = self.config.visits
        row_id = self.open_rows.get(read.user, -size - 1)
        if len(read.visit) == 1 or row_id < self.row_count - size or self.lengths[row_id % size] == ROW_WIDTH:
            row_id, self.row_count = self.row_count, self.row_count + 1
            if row_id == len(self.visits) < size:
                self.visits = grow_rows(self.visits, size)
                self.lengths = grow_rows(self.lengths, size)
                self.times = grow_rows(self.times, size)
            self.open_rows.put(read.user, row_id)
            self.visits[row_id % size] = self.lengths[row_id % size] = 0
            self._append_article(row_id % size, read.visit[-1])
        return row_id % size

    def _append_article(self, row: int, article: int) -> int:
        slot = self.slots.assign_slot(article, self._clear_slot)
        if slot == len(self.popularity):
            self.popularity = grow_rows(self.popularity, self.slots.slot_count)
        self.visits[row, self.lengths[row]] = slot
        self.lengths[row] += 1
        rows = self.rows_by_slot.setdefault(slot, array("H"))
        rows.append(row)
        del rows[: -self.config.sample]
        return slot

    def _clear_slot(self, slot: int) -> None:
        # Rows that have dropped out of `rows_by_slot` may still contain the slot.
        self.visits[self.visits == slot] = self.popularity[slot] = 0
        del self.rows_by_slot[slot]

    def candidates(self, request: Request) -> Iterable[int]:
        config = self.config
        query, is_neighbour = np.zeros(len(self.slots.articles)), np.zeros(len(self.visits), bool)
        for steps, article in enumerate(reversed(request.visit[-ROW_WIDTH:])):
            if slot := self.slots.by_article.get(article):
                query[slot] = config.earlier**steps
                if steps < LOOKUP_ARTICLE_COUNT:
                    is_neighbour.put(self.rows_by_slot[slot], True)
        rows = is_neighbour.nonzero()[0]
        visits = self.visits.take(rows, 0).astype(np.intp)
        shared = query.take(visits)
        similarity = shared.dot(ONES) / np.sqrt(self.lengths.take(rows))
        # The decay is slower than exponential, so that a rarely read article keeps its neighbours.
        similarity /= ((request.time - self.times.take(rows)) / config.half_life_s) ** 1.5 + 1
        if len(rows) > config.neighbours:
            similarity[similarity.argpartition(-config.neighbours)[: -config.neighbours]] = 0

        # Positions are relative to the shared article that this user read last.
        weights = self.position_weights.take(shared.argmax(1), 0) * similarity[:, None]
        popularity = self.popularity[: len(query)]
        votes = popularity * (config.prior / (popularity.sum() + POPULARITY_PRIOR))
        votes += np.bincount(visits.ravel(), weights.ravel(), len(query))
        votes[0] = 0
        # Articles with negligible votes are dropped, because sorting them would dominate the cost.
        best = (votes > votes.max() / 1000).nonzero()[0]
        return map(self.slots.articles.__getitem__, best[(-votes[best]).argsort(kind="stable")].tolist())
