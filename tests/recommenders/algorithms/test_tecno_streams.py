from math import exp

import pytest

from newsarena.testing import Contract
from recommenders.algorithms.tecno_streams import Cell


class TestTecnoStreams(Contract):
    algorithm = "tecno_streams"
    small_parameters = {"cells": 30}

    def get_profiles(self, site):
        return {tuple(sorted(cell.profile)) for cell in site.agent.publishers[1].recommender.cells}

    def test_a_cell_update_follows_the_formula(self):
        cell = Cell((1, 2), created_at=0, weight=2, spread=0.5, scale=0.125)
        assert cell.update(frozenset({2, 3}), decay=0.5) == pytest.approx(exp(-1))  # d = 1/2
        assert (cell.weight, cell.spread) == pytest.approx((1 + exp(-1), 0.25 + exp(-1) / 4))
        assert (cell.scale, cell.get_stimulation()) == pytest.approx((0.125, 8 + 8 * exp(-1)))
        assert cell.update(frozenset({3, 4}), decay=0.5) == 0

    def test_cells_vote_with_their_activation(self):
        site = self.make_site(fallback=False)
        site.visit(1, 1, 2, 10)
        site.visit(2, 3, 20)
        site.visit(3, 4, 30)
        site.read(9, 3, 1)
        assert site.request(9, 2) == [10, 20]  # d = 1/3, 0.59 and 1

    def test_a_stimulated_cell_is_not_evicted_by_unrelated_visits(self):
        site = self.make_site(cells=6, tau=50)
        for user in range(1, 11):
            site.visit(user, 1, 2)
        for user in range(100, 120):
            site.visit(user, user, user + 100)
        assert self.get_profiles(site) == {(1, 2), *((user, user + 100) for user in range(115, 120))}

    def test_compression_merges_a_cell_into_one_that_contains_it(self):
        site = self.make_site(groups=1, compress_every=3)
        site.visit(1, 1, 2)
        site.visit(2, 1, 2, 3)
        assert self.get_profiles(site) == {(1, 2), (1, 2, 3)}
        site.visit(3, 8, 9)
        assert self.get_profiles(site) == {(1, 2, 3), (8, 9)}
