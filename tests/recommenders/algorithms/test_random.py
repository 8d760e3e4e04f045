from collections import Counter

from newsarena.testing import Contract


class TestRandom(Contract):
    algorithm = "random"

    def test_every_article_is_as_likely_to_come_first(self):
        site = self.make_site()
        site.read(1, 10, 20, 30, 40)
        first_counts = Counter(site.request(limit=1)[0] for _ in range(2000))
        assert all(420 < first_counts[article] < 580 for article in (10, 20, 30, 40))

    def test_the_seed_determines_the_lists(self):
        assert (
            self.make_site(seed=1).generate_traffic()
            == self.make_site(seed=1).generate_traffic()
            != self.make_site(seed=2).generate_traffic()
        )
