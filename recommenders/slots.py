"""Maps article ids to small integers (slots), which index arrays."""

from collections import OrderedDict
from collections.abc import Callable, Iterable


class SlotAllocator:
    """Assigns slots 1 to `slot_count` - 1. When all are in use, evicts the least recently used article."""

    def __init__(self, slot_count: int) -> None:
        self.slot_count = slot_count
        self.by_article: OrderedDict[int, int] = OrderedDict()
        self.articles = [0]

    def get_slots(self, articles: Iterable[int]) -> list[int]:
        """Return the slots of `articles`, skipping articles that have none."""
        return [*filter(None, map(self.by_article.get, articles))]

    def assign_slot(self, article: int, on_evict: Callable[[int], None]) -> int:
        """Return the slot of `article`. If another article is evicted, call `on_evict` with the slot.

        `on_evict` is not stored: a bound method of the owner would form a reference cycle, which keeps the
        owner's arrays allocated until a full garbage collection.
        """
        if slot := self.by_article.get(article):
            self.by_article.move_to_end(article)
            return slot
        if len(self.articles) < self.slot_count:
            slot = len(self.articles)
            self.articles.append(article)
        else:
            _, slot = self.by_article.popitem(last=False)
            self.articles[slot] = article
            on_evict(slot)
        self.by_article[article] = slot
        return slot
