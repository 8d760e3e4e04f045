from newsarena.testing import Contract


class TestMostPopular(Contract):
    algorithm = "most_popular"

    def test_a_read_counts_until_it_leaves_the_window(self):
        site = self.make_site(window_s=60, fallback=False)
        for user, article, at in (1, 10, 0), (2, 10, 0), (3, 10, 30), (4, 20, 40), (5, 20, 40):
            site.read(user, article, at=at)
        assert [site.request(at=at) for at in (59, 60, 90, 100)] == [[10, 20], [20, 10], [20], []]
