from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from newsarena.testing.site import Site, make_view
from recommenders import orp
from recommenders.agent import MAX_PUBLISHERS
from recommenders.base import BaseConfig, Context
from recommenders.memory import FadingCounts
from recommenders.publisher import Clock
from recommenders.users import Users


def test_the_clock_is_monotonic():
    clock = Clock()
    assert [clock.advance_time(ms) for ms in (5000, 3000, None, 6000)] == [5, 5, 5, 6]


def test_the_clock_advances_after_a_timestamp_in_the_far_future():
    clock = Clock()
    clock.advance_time(10**14)
    times = [clock.advance_time(second * 1000) for second in range(200)]
    assert times == sorted(times)
    assert times[-1] - times[-11] == 10


def test_a_visit_ends_after_the_idle_gap_when_many_expire_together():
    ended = []
    users = Users(BaseConfig(visit_gap_s=60), ended.append)
    for user, article, at in [(1, 10, 0), (1, 20, 60), *((n, n, 60) for n in range(2, 9)), (8, 30, 121)]:
        read = users.record_read(users.record_activity(user, at), article, at, Context())
    assert ended == [(10, 20), (2,), (3,), (8,)]
    assert (read.history, read.visit, read.request.last_visit_time) == ((8,), (), 60)


def test_visit_end_ends_a_visit_even_on_a_repeated_article():
    site = Site("knn_streams", fallback=False)
    site.visit(1, 10, 20, 20)
    assert site.request(2, 10) == [20]


def test_only_the_latest_reads_of_the_latest_users_are_stored():
    site = Site("most_popular", max_users=2, max_reads=2)
    site.read(1, 10)
    site.read(2, 10, 20, 30)
    site.read(3, 10)
    assert site.request(2) == [10]
    assert site.request(1) == [10, 20, 30]


def test_the_least_recent_publisher_is_evicted():
    site = Site("most_popular")
    for publisher in range(MAX_PUBLISHERS + 1):
        site.read(1, 10, publisher=publisher)
    assert (site.request(publisher=1), site.request(publisher=0)) == ([10], [])


def test_unknown_users_share_no_history_and_each_counts_once():
    site = Site("most_popular")
    site.request(0, 10)
    site.read(0, 10)
    site.read(0, 20, at=1)
    site.read(0, 20, at=2)
    assert site.request(at=2) == [20, 10]


def test_a_click_is_a_read_of_the_clicked_article():
    site = Site("most_popular")
    site.send(orp.EVENT, make_view(1, 10, type="click", recs={"ints": {"3": [20]}}))
    site.send(orp.EVENT, make_view(2, 30, type="impression", recs={"ints": {"3": [40]}}))
    assert site.request() == [20, 30]


def test_a_short_list_is_filled_from_popularity_and_then_with_unread_articles():
    site = Site("item_to_item")
    site.publish(50)
    for user, article in (1, 10), (1, 20), (2, 30), (3, 40), (4, 40):
        site.read(user, article)
    assert site.request(9, 10) == [20, 40, 30, 50]


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(0, 100))))
def test_fading_counts_are_ordered_by_their_decayed_sums(reads):
    counts, sums, now = FadingCounts(5, half_life_s=60), Counter(), 0
    for article, seconds in reads:
        now += seconds
        counts.add(article, 1.5e9 + now)
        sums[article] += 2 ** (now / 60)
    ordered = [sums[article] for article in counts]
    assert len(ordered) == len(sums)
    assert all(ordered[index] >= ordered[index + 1] * 0.999999 for index in range(len(ordered) - 1))
