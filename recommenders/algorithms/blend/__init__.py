from collections.abc import Iterator
from typing import Annotated

from recommenders.algorithms.blend.counts import Counts
from recommenders.algorithms.blend.features import FEATURE_COUNT, Shortlist, build_shortlist
from recommenders.algorithms.blend.ranker import Ranker
from recommenders.base import BaseConfig, Read, Recommender, Request
from recommenders.memory import LruDict
from recommenders.parameters import about

# A read labels at most MAX_OPEN_VIEWS of its user's views, which are stored for MAX_OPEN_USERS users.
MAX_OPEN_VIEWS, MAX_OPEN_USERS = 4, 4000


class Blend(Recommender):
    """Decayed counts shortlist articles, and a small network that is trained online ranks them."""

    class Config(BaseConfig):
        window_s: Annotated[float, about("Seconds ahead for which reads are predicted.", 1, 86_400)] = 300.0
        memory: Annotated[float, about("A factor on every half-life.", 0.01, 100, search=(0.3, 3))] = 1.0
        live_articles: Annotated[int, about("Articles whose pairs are counted.", 128, 1024)] = 700
        shortlist: Annotated[int, about("Articles that the network ranks.", 2, 100, search=(12, 40))] = 24
        hidden: Annotated[int, about("Units in the network's hidden layer.", 1, 128, search=(8, 64))] = 48
        learning_rate: Annotated[float, about("The optimiser's step size.", 0, 0.1, search=(0.001, 0.02))] = (
            0.004
        )
        examples: Annotated[int, about("Latest views kept as training examples.", 100, 20_000)] = 7000
        seed: Annotated[int, about("Seed of the random number generator.", 0, 2**32)] = 0

    def __init__(self, config: Config) -> None:
        self.config = config
        self.counts = Counts(config.live_articles, config.memory)
        self.ranker = Ranker(
            (config.examples, config.shortlist, FEATURE_COUNT),
            config.hidden,
            config.learning_rate,
            config.seed,
        )
        self.open_views: LruDict[int, tuple[tuple[float, int, int], ...]] = LruDict(
            min(MAX_OPEN_USERS, config.max_users)
        )
        """Maps a user to the time, slot and example id of each of their latest views."""
        self.cached: tuple[Request, Shortlist] | None = None

    def on_read(self, read: Read) -> None:
        window_start = read.time - self.config.window_s
        views = [view for view in self.open_views.get(read.user, ()) if view[0] >= window_start]
        slot = self.counts.add(read, soon_after=[slot for _, slot, _ in views])
        if not read.user:
            return
        if read.article not in read.history:
            for _, _, example_id in views:
                self.ranker.record_read(example_id, slot)
        # Impressions are training examples too, so the shortlist is built here and cached for the request.
        shortlist = build_shortlist(self.counts, read.request, self.config.shortlist)
        self.cached = read.request, shortlist
        views.append((read.time, slot, self.ranker.add_example(shortlist.slots, shortlist.features)))
        self.open_views.put(read.user, tuple(views[-MAX_OPEN_VIEWS:]))

    def candidates(self, request: Request) -> Iterator[int]:
        if self.cached and self.cached[0] == request:
            shortlist = self.cached[1]
        else:
            shortlist = build_shortlist(self.counts, request, self.config.shortlist)
        articles = self.counts.slots.articles
        scores = self.ranker.predict_scores(shortlist.features)
        for slot in shortlist.slots[(-scores).argsort(kind="stable")].tolist():
            if shortlist.votes[slot] > 0:
                yield articles[slot]
        # Articles outside the shortlist are needed only if the limit is large.
        for slot in (-shortlist.votes).argsort(kind="stable")[: (shortlist.votes > 0).sum()].tolist():
            yield articles[slot]
