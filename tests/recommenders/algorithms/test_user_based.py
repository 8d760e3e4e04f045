import pytest

from newsarena.testing import Contract


class TestUserBased(Contract):
    algorithm = "user_based"

    # Cosines with {1, 2}: 2/√6 = 0.82, 1/2 and 1/√6 = 0.41. Article 20 has 0.91 from the last two.
    @pytest.mark.parametrize(("neighbours", "order"), [(1, [10]), (9, [20, 10, 30])])
    def test_the_nearest_users_vote_with_their_cosine(self, neighbours, order):
        site = self.make_site(profile=5, neighbours=neighbours, fallback=False)
        site.read(1, 1, 2, 10)
        site.read(2, 1, 20)
        site.read(3, 2, 20, 30)
        site.read(4, 40, 50)
        site.read(9, 1)
        assert site.request(9, 2) == order
