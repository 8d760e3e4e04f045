from newsarena.testing import Contract


class TestMostRecent(Contract):
    algorithm = "most_recent"

    def test_the_order_is_that_of_publication_and_not_of_arrival(self):
        site = self.make_site(size=3, fallback=False)
        for article, at in (10, 5), (20, 9), (30, 1), (40, 7), (10, 5):
            site.publish(article, at=at)
        assert site.request() == [20, 40, 10]

    def test_an_article_with_no_update_is_as_old_as_its_first_read(self):
        site = self.make_site(fallback=False)
        site.publish(10, at=5)
        site.read(1, 20, at=2)
        site.read(2, 30, 20, at=9)
        assert site.request() == [30, 10, 20]
