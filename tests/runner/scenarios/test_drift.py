from itertools import groupby

import numpy as np
import pytest

import newsarena
from tests.runner.factories import make_click_log, replay_at
from tests.runner.scripted import EVENT, REQUEST, UPDATE, Agent


def profile_log(count, visits_each):
    """Users of each taste read its own four articles, and the tastes take turns."""
    visits = range(count * visits_each)
    return make_click_log(
        (visit * 10 + at, visit + 1, visit % count * 10 + at) for visit in visits for at in (1, 2, 3, 4)
    )


def get_received_profiles(agent):
    return [taste for taste, _ in groupby(message.article // 10 for message in agent.get_messages(REQUEST))]


def test_a_visit_is_an_impression_a_request_and_then_the_rest():
    first, after_a_pause = (
        [(at, 7, 10 + at) for at in range(4)],
        [(3000, 7, 10), (3001, 7, 10), (3002, 7, 11)],
    )
    replay_at(agent := Agent(), make_click_log([*first, (5, None, 50), *after_a_pause]), "drift")
    views = [message for message in agent.received if message.type != UPDATE]
    assert [message.type for message in views] == [EVENT, REQUEST, *[EVENT] * 4]
    assert [message.user for message in views] == [1, 1, 1, 1, 2, 2]
    assert sorted(message.article for message in views[:4]) == [10, 11, 12, 13]
    assert [message.body.get("visit_end") for message in views] == [None, None, None, True, None, True]
    assert views[1].body["limit"] == 5
    assert set(np.diff([message.body["timestamp"] for message in agent.received])) == {1000}
    for update in agent.get_messages(UPDATE):
        assert agent.received[agent.received.index(update) + 1].article == update.body["id"]


def test_the_truth_is_the_rest_of_the_visit():
    class Guesses(Agent):
        async def recommend(self, message):
            return [1, 2, 3, 4] if message.user % 2 else []

    result = replay_at(Guesses(), profile_log(1, 10), "drift")
    assert (result.precision, result.recall, result.recommended_share) == (0.25, 0.5, 0.5)
    assert (result.f1, result.ctr) == pytest.approx((1 / 3, 0.2))
    assert result.drift.f1[:2] == [0.6667, 0.3333]


def test_the_drastic_order_shows_one_profile_after_another():
    result = replay_at(agent := Agent(), profile_log(20, 4), "drift", order="drastic")
    assert sorted(get_received_profiles(agent)) == list(range(20))
    assert result.drift.changes == list(range(5, 80, 4))


def test_the_repeated_order_brings_five_profiles_back_with_other_visits():
    result = replay_at(agent := Agent(), profile_log(20, 4), "drift", order="repeated")
    received = get_received_profiles(agent)
    assert (len(set(received)), received[:5], result.scored_requests) == (5, received[5:], 20)


def test_a_log_of_short_visits_is_taught_and_says_why_it_has_no_score():
    result = replay_at(Agent(), make_click_log([(0, 1, 10), (1, 1, 11)]), "drift", order="drastic")
    assert result.f1 is None
    assert "three articles" in result.unranked_reason


def test_a_log_with_no_visits_is_refused():
    with pytest.raises(newsarena.InputError, match="known user"):
        newsarena.replay(make_click_log([(0, None, 10), (1, None, 11)]), "random", "drift")
