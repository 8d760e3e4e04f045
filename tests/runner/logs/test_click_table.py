import json
from datetime import UTC, datetime

import polars as pl
import pytest

from recommenders.errors import InputError
from runner.logs import open_log, text
from runner.logs.dataset import Skip
from tests.runner.logs.rows import T0, get_updates, get_views, make_csv, parse_members

ROWS = [(T0, 1200, 9), (T0 + 60_000, 7, 10), (T0 + 3_600_000, 1200, 10)]
CLEAN = make_csv(ROWS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Clicks by time, user and day, as exported, on Monday\n\n" + CLEAN,
        make_csv(ROWS, " Time Stamp,USER-ID,Article Id "),
        make_csv([(f'"{cell}"' for cell in row) for row in ROWS], '"time","user","item"'),
        make_csv([(f"{cell}.0" for cell in row) for row in ROWS]),
        make_csv([(f'"{cell:,}"' for cell in row) for row in ROWS]),
        make_csv([(index, *row[::-1]) for index, row in enumerate(ROWS)], ",item,user,time"),
        make_csv([(f"{time:_}".replace("_", "."), *ids) for time, *ids in ROWS]),
        make_csv([(f' "{cell}"' for cell in row) for row in ROWS]),
        make_csv(ROWS[::-1]),
        "".join(
            json.dumps({"ts": time, "userId": str(user), "item": item}) + "\n" for time, user, item in ROWS
        ),
    ],
)
def test_equivalent_table_formats_give_the_same_digest(open_content, content):
    clean = open_content(CLEAN, "clean.csv")
    assert get_views(clean) == ROWS
    assert open_content(content).digest == clean.digest


