from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel

import newsarena
from runner import bootstrap, ranking
from tests.prerequisites import require_real_log

SCORES = st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=9)


def select_score(scores):
    repeats = [ranking.Repeat(index, score, 1) for index, score in enumerate(scores)]
    return ranking.get_sort_key(ranking.select_median(repeats, 1).score)


def make_estimate(groups, values):
    draws = np.array(bootstrap.draw_means(groups, values, seed=0))
    return ranking.Estimate(float(np.mean(values)), draws, bootstrap.count_effective_users(groups))


@given(SCORES, st.data())
def test_stopping_a_repeat_never_raises_the_median(scores, data):
    stopped_index = data.draw(st.integers(0, len(scores) - 1))
    stopped = [None if index == stopped_index else score for index, score in enumerate(scores)]
    assert select_score(stopped) <= select_score(scores)


def test_the_median_leaves_out_invalid_repeats_and_counts_an_old_rule_as_no_score():
    good, old = ranking.Repeat("good", 0.1, 2), ranking.Repeat("old", 0.9, 1)
    invalid = ranking.Repeat("invalid", None, 3, is_valid=False)
    assert ranking.get_newest_rule([good, old, invalid]) == 2
    assert ranking.select_median([good, invalid, invalid], 2) == ("good", 0.1, 1, None)
    assert ranking.select_median([good, old], 2).score is None


@given(st.lists(st.integers(0, 5)))
def test_a_rank_is_one_more_than_the_count_of_higher_scores(scores):
    assert ranking.assign_ranks(scores) == [1 + sum(other > score for other in scores) for score in scores]


def test_holms_correction_matches_a_worked_example():
    corrected = ranking.apply_holm_correction(np.array([0.01, 0.04, 0.03, 0.005]))
    assert corrected == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_two_agents_get_about_the_p_value_of_a_paired_t_test():
    users, (first, second) = np.arange(200), np.random.default_rng(3).random((2, 200))
    tests = ranking.PairwiseTests([make_estimate(users, first + 0.06), make_estimate(users, second)])
    assert tests.get_difference(0, 1).p_value == pytest.approx(
        ttest_rel(first + 0.06, second).pvalue, rel=0.3
    )


@pytest.mark.parametrize(("user_count", "tail"), [(3, None), (50, None), (200, None), (200, 1.0)])
def test_at_most_7_percent_of_sets_of_five_equal_agents_show_a_lead(user_count, tail):
    """Users differ in their requests and click rates, and each agent suits each user by chance."""
    random, false_leads, trial_count = np.random.default_rng(0), 0, 300
    for _ in range(trial_count):
        extra = random.pareto(tail, user_count).clip(max=2000) if tail else random.exponential(2, user_count)
        groups, rates = (
            np.repeat(np.arange(user_count), 1 + extra.astype(int)),
            random.beta(1, 20, user_count),
        )
        chances = (rates * random.gamma(2, 0.5, (5, user_count))).clip(max=1)
        tests = ranking.PairwiseTests(
            [make_estimate(groups, random.binomial(6, chance[groups]) / 6) for chance in chances]
        )
        false_leads += not all(tests.is_tied(*pair) for pair in combinations(range(5), 2))
    assert false_leads <= 0.07 * trial_count


@pytest.mark.parametrize("request_counts", [[100] * 3, [1] * 19, [1000] + [1] * 100])
def test_no_lead_is_claimed_on_too_few_users(request_counts):
    groups = np.repeat(np.arange(len(request_counts)), request_counts)
    estimates = [make_estimate(groups, np.full(len(groups), score)) for score in (0.9, 0.1)]
    difference = ranking.PairwiseTests(estimates).get_difference(0, 1)
    assert (difference.tied, difference.has_too_few_users) == (True, True)


def test_a_lead_of_5_percent_on_three_hours_of_globo_is_found_among_five_agents(tmp_path):
    """Each agent misses a random share of a real run's hits: 20% for the leader, and 23.8% for the others."""
    newsarena.replay(
        require_real_log("globo/three-hours.csv"),
        "most_popular",
        record=tmp_path / "record.parquet",
        in_process=True,
    )
    requests = pl.read_parquet(tmp_path / "record.parquet").filter("scored")
    groups, random = requests["user"].rank("dense").to_numpy() % bootstrap.GROUPS, np.random.default_rng(0)
    shares = [0.8] + [0.8 / 1.05] * 4
    tests = ranking.PairwiseTests(
        [make_estimate(groups, random.binomial(requests["hits"].to_numpy(), share) / 6) for share in shares]
    )
    assert [tests.is_tied(0, index) for index in range(1, 5)] == [False] * 4
    assert all(tests.is_tied(*pair) for pair in combinations(range(1, 5), 2))
