from collections import Counter, defaultdict

import polars as pl
import pytest

from recommenders.errors import InputError
from runner.logs import describe, generate
from runner.logs.schema import IS_VIEW
from tests.runner.logs.rows import get_views


@pytest.mark.parametrize("count", [1, 2, 777])
def test_a_log_has_the_requested_view_count_and_is_marked_synthetic(count):
    info = generate(count).info
    assert (info.views, info.synthetic) == (count, True)


def test_the_seed_determines_the_digest(tmp_path):
    assert (
        generate(500, tmp_path / "a", seed=1).digest == generate(500, seed=1).digest != generate(500).digest
    )


@pytest.mark.parametrize(("count", "seed"), [(0, 0), (10**9, 0), (5, -1)])
def test_a_size_or_seed_out_of_range_is_rejected(count, seed):
    with pytest.raises(InputError, match="1 to"):
        generate(count, seed=seed)


def test_transitions_beat_popularity_and_popularity_beats_chance():
    log = generate(5000)
    popular, following, last, hits = Counter(), defaultdict(Counter), {}, Counter()
    for user, article in get_views(log, "user", "article"):
        if previous := last.get(user):
            for name, counts in [("popularity", popular), ("transitions", following[previous])]:
                hits[name] += article in dict(counts.most_common(6))
            hits["chance"] += 6 / len(popular)
            following[previous][article] += 1
        popular[article] += 1
        last[user] = article
    assert hits["transitions"] > 1.5 * hits["popularity"] > 3 * hits["chance"]


def test_a_small_log_is_long_and_dense_enough_to_score():
    log = generate(2000)
    reads = log.scan().filter(IS_VIEW).group_by("user").agg(pl.col("article").n_unique()).collect()
    assert log.info.end - log.info.start > 3_600_000
    assert (reads["article"] >= 3).sum() > 150


def test_traffic_has_a_daily_cycle_and_favours_recent_articles():
    log = generate(400_000)
    hours = describe(log).views_by_hour
    assert hours["15:00"] > 5 * hours["03:00"] > 0
    ages = log.scan().select((pl.col("time") - pl.col("published").max().over("article")).filter(IS_VIEW))
    assert 0 <= ages.min().collect().item() < ages.median().collect().item() < 6 * 3_600_000
