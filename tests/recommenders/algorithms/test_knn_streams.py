import pytest

from newsarena.testing import Contract


class TestKnnStreams(Contract):
    algorithm = "knn_streams"
    small_parameters = {"visits": 30}

    # Cosines with {1, 2}: 0.82, 0.5, 0.41 and 0.
    @pytest.mark.parametrize(("neighbours", "first", "expected"), [(1, 10, {10}), (9, 20, {10, 20, 30})])
    def test_the_most_frequent_articles_of_the_nearest_visits_win(self, neighbours, first, expected):
        site = self.make_site(neighbours=neighbours, fallback=False)
        for user, visit in enumerate([(1, 2, 10), (1, 20), (2, 20, 30), (40, 50)], 1):
            site.visit(user, *visit)
        site.read(9, 1)
        reply = site.request(9, 2)
        assert (reply[0], set(reply)) == (first, expected)

    def test_the_buffer_holds_only_the_latest_finished_visits(self):
        site = self.make_site(visits=2, fallback=False)
        for user in 10, 20, 30:
            site.visit(user, 1, user)
        site.read(40, 1, 40)
        assert site.request(9, 1) == [30, 20]
