import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import newsarena
from newsarena import Article, Context, Recommender
from newsarena.testing.site import START, Site, make_view
from recommenders import orp
from recommenders.content import MAX_TAG_COUNT, MAX_TEXT_LENGTH, to_code
from tests.prerequisites import require_real_log

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.sampled_from(["11", "33", "a"]), values),
    max_leaves=6,
)


class Recorder(Recommender):
    def __init__(self, config):
        self.articles, self.contexts = [], []

    def on_article(self, article):
        self.articles.append(article)

    def on_read(self, read):
        self.contexts.append(read.context)

    def candidates(self, request):
        self.contexts.append(request.context)
        return ()


def get_recorder(site):
    return site.agent.publishers[1].recommender


def make_tagged_view(article, lists, clusters, simple=(), **fields):
    view = make_view(1, article, **fields)
    view["context"] |= {"lists": lists, "clusters": clusters}
    view["context"]["simple"].update(simple)
    return view


def test_reads_and_requests_have_the_context_of_their_view():
    site = Site(Recorder)
    site.send(orp.REQUEST, make_tagged_view(10, [], [], {"7": 1, "47": "2", "6": 3, "4": "Firefox", "44": 5}))
    site.request(1, 10)
    expected = Context(region=1, device=2, os=3, browser=to_code("firefox"), referrer=5)
    assert get_recorder(site).contexts == [expected, expected, Context()]


def test_an_article_has_the_content_of_its_update():
    site = Site(Recorder)
    site.publish(10, categories=[3, 4], title="Title", text="Text", url="/a", keywords=["rain"])
    site.publish(20, title="Article 20")
    site.read(1, 10, 20)
    assert get_recorder(site).articles == [
        Article(10, START, (3, 4), "Title", "Text", "/a", ("rain",)),
        Article(20, START),
    ]


def test_categories_and_keywords_of_a_view_complete_its_article_and_outlast_an_update():
    site = Site(Recorder)
    site.publish(10, title="First")
    for _ in range(2):
        site.send(orp.EVENT, make_tagged_view(10, {"11": [7]}, {"33": {"41": 2}}))
    site.publish(10, title="Second")
    assert [(item.title, item.categories, item.keywords) for item in get_recorder(site).articles] == [
        ("First", (), ()),
        ("First", (7,), ("41",)),
        ("Second", (7,), ("41",)),
    ]


def test_a_clicked_article_does_not_get_the_categories_of_the_page():
    site = Site(Recorder)
    site.send(orp.EVENT, make_tagged_view(10, {"11": [7]}, {}, type="click", recs={"ints": {"3": [20]}}))
    assert get_recorder(site).articles == [Article(20, START)]


def test_content_is_bounded():
    site = Site(Recorder)
    site.publish(10, text="a" * 100_000, categories=[*range(1000)])
    (article,) = get_recorder(site).articles
    assert (len(article.text), len(article.categories)) == (MAX_TEXT_LENGTH, MAX_TAG_COUNT)


@given(JSON, JSON)
def test_malformed_context_and_content_are_never_an_error(first, second):
    site = Site(Recorder)
    site.publish(10, title=first, categories=first, keywords=second)
    site.send(orp.REQUEST, make_tagged_view(20, first, second, {"7": first}))
    recorder = get_recorder(site)
    assert type(recorder.contexts[0].region) is int
    for article in recorder.articles:
        assert {type(category) for category in article.categories} <= {int}
        assert {type(text) for text in (article.title, *article.keywords)} == {str}


class ContentDigest(Recommender):
    """Its list depends on all the context and content that it has been given."""

    def __init__(self, config):
        self.ids, self.digest = [], 0

    def on_article(self, article):
        self.ids.append(article.id)
        self.digest = to_code(f"{self.digest} {article}")

    def candidates(self, request):
        self.digest = to_code(f"{self.digest} {request.context}")
        return [self.ids[self.digest % len(self.ids)]] if self.ids else []


def test_both_drivers_give_the_same_context_and_content(tmp_path):
    log, lists = newsarena.open_log(require_real_log("plista")), []
    for in_process in False, True:
        record = tmp_path / f"{in_process}.parquet"
        newsarena.replay(log, ContentDigest, in_process=in_process, record=record, warmup=0, window_s=1)
        lists.append(pl.read_parquet(record)["recommended"].to_list())
    assert lists[0] == lists[1]
    assert len(set(map(str, lists[0]))) > 5
