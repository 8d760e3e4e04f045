import random

import numpy as np
import pytest

from newsarena.testing import Contract
from newsarena.testing.site import START, Site
from recommenders.algorithms.blend import counts as kinds
from recommenders.algorithms.blend.ranker import Ranker
from recommenders.arrays import grow_array
from runner.logs import generate
from runner.logs.schema import IS_VIEW


class TestBlend(Contract):
    algorithm = "blend"
    small_parameters = {"live_articles": 128, "examples": 100}

    def get_pair_counts(self, site, first, second):
        counts = site.agent.publishers[1].recommender.counts
        return (
            counts.pairs[counts.slots.by_article[first], :, counts.slots.by_article[second]]
            / counts.pair_increment.array
        )

    def test_each_count_of_a_pair_has_its_own_rule_and_half_life(self):
        site = self.make_site()
        site.read(1, 10, 20)
        site.read(1, 30, at=600)  # past the window, and paired with two reads
        site.read(2, 40, at=1200)
        counted = [kinds.NEXT, kinds.TOGETHER, kinds.SOON, kinds.LATER]
        assert self.get_pair_counts(site, 10, 20)[counted] == pytest.approx(
            0.5 ** np.array([2, 1 / 2, 1 / 3, 1 / 36])
        )
        assert self.get_pair_counts(site, 20, 10)[counted] == pytest.approx([0, 0.5**0.5, 0, 0])
        assert self.get_pair_counts(site, 10, 30)[counted] == pytest.approx(
            [0, 0.5 ** (3 / 4), 0, 0.5 ** (37 / 72)]
        )

    def test_expected_counts_follow_the_popularity_of_unread_articles(self):
        site = self.make_site()
        for user, article in enumerate([20, 20, 20, 30], 100):
            site.read(user, article)
        site.read(1, 10, 40)
        expected_counts = [
            self.get_pair_counts(site, 10, article)[kinds.SOON_EXPECTED] for article in (10, 20, 30, 40)
        ]
        assert expected_counts == pytest.approx([0, 0.75, 0.25, 0], abs=1e-5)

    def test_counts_are_preserved_when_the_tables_grow_and_are_rescaled(self):
        site = self.make_site()
        site.read(1, 10, 20)
        for step in range(1, 145):
            site.read(100 + step, 100 + step, at=step * 600)
        assert self.get_pair_counts(site, 10, 20)[kinds.LATER] == pytest.approx(0.25)

    def test_a_reused_slot_inherits_no_counts(self):
        site = self.make_site(live_articles=128)
        site.read(1, 10, 20)
        for article in range(100, 225):
            site.read(article, article)
        site.read(2, 20)
        site.read(3, 30)
        assert not self.get_pair_counts(site, 30, 20).any()
        assert not self.get_pair_counts(site, 20, 30).any()

    @pytest.mark.parametrize(("learning_rate", "is_learned"), [(0, False), (0.01, True)])
    def test_it_learns_not_to_recommend_an_article_that_only_begins_visits(self, learning_rate, is_learned):
        site, rng = self.make_site(learning_rate=learning_rate), random.Random(0)
        for user in range(1, 1500):
            site.read(user, rng.choice([1, 1, 1, 2]), rng.randrange(10, 110), at=user)
        assert (1 not in site.request(9999, 2, at=1500, limit=12)) == is_learned


def test_the_gradient_is_that_of_the_cross_entropy():
    ranker, rng = Ranker((1, 5, 3), hidden=4, learning_rate=0, seed=0), np.random.default_rng(0)
    features = rng.integers(-32, 32, (3, 5)).astype(np.float32) / 16
    ranker.weights.vector[:] = rng.normal(size=len(ranker.weights.vector))
    example_id = ranker.add_example(np.arange(5), features)
    ranker.record_read(example_id, 1)
    ranker.record_read(example_id, 3)

    def compute_loss(step):
        ranker.weights.vector[:] += step
        scores = ranker.weights.run_forward_pass(features)[1].astype(float)
        ranker.weights.vector[:] -= step
        return np.log(np.exp(scores).sum()) - scores[[1, 3]].mean()

    slopes = [
        (compute_loss(step) - compute_loss(-step)) / 0.002
        for step in np.eye(len(ranker.weights.vector)) * 0.001
    ]
    assert ranker.compute_gradient([example_id]) == pytest.approx(slopes, abs=0.005)


def test_blend_predicts_the_most_next_reads_of_a_synthetic_log():
    dataset = generate(5000)
    views = dataset.scan().filter(IS_VIEW).select("time", "user", "article").collect().rows()
    hits = dict.fromkeys(["most_popular", "item_to_item", "session_knn", "blend"], 0)
    for name in hits:
        site, recommended = Site(name), {}
        for time, user, article in views:
            hits[name] += bool(user) and article in recommended.get(user, ())
            recommended[user] = site.request(user, article, at=time / 1000 - START)
    assert max(hits, key=hits.get) == "blend"


def test_lists_do_not_depend_on_how_many_rows_are_allocated():
    growing, preallocated = Site("blend"), Site("blend")
    for site in growing, preallocated:
        site.read(1, 1)
    counts = preallocated.agent.publishers[1].recommender.counts
    counts.pairs = grow_array(counts.pairs, (kinds.INITIAL_COLUMN_COUNT, *counts.pairs.shape[1:]))
    for article_count in 3, 7, 15, 63, 99, 150:
        articles = range(1, article_count + 1)
        assert growing.generate_traffic(200, articles) == preallocated.generate_traffic(200, articles)
        features = [site.agent.publishers[1].recommender.ranker.features for site in (growing, preallocated)]
        assert np.array_equal(*features)
