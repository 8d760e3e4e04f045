"""Readers of public datasets, on small synthetic files and on the published files."""

import json
from datetime import datetime, timedelta

import polars as pl
import pytest

from runner.logs import open_log
from runner.logs.dataset import Skip
from tests.prerequisites import require_real_log
from tests.runner.logs.rows import T0, get_updates, get_views, make_csv, parse_members

HOUR = 3_600_000
FUTURE = 987654
T0_DATETIME = datetime(2017, 10, 13, 13)


def assert_no_future_data(dataset):
    assert str(FUTURE) not in str(dataset.scan().collect().rows())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("plista", {"format": "idomaar", "views": 1000, "publishers": 3, "skipped": 0}),
        ("globo", {"format": "globo", "views": 437_746, "users": 115_268, "articles": 9_224}),
        ("globo/three-hours.csv", {"format": "table", "views": 43_274, "skipped": 0}),
        ("nasa", {"format": "access", "views": 8_594, "users": 2_222, "articles": 667, "skipped": 22_375}),
        ("ebnerd/behaviors.parquet", {"format": "ebnerd", "views": 1_046}),
        ("ebnerd", {"format": "ebnerd", "users": 44}),
        ("adressa/one_week.tar.gz", {"format": "adressa", "views": 33, "skipped": 5}),
    ],
)
def test_real_logs_give_their_known_counts(name, expected):
    info = open_log(require_real_log(name)).info
    assert {key: getattr(info, key) for key in expected} == expected


def test_globo_keeps_user_0_and_late_clicks_and_corrects_publication_times(write_file):
    header = "user_id,session_size,click_article_id,click_timestamp,click_deviceGroup"
    write_file(
        make_csv([(0, FUTURE, 5, T0 + 2 * HOUR, 3), (1, FUTURE, 6, T0, 4)] * 600, header),
        "g1/clicks/hour_000.csv",
    )
    write_file(make_csv([], header), "g1/clicks/hour_001.csv")
    write_file(make_csv([(1, FUTURE, 6, T0 + 500 * HOUR, 4)], header), "g1/clicks/hour_002.csv")
    write_file(b"\x80\x04\0\0", "g1/articles_embeddings.pickle")
    articles = [(5, 77, T0 - 2 * HOUR), (8, 78, T0), (9, 79, T0 - 99 * HOUR)]
    metadata = write_file(
        make_csv(articles, "article_id,category_id,created_at_ts"), "g1/articles_metadata.csv"
    )
    dataset = open_log(metadata.parent)
    assert (dataset.info.views, dataset.info.users) == (1201, 2)
    assert get_updates(dataset, "time", "article") == [(T0, 6), (T0 + HOUR, 5), (T0 + 3 * HOUR, 8)]
    assert get_views(dataset, "user", "simple", "lists")[600] == (2, '"47":3', '{"11":[77]}')
    assert any("trail" in note for note in dataset.info.notes)
    assert_no_future_data(dataset)


def test_ebnerd_joins_its_three_tables_and_counts_a_repeated_view_once(tmp_path):
    earlier = T0_DATETIME - timedelta(hours=1)
    tables = {
        "train/behaviors": {
            "impression_time": [T0_DATETIME] * 2,
            "user_id": [1, 2],
            "article_id": [None, 5],
            "next_read_time": FUTURE,
        },
        "train/history": {"user_id": [2], "impression_time_fixed": [[earlier]], "article_id_fixed": [[6]]},
        "validation/history": {
            "user_id": [2],
            "impression_time_fixed": [[earlier, T0_DATETIME]],
            "article_id_fixed": [[6, 5]],
        },
        "articles": {
            "article_id": [5],
            "published_time": [earlier],
            "title": ["Fem"],
            "total_pageviews": FUTURE,
        },
    }
    for name, columns in tables.items():
        pl.DataFrame(columns).write_parquet(tmp_path / f"{name}.parquet", mkdir=True)
    dataset = open_log(tmp_path)
    assert get_views(dataset) == [(T0 - HOUR, 2, 6), (T0, 1, 0), (T0, 2, 5)]
    time, article, details = get_updates(dataset, "time", "article", "details")[0]
    assert (time, article, parse_members(details)["title"]) == (T0 - HOUR, 5, "Fem")
    assert_no_future_data(dataset)


def test_adressa_keeps_views_without_an_article_or_user(write_file):
    event = {"eventId": 1, "time": T0 // 1000, "activeTime": FUTURE}
    article = {"id": "a1f", "title": "Bål", "publishtime": "2017-10-13T12:00:00.000Z"}
    write_file(json.dumps(event | {"userId": "cx:1"}) + "\n", "week/20171013")
    dataset = open_log(write_file(json.dumps(event | article) + "\n", "week/20171014").parent)
    assert get_views(dataset) == [(T0, 1, 0), (T0, 0, 1)]
    ((published, details),) = get_updates(dataset, "published", "details")
    assert (published, parse_members(details)["title"]) == (T0 - HOUR, "Bål")
    assert_no_future_data(dataset)


@pytest.mark.parametrize("combined", ["", ' "https://a.example/" "Browser/1.0 (\\"x\\")"'])
def test_an_access_log_s_views_are_the_pages_that_were_served(open_content, combined):
    requests = [
        ("GET /a.html?from=feed", 200),
        ("GET /a.html", 304),
        ("GET /news/a-story", 200),
        ("GET /show.php?id=4", 200),
        ("GET /logo.GIF", 200),
        ("GET /app.js?v=/", 200),
        ("GET /gone.html", 404),
        ("POST /a.html", 200),
    ]
    lines = [
        f'h.example - - [13/Oct/2017:15:00:00 +0200] "{line} HTTP/1.1" {status} 9{combined}\n'
        for line, status in requests
    ]
    dataset = open_content("".join(lines) + "garbage\n", "access.log")
    pages = [parse_members(details)["url"] for (details,) in get_updates(dataset, "details")]
    assert pages == ["/a.html", "/news/a-story", "/show.php?id=4"]
    assert get_views(dataset, "time", "user") == [(T0, 1)] * 4
    assert dataset.info.skips == [
        Skip("an image, a script or a download", 2, 5),
        Skip("no GET with status 200 or 304", 2, 7),
        Skip("not in Common Log Format", 1, 9),
    ]


def test_an_access_table_may_have_short_rows_and_invalid_utf8(open_content):
    header = b"host\tlogname\ttime\tmethod\turl\tresponse\tbytes\treferer\n"
    line = b"h\t-\t%d\tGET\t%s\t200\t9\n"
    dataset = open_content(
        header + line % (T0 // 1000, b"/") + line % (T0 // 1000, b"/\xfe\xff.gif"), "web.tsv"
    )
    assert (dataset.info.format, get_views(dataset), dataset.info.skipped) == ("access", [(T0, 1, 1)], 1)