@pytest.mark.parametrize(
    "time_format",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S.%f+00:00",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y-%m-%d %H:%M:%S +0000",
        "%Y/%m/%d %H:%M",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%SZ",
        "%d.%m.%Y %H:%M:%S",
        "%d.%m.%y %H:%M",
        "%d/%m/%Y %H:%M",
        "%d-%m-%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %I:%M%p",
        "%d-%b-%Y %H:%M:%S",
        "%B %d, %Y, %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_time_formats_parse_to_the_same_timestamps(open_content, time_format):
    rows = [(f'"{datetime.fromtimestamp(time / 1000, UTC):{time_format}}"', *ids) for time, *ids in ROWS]
    assert get_views(open_content(make_csv(rows))) == ROWS


@pytest.mark.parametrize(
    ("time", "options", "expected"),
    [
        (T0 // 1000, {}, T0),
        (f"{T0 // 1000}.25", {}, T0 + 250),
        (f'"{T0 // 1000},25"', {}, T0 + 250),
        (T0 * 1000, {}, T0),
        (T0 * 1_000_000, {}, T0),
        (60, {}, 60_000),
        (60, {"time_format": "ms"}, 60),
        (43021.5, {"time_format": "excel"}, T0 - 3_600_000),
        ("2017-10-13T15:00:00+02:00", {"time_zone": "Asia/Tokyo"}, T0),
        ("2017-10-13 15:00", {"time_zone": "Europe/Oslo"}, T0),
        ("17-10-13 13h00", {"time_format": "%y-%m-%d %Hh%M"}, T0),
        ("01/02/2018 13:00", {"day_first": True}, T0 + 111 * 86_400_000),
        ("01/02/2018 13:00", {"day_first": False}, T0 + 81 * 86_400_000),
    ],
)
def test_units_time_zones_and_options_determine_the_timestamp(open_content, time, options, expected):
    assert get_views(open_content(make_csv([(time, 1, 1)]), **options), "time") == [(expected,)]


def test_a_number_among_dates_is_skipped(open_content):
    dataset = open_content(make_csv([(5, 1, 1), ("2017-10-13 13:00", 1, 1), ("2017-10-13 13:00", 1, 1)]))
    assert (dataset.info.start, dataset.info.skipped) == (T0, 1)


def test_date_and_time_may_be_separate_columns(open_content):
    assert get_views(open_content("Date;Time;User;Item\n13.10.2017;13:00:00;1;2\n")) == [(T0, 1, 2)]


def test_day_order_is_detected_from_a_later_chunk(open_content, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 64)
    dataset = open_content(make_csv([("12/10/2017 13:00", 1, 1)] * 10 + [("13/10/2017 13:00", 1, 1)]))
    assert (dataset.info.start, dataset.info.end) == (T0 - 86_400_000, T0)


@pytest.mark.parametrize(
    ("content", "options", "error_pattern"),
    [
        (make_csv([("01/02/2018 13:00", 1, 1)]), {}, "--day-first or --month-first"),
        (make_csv([("13/02/2018", 1, 1), ("02/13/2018", 1, 1)]), {}, "--day-first or --month-first"),
        (make_csv([(43021.5, 1, 1)]), {}, "--time-format excel"),
        (make_csv([("1.5079E+12", 1, 1)]), {}, "rounded by a spreadsheet"),
        (make_csv([(T0, "1.23457E+17", 1)]), {}, "rounded by a spreadsheet"),
        (
            make_csv([("soon", 1, 1), ("later", 1, 1), *ROWS[:1]]),
            {},
            "2 of the 3 lines.*line 2.*--time-format",
        ),
        (make_csv(ROWS, "time,who,item"), {}, "'who'.*--user-column"),
        (make_csv(ROWS, "a,b,c"), {}, "no known format.*--time-column"),
        (make_csv([(*row, 1) for row in ROWS], "time,user,item,User"), {}, "two columns named"),
        (CLEAN, {"publisher_column": "paper"}, "no column 'paper'"),
        (CLEAN, {"time_zone": "Mars/Olympus"}, "--time-zone 'Mars/Olympus' is unknown"),
        (CLEAN, {"time_format": "%Q"}, "--time-format"),
        (CLEAN, {"format": "excel"}, "Unknown --format 'excel'.*idomaar"),
        (CLEAN, {"colour": "red"}, "colour.*time_column"),
        ('{"time": 1, "user\\t": 1, "item": 1}', {}, "no column for the user"),
        (CLEAN[:-5], {}, "truncated in line 4"),
        (
            make_csv([(T0, 1, 2, "x"), (T0, 1, 2, '"A tit')], "time,user,item,title").rstrip(),
            {},
            "truncated in line 3",
        ),
        ("time,user,item\n", {}, "no views"),
        (" \r\n", {}, "is empty"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
        (make_csv([(T0, "müller", 1)]).encode("latin-1"), {}, "Line 2 .* not UTF-8"),
        ("<html><body>404 Not Found</body></html>", {}, "no known format.*<html>"),
    ],
)
def test_ambiguous_or_invalid_input_is_rejected_with_its_cause(open_content, content, options, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        open_content(content, **options)


def test_unusual_columns_are_named_or_numbered(open_content):
    named = open_content(
        make_csv(ROWS, "When,^who$,*"), time_column="when", user_column="^who$", article_column="*"
    )
    numbered = open_content(
        CLEAN.partition("\n")[2], "bare.dat", time_column="1", user_column="2", article_column="3"
    )
    assert get_views(named) == get_views(numbered) == ROWS


def test_a_choice_between_columns_is_reported(open_content):
    dataset = open_content(make_csv([(T0, 5, 6, 7)], "time,session_id,user_id,item"))
    assert get_views(dataset, "user") == [(6,)]
    assert "'user_id', not 'session_id'" in dataset.info.notes[0]


def test_parquet_is_read_with_its_types(tmp_path):
    frame = pl.DataFrame(ROWS, ["time", "user", "item"], orient="row")
    time = pl.col("time").cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone("Asia/Tokyo")
    frame.with_columns(time, pl.col("user").cast(pl.Float64)).write_parquet(path := tmp_path / "[a].parquet")
    assert get_views(open_log(path)) == ROWS
    frame.with_columns(user=[1]).write_parquet(lists := tmp_path / "lists.parquet")
    with pytest.raises(InputError, match=r"user of .* has type List"):
        open_log(lists)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        open_log(path)


def test_invalid_ids_map_to_unused_integers_and_empty_cells_to_zero(open_content):
    users = [1, 0, "007", 7, 2**63 - 1, 2**64, "a10", "a9", "", "NULL", 0]
    dataset = open_content(make_csv((T0, user, 1) for user in users))
    assert [user for (user,) in get_views(dataset, "user")] == [1, 2, 4, 7, 2**63 - 1, 6, 5, 3, 0, 0, 2]
    assert dataset.info.users == 8


@pytest.mark.parametrize("chunk_bytes", [16, 1 << 20])
def test_quotes_and_line_breaks_in_titles_lose_no_row_and_no_line_number(
    open_content, monkeypatch, chunk_bytes
):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk_bytes)
    titles = ['"One,\n""two"""', 'A 5" disk', '"Never closed', '"Yes" she said', "x,y"]
    rows = [(T0 + index, 1, index + 1, title) for index, title in enumerate(titles)]
    dataset = open_content(make_csv([*rows, ("?", 1, 1, ""), (T0, 1)], "time,user,item,title"))
    actual = [parse_members(details)["title"] for (details,) in get_updates(dataset, "details")]
    assert actual == ['One,\n"two"', *titles[1:4]]
    assert dataset.info.skips == [Skip("too few or too many cells", 2, 7), Skip("no readable time", 1, 8)]


def test_article_metadata_is_copied_to_updates_and_views(open_content):
    rows = [
        (T0 + 9, 1, 5, "b.example", 12, "Later title", T0 - 5),
        (T0, 2, 5, "b.example", 12, "First", T0 - 5),
    ]
    dataset = open_content(make_csv(rows, "time,user,item,site,section,headline,published_at"))
    ((published, details),) = get_updates(dataset, "published", "details")
    assert (published, parse_members(details)["title"]) == (T0 - 5, "First")
    assert get_views(dataset, "lists") == [('{"11":[12]}',)] * 2
    assert dataset.info.publisher_ids == {"b.example": 1}


def test_an_article_table_supplies_metadata(write_file):
    articles = write_file("item,title\n9,Nine\n", "site/articles.csv")
    write_file(CLEAN, "site/clicks.csv")
    details = dict(get_updates(open_log(articles.parent), "article", "details"))
    assert (parse_members(details[9])["title"], details[10]) == ("Nine", None)
