import pytest

from newsarena.testing import Contract


class TestSessionKnn(Contract):
    algorithm = "session_knn"
    small_parameters = {"visits": 100, "sample": 10}

    def make_unweighted_site(self, **parameters):
        neutral = {"earlier": 1, "further": 1, "backward": 1, "prior": 0, "fallback": False}
        return self.make_site(**neutral | parameters)

    def test_votes_fall_with_the_steps_from_the_shared_article_and_backwards(self):
        site = self.make_unweighted_site(further=0.5, backward=0.3)
        site.visit(1, 10, 20, 1, 30, 40, 50)  # 0.15, 0.3, shared, 1, 0.5, 0.25
        assert site.request(9, 1) == [30, 40, 20, 50, 10]

    # Similarities to (1, 2): earlier/√2, and 1/√3 = 0.82/√2.
    @pytest.mark.parametrize(("earlier", "first"), [(0.8, 20), (0.85, 10)])
    def test_a_neighbour_counts_by_its_cosine_with_the_weighted_visit(self, earlier, first):
        site = self.make_unweighted_site(earlier=earlier, further=0.9)
        site.visit(1, 1, 10)
        site.visit(2, 2, 20, 30)
        site.read(9, 1)
        assert site.request(9, 2)[0] == first

    @pytest.mark.parametrize(
        ("later", "neighbours", "order"), [(90, 9, [10, 20]), (110, 9, [20, 10]), (90, 1, [20])]
    )
    def test_two_old_visits_outvote_a_new_one_for_a_half_life(self, later, neighbours, order):
        site = self.make_unweighted_site(half_life_s=100, neighbours=neighbours)
        site.visit(1, 1, 10)
        site.visit(2, 1, 10)
        site.visit(3, 1, 20, at=later)
        assert site.request(9, 1, at=later) == order

    def test_a_long_visit_is_learned_to_its_end(self):
        site = self.make_unweighted_site(further=0.5, backward=0.1)
        site.visit(1, *range(1, 31))
        assert [site.request(100 + article, article)[0] for article in range(1, 30)] == list(range(2, 31))

    def test_a_reused_slot_inherits_no_votes(self):
        site = self.make_unweighted_site(max_articles=10)
        site.visit(1, 10, 1)
        for user in 2, 3, 4, 5:
            site.visit(user, 100 + user, 200 + user)
        assert site.request(9, 1) == []
