"""Size-bounded containers, which keep an agent's memory constant on a stream of any length."""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from math import exp, inf, log, log1p
from operator import itemgetter
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

Entry = tuple[float, int, int]
"""The negated score, a sequence number and the article."""

_get_article = itemgetter(2)


class LruDict(OrderedDict[K, V]):
    """A mapping of at most `max_size` keys, which evicts the least recently written one."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size

    def put(self, key: K, value: V) -> tuple[K, V] | None:
        """Store `value`, and return the evicted item, if any."""
        self[key] = value
        self.move_to_end(key)
        return self.popitem(last=False) if len(self) > self.max_size else None


class Ranking:
    """The `max_size` articles with the highest scores, in descending order.

    Ties are broken by insertion order, so that the result does not depend on article ids.
    """

    __slots__ = ("entries", "max_size", "put_count", "sorted_entries")

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.put_count = 0
        self.sorted_entries: list[Entry] = []
        self.entries: dict[int, Entry] = {}

    def __iter__(self) -> Iterator[int]:
        return map(_get_article, self.sorted_entries)

    def get_score(self, article: int, default: float) -> float:
        return -entry[0] if (entry := self.entries.get(article)) else default

    def put(self, article: int, score: float) -> None:
        self.discard(article)
        self.put_count += 1
        self.entries[article] = entry = (-score, self.put_count, article)
        insort(self.sorted_entries, entry)
        if len(self.sorted_entries) > self.max_size:
            del self.entries[_get_article(self.sorted_entries.pop())]

    def discard(self, article: int) -> None:
        if entry := self.entries.pop(article, None):
            del self.sorted_entries[bisect_left(self.sorted_entries, entry)]


class FadingCounts(Ranking):
    """Counts that halve every `half_life_s`.

    A score is the logarithm of the count extrapolated back to time 0. All counts decay at the same rate, so
    the order changes only in `add`, and no count ever needs rescaling.
    """

    __slots__ = ("decay_rate",)

    def __init__(self, max_size: int, half_life_s: float) -> None:
        super().__init__(max_size)
        self.decay_rate = log(2) / half_life_s

    def add(self, article: int, time: float) -> None:
        log_increment = self.decay_rate * time
        self.put(article, log_increment + log1p(exp(self.get_score(article, -inf) - log_increment)))


def sort_by_score(scores: Mapping[int, float]) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)
