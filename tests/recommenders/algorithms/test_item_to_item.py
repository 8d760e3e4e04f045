import pytest

from newsarena.testing import Contract


class TestItemToItem(Contract):
    algorithm = "item_to_item"

    @pytest.mark.parametrize(("later", "order"), [(150, [20, 30]), (170, [30, 20])])
    def test_three_old_pairs_outweigh_a_new_one_for_log2_of_three_half_lives(self, later, order):
        site = self.make_site(half_life_s=100, fallback=False)
        for user in 1, 2, 3:
            site.read(user, 10, 20)
        site.read(4, 30, 10, at=later)
        site.read(5, 40, 50, at=later)
        assert site.request(9, 10, at=later) == order

    def test_a_read_is_paired_only_within_its_reach(self):
        site = self.make_site(reach=2, fallback=False)
        site.read(1, 10, 20, 30, 40)
        assert site.request(9, 10) == [20, 30]
