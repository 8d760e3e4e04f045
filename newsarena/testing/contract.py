"""The tests that every built-in recommender passes. A pytest class inherits them and sets `algorithm`."""

import gc
import sys
import tracemalloc
import weakref
from types import FunctionType, ModuleType
from typing import Any, ClassVar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsarena.testing.site import Site
from recommenders.agent import MAX_PUBLISHERS
from recommenders.parameters import get_parameters
from runner.references import AgentReference

Step = tuple[str, int, int, int]
"""An action, a user, an article and the seconds since the last step."""
ARTICLES = st.sampled_from([0, 1, 2, 3, 4, 5, 2**63 - 1])
STEPS = st.tuples(
    st.sampled_from(["read", "read", "request", "request", "end", "withdraw", "publish"]),
    st.integers(0, 3),
    ARTICLES,
    st.sampled_from([0, 0, 1, 40, -5, 4000, 10**7]),
)


def measure_size(root: object) -> int:
    """Return the total bytes of the objects that are reachable from `root`."""
    seen, pending, total = set(), [root], 0
    while pending:
        referent = pending.pop()
        if id(referent) not in seen and not isinstance(referent, type | ModuleType | FunctionType):
            seen.add(id(referent))
            total += sys.getsizeof(referent)
            pending += gc.get_referents(referent)
    return total


class Contract:
    algorithm: ClassVar[AgentReference]
    """A class, `mine.py`, `mine.py:Name`, a directory, a config or a built-in's name."""
    small_parameters: ClassVar[dict[str, Any]] = {}
    """Parameters with which a short stream fills all the algorithm's bounded containers."""

    def make_site(self, **parameters: Any) -> Site:
        return Site(self.algorithm, **parameters)

    def test_an_empty_model_recommends_nothing(self) -> None:
        assert self.make_site().request() == self.make_site().request(1, 1) == []

    def test_it_returns_as_many_articles_as_the_limit(self) -> None:
        site = self.make_site()
        site.generate_traffic(articles=range(1, 61), visits=200)
        lengths = [len(set(site.request(1, 1, at=200, limit=limit))) for limit in (0, 1, 50, 99)]
        assert lengths == [0, 1, 50, 59]
        assert len(site.request(at=200)) == 6

    def test_it_has_candidates_without_the_fallback(self) -> None:
        site = self.make_site(fallback=False)
        site.generate_traffic()
        assert site.request(1, 1, at=100)

    def test_its_list_is_full_after_an_idle_week(self) -> None:
        site = self.make_site()
        site.generate_traffic()
        assert len(site.request(1, 1, at=7 * 86_400)) == 6

    def test_it_recommends_exactly_the_known_articles_that_are_neither_read_nor_withdrawn(self) -> None:
        # Hypothesis requires a separate function object for each subclass.
        @settings(max_examples=25, deadline=None, derandomize=True, database=None)
        @given(st.lists(STEPS, min_size=15, max_size=60))
        def check(steps: list[Step]) -> None:
            self.replay_steps(steps)

        check()

    def replay_steps(self, steps: list[Step]) -> None:
        site, now, read = self.make_site(), 0, {user: {0} for user in range(4)}
        known: set[int] = set()
        withdrawn: set[int] = set()
        for action, user, article, seconds in steps:
            now += seconds
            if action in ("withdraw", "publish"):
                site.publish(article, at=now, flag=int(action == "withdraw"))
                (withdrawn.add if action == "withdraw" else withdrawn.discard)(article)
                known |= {article} - withdrawn
                continue
            known.add(article)
            read[user] = (read[user] if user else {0}) | {article}
            if action == "request":
                assert sorted(site.request(user, article, at=now)) == sorted(known - withdrawn - read[user])
            else:
                site.read(user, article, at=now, visit_end=action == "end")

    def test_publishers_are_independent(self) -> None:
        shared = self.make_site()
        shared.generate_traffic(articles=range(10, 40), seed=1, publisher=2)
        shared.read(1, 5, at=10**6, publisher=2)
        assert shared.generate_traffic() == self.make_site().generate_traffic()

    def test_lists_do_not_depend_on_article_ids(self) -> None:
        hashed = [hash((article, 1)) % 2**63 for article in range(1, 21)]
        renumbered = [
            [hashed[article - 1] for article in reply] for reply in self.make_site().generate_traffic()
        ]
        assert self.make_site().generate_traffic(articles=hashed) == renumbered

    def test_a_request_an_impression_and_both_update_the_model_equally(self) -> None:
        replies = []
        for actions in ["read"], ["request"], ["request", "read"]:
            site = self.make_site()
            for step in range(300):
                for method_name in actions:
                    fields = {"limit": 0} if method_name == "request" else {}
                    getattr(site, method_name)(step // 3 % 40, step * step % 23 + 1, at=step * 10, **fields)
            replies.append([site.request(99, article, at=3000) for article in range(1, 10)])
        assert replies[0] == replies[1] == replies[2]

    def test_memory_is_bounded_on_a_stream_of_new_users_and_articles(self) -> None:
        site, sizes = self.make_site(max_users=50, max_articles=50, **self.small_parameters), []
        for visit in range(1000, 2800):
            site.publish(visit // 3, at=visit * 20, title=f"Story {visit}", categories=[visit // 6])
            site.read(visit, visit // 3, visit // 3 - 1 - visit % 7, at=visit * 20, region=visit % 20)
            site.request(visit, visit // 3 + 1, at=visit * 20)
            if visit in (1600, 2799):
                sizes.append(measure_size(site.agent))
        assert sizes[1] < 1.1 * sizes[0]

    def test_it_works_at_both_bounds_of_every_parameter(self) -> None:
        for parameter in get_parameters(self.make_site().agent.algorithm.Config):
            for value in parameter.default, parameter.low, parameter.high, *(parameter.search or ()):
                if value is not None:
                    assert self.make_site(**{parameter.name: value}).generate_traffic(visits=20)[-1]

    def test_a_publisher_with_two_views_allocates_little_memory(self) -> None:
        site = self.make_site()
        # The first publisher also fills the caches that all publishers share.
        site.read(1, 10, 20)
        tracemalloc.start()
        try:
            for publisher_id in range(2, 12):
                site.read(1, 10, publisher=publisher_id)
                site.request(1, 20, publisher=publisher_id)
            allocated_bytes, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert allocated_bytes / 10 * MAX_PUBLISHERS < 100 * 2**20

    @pytest.mark.parametrize("cause", ["eviction", "new run"])
    def test_a_dropped_publisher_is_freed_without_the_garbage_collector(self, cause: str) -> None:
        site = self.make_site()
        site.agent.publishers.max_size = 1
        site.generate_traffic()
        gc.collect()
        gc.disable()
        try:
            references: list[weakref.ref[object]] = [
                weakref.ref(site.agent.publishers[1]),
                weakref.ref(site.agent.publishers[1].recommender),
            ]
            if cause == "eviction":
                site.read(1, 10, publisher=2)
            else:
                site.agent.reset_state()
            assert [reference() for reference in references] == [None, None]
            # A reference cycle deeper in the model would leave unreachable objects.
            assert gc.collect() == 0
        finally:
            gc.enable()
