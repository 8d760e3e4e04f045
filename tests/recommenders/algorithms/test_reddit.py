import pytest

from newsarena.testing import Contract


class TestReddit(Contract):
    algorithm = "reddit"

    # With T = 10 and P = 1000 s, at 2000 s:
    # article  readers  age     corrected    printed
    # 1        110      1500    2 - 1.5      2 - 1.5
    # 2        20       200     1 - 0.2      1 - 0.2
    # 3        10       100     0 - 0.1      0
    # 4        0        2000    -1 - 2       1 + 2
    @pytest.mark.parametrize(("formula", "order"), [("corrected", [2, 1, 3, 4]), ("printed", [4, 2, 1, 3])])
    def test_the_rank_weighs_readers_against_age(self, formula, order):
        site = self.make_site(threshold=10, period_s=1000, formula=formula, fallback=False)
        for article, readers, age in (1, 110, 1500), (2, 20, 200), (3, 10, 100), (4, 0, 2000):
            site.publish(article, at=2000 - age)
            for user in range(readers):
                site.read(1000 * article + user, article, at=1950)
        site.request(at=2000)
        assert site.request(at=2000) == order

    @pytest.mark.parametrize(("next_read_at", "order"), [(30.099, [1, 2]), (30.1, [2, 1])])
    def test_a_read_counts_unless_the_next_comes_in_less_than_30_seconds(self, next_read_at, order):
        site = self.make_site(threshold=0, period_s=10_000, fallback=False)
        site.publish(1, at=1)
        site.publish(2, at=0)
        site.publish(3, flag=1)
        site.read(1, 2, at=0.1)
        site.read(2, 2, at=0.1)
        site.read(2, 3, at=next_read_at)
        assert site.request(at=100) == order
