import json

import pytest

from recommenders.errors import InputError
from runner.logs import open_log
from runner.logs.dataset import Skip
from runner.logs.schema import Kind
from tests.runner.logs.rows import (
    T0,
    get_updates,
    get_views,
    make_idomaar_line,
    make_message,
    make_update,
    parse_members,
)

HOUR = 3_600_000


def test_idomaar_lines_are_sorted_and_keep_their_context(open_content):
    dataset = open_content(
        make_idomaar_line("impression", make_message(user=2**60, shown=[11, "12"]), T0 + 5)
        + make_idomaar_line("recommendation", make_message(user=0, article="0", shown=[13]), T0)
    )
    assert dataset.info.format == "idomaar"
    assert get_views(dataset, "time", "kind", "publisher", "user", "article", "shown") == [
        (T0, Kind.REQUEST, 7, 0, 0, None),
        (T0 + 5, Kind.IMPRESSION, 7, 2**60, 10, [11, 12]),
    ]
    assert get_views(dataset, "simple", "lists", "clusters")[0] == ('"4": 99', '{"11": [3]}', "[]")


def test_idomaar_linked_ids_replace_missing_message_ids(open_content):
    linked = '{"userID":5, "itemID":10, "domainID":7}'
    dataset = open_content(
        make_idomaar_line("item-created", '{"title": "A"}', T0, linked)
        + make_idomaar_line("request", "{}", T0, linked)
    )
    assert get_views(dataset, "publisher", "user", "article") == [(7, 5, 10)]
    assert [parse_members(details)["title"] for (details,) in get_updates(dataset, "details")] == ["A"]


def test_plista_2013_takes_the_type_from_the_file_s_name(write_file):
    write_file(make_message(T0 + 9, shown=[11]) + "\n", "day/click_2017-10-13.log")
    write_file(make_message(T0, shown=[11]) + "\n", "day/impression_2017-10-13.log")
    write_file(make_update(flag=1, updated_at="2017-10-13T16:00:00+0200") + "\n", "day/update_2017-10-13.log")
    directory = write_file(
        make_update(published_at="2017-10-13 14:00:00", kicker="K") + "\n", "day/create_2017-10-13.log"
    ).parent
    dataset = open_log(directory)
    assert get_views(dataset, "kind", "article", "page", "shown") == [
        (Kind.IMPRESSION, 10, None, [11]),
        (Kind.CLICK, 11, 10, None),
    ]
    assert get_updates(dataset, "time", "article", "published", "flag") == [
        (T0 - HOUR // 2, 10, T0 - HOUR, 0),
        (T0 + 9, 11, T0 + 9, 0),
        (T0 + HOUR, 10, T0 - HOUR, 1),
    ]
    assert parse_members(get_updates(dataset, "details")[0][0]) == {
        "title": "Größe",
        "text": "",
        "url": "",
        "img": "",
        "version": 1,
        "kicker": "K",
        "published_at": "2017-10-13T14:00:00+0200",
    }


def test_plista_2014_has_the_type_in_each_message(write_file):
    types = ["recommendation_request", "impression_empty", "click"]
    data = write_file(
        "".join(make_message(event_type=event_type, shown=[10]) + "\n" for event_type in types),
        "2017-10-13.data",
    )
    dataset = open_log([data, write_file(make_update(timestamp=T0) + "\n", "2017-10-13.items")])
    assert dataset.scan().collect()["kind"].to_list() == [
        Kind.UPDATE,
        Kind.REQUEST,
        Kind.IMPRESSION,
        Kind.CLICK,
    ]


@pytest.mark.parametrize(
    "layout", ["{}\t{},2017-10-13 09:00:0{},000\n", "MESSAGE\t{}\t{}\t2017-10-13 09:00:0{}\n"]
)
def test_contest_log_times_are_corrected_by_the_logger_offset(open_content, layout):
    dataset = open_content(
        "# started\nnull\n"
        + layout.format("recommendation_request", make_message(T0), 0)
        + layout.format("item_update", make_update(11), 1)
        + layout.format("error_notification", '{"code": 408}', 1)
        + layout.format("event_notification", make_message(T0 + 2000, type="click", shown=[11]), 2)
    )
    assert dataset.scan().select("time", "kind", "article").collect().rows()[1:] == [
        (T0, Kind.REQUEST, 10),
        (T0 + 1000, Kind.UPDATE, 11),
        (T0 + 2000, Kind.CLICK, 11),
    ]
    assert dataset.info.skips == [Skip("no message", 2, 1), Skip("an error notification", 1, 5)]


def test_an_update_that_is_logged_after_the_first_view_is_not_sent_early(open_content):
    dataset = open_content(
        make_idomaar_line("impression", make_message())
        + make_idomaar_line("item-updated", make_update(flag=1), T0 + 1)
    )
    assert [
        (time, flag, bool(details)) for time, flag, details in get_updates(dataset, "time", "flag", "details")
    ] == [
        (T0, 0, False),
        (T0 + 1, 1, True),
    ]


def test_a_timestamp_in_seconds_is_converted_to_milliseconds(open_content):
    assert get_views(open_content(make_message(T0 // 1000, type="Impression") + "\n"), "time") == [(T0,)]


def test_malformed_lines_are_counted_by_reason(open_content):
    valid = make_idomaar_line("impression", make_message())
    invalid = [
        make_idomaar_line("impression", "{oops"),
        make_idomaar_line("ping", make_message()),
        make_idomaar_line("request", make_message(publisher=0)),
    ]
    content = valid * 6 + "\n" + "".join(invalid) + make_idomaar_line("request", "[" * 9999)
    assert open_content(content).info.skips == [
        Skip("unreadable JSON", 2, 8),
        Skip("an unknown type of message", 1, 9),
        Skip("no publisher", 1, 10),
    ]


def test_a_message_whose_user_is_a_list_is_skipped(open_content):
    dataset = open_content(
        make_idomaar_line("request", make_message()) + make_idomaar_line("request", make_message(user=[5]))
    )
    assert dataset.info.skips == [Skip("an id that is a list or an object", 1, 2)]


def test_a_log_that_ends_inside_a_message_is_rejected(open_content):
    with pytest.raises(InputError, match="truncated in line 3"):
        open_content((make_idomaar_line("impression", make_message()) * 3)[:-30])


@pytest.mark.parametrize(
    ("simple", "expected"),
    [
        ({"57": 'a",b', "25": 1, "27": 7}, {}),
        ({"27": 7, "257": 1, "x": ',"57":1}', "57": None}, {"257": 1, "x": ',"57":1}'}),
        ({"1": {"2": 3}, "27": "7"}, {"1": {"2": 3}}),
    ],
)
def test_only_id_members_are_removed_from_the_context(open_content, simple, expected):
    dataset = open_content(make_idomaar_line("request", json.dumps({"context": {"simple": simple}})))
    assert [
        (publisher, parse_members(text)) for publisher, text in get_views(dataset, "publisher", "simple")
    ] == [(7, expected)]
