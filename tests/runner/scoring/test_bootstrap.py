import numpy as np
import pytest

from runner import bootstrap


def get_width(interval):
    return interval[1] - interval[0]


def test_the_interval_is_as_wide_as_users_vary_however_many_requests_each_makes():
    rates = np.random.default_rng(1).normal(0.05, 0.01, 10_000)
    users = np.repeat(np.arange(10_000), 5)
    draws = bootstrap.draw_means(users % bootstrap.GROUPS, rates[users], seed=0)
    assert get_width(bootstrap.compute_interval(draws)) == pytest.approx(2 * 1.96 * 0.01 / 100, rel=0.1)


def test_pairing_finds_a_lead_that_the_two_intervals_hide():
    users, rates = np.arange(500), np.random.default_rng(1).random(500)
    ahead, behind = bootstrap.draw_means(users, rates + 0.005, 0), bootstrap.draw_means(users, rates, 0)
    assert bootstrap.compute_interval(ahead)[0] < bootstrap.compute_interval(behind)[1]
    assert bootstrap.compute_interval(np.subtract(ahead, behind)) == pytest.approx((0.005, 0.005), abs=1e-6)


def test_pooling_four_like_logs_halves_the_interval():
    draws = bootstrap.draw_means(np.arange(500), np.random.default_rng(1).random(500), 0)
    pooled = bootstrap.pool_draws([draws] * 4, [1] * 4)
    assert get_width(bootstrap.compute_interval(pooled)) == pytest.approx(
        get_width(bootstrap.compute_interval(draws)) / 2, rel=0.15
    )
