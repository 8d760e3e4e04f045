"""Any input produces a valid dataset or raises InputError."""

import gzip
import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recommenders.errors import InputError
from runner.logs import load_readers, open_log
from runner.logs.schema import IS_VIEW, Kind
from tests.runner.logs.rows import (
    T0,
    get_views,
    make_csv,
    make_idomaar_line,
    make_message,
    make_update,
    parse_members,
)

SAMPLES = {
    "table": make_csv(
        [(T0, 1, 2, "a", "T", T0), ("13/10/2017 13:00", "u", 0, "b", '"x,y"', "")],
        "time,user,item,site,title,published",
    ),
    "json": '{"time": 1507899600, "user": "u", "item": 2, "category": ["a"]}\n' * 2,
    "globo": make_csv([(0, 1, T0, 2)] * 2, "user_id,click_article_id,click_timestamp,click_os"),
    "adressa": '{"eventId": 1, "time": 1507899600, "userId": 1, "id": "a", "publishtime": "2017-10-13"}\n'
    * 2,
    "access": 'h - - [13/Oct/2017:15:00:00 +0200] "GET /a.html HTTP/1.0" 200 9\n' * 2,
    "idomaar": make_idomaar_line("item-created", make_update())
    + make_idomaar_line("impression", make_message(shown=[1, 2])) * 2,
    "plista": f"{make_update()}\n{make_message(type='click', shown=[3])}\n"
    f"{make_message(type='impression')}\n",
    "contest": f"item_update\t{make_update()},2017-10-13 15:00:00,000\n"
    f"recommendation_request\t{make_message()},2017-10-13 15:00:00,000\n",
}
FRAGMENTS = st.binary(max_size=3) | st.sampled_from(
    [b'"', b"\n", b"\r", b"\t", b",", b"{", b"}", b"[", b"-", b"null", b"9" * 20, b"e999"]
)
EDITS = st.lists(st.tuples(st.integers(0, 700), st.integers(0, 8), FRAGMENTS), max_size=3)
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
)
KEYS = st.sampled_from(["3", "25", "27", "57", "ints", "simple"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=5
)


def assert_imports_or_rejects(content, **options):
    with TemporaryDirectory() as directory, suppress(InputError):
        Path(directory, "log").write_bytes(content)
        assert_valid_dataset(open_log(Path(directory, "log"), **options))


def assert_valid_dataset(dataset):
    rows = dataset.scan().collect()
    assert rows["time"].is_sorted()
    assert rows.filter(IS_VIEW).height == dataset.info.views
    assert rows.select(
        pl.all_horizontal(pl.col("user", "article") >= 0, pl.col("publisher") > 0).all(ignore_nulls=False)
    ).item()
    announced = set()
    for row in rows.iter_rows(named=True):
        key = row["publisher"], row["article"]
        if row["kind"] == Kind.UPDATE:
            assert row["published"] <= row["time"]
            announced.add(key)
        assert key in announced or not row["article"]
        assert not {"id", "domainid", "created_at", "updated_at", "flag", "timestamp"} & set(
            parse_members(row["details"])
        )
        assert not {"25", "27", "57"} & set(parse_members(row["simple"]))
        json.loads(f"[{row['lists'] or 0}, {row['clusters'] or 0}]")


def apply_edits(content, edits):
    for index, length, fragment in edits:
        index %= len(content) + 1
        content = content[:index] + fragment + content[index + length :]
    return content


@pytest.mark.parametrize("sample", SAMPLES)
def test_unmodified_samples_import_without_skips(open_content, sample):
    dataset = open_content(SAMPLES[sample])
    assert (dataset.info.format, dataset.info.skipped) == ("table" if sample == "json" else sample, 0)
    assert_valid_dataset(dataset)


@pytest.mark.parametrize("sample", SAMPLES)
@settings(max_examples=30)
@given(edits=EDITS)
def test_a_corrupt_log_is_imported_or_rejected(sample, edits):
    assert_imports_or_rejects(apply_edits(SAMPLES[sample].encode(), edits))


@given(EDITS)
def test_a_corrupt_archive_is_imported_or_rejected(edits):
    assert_imports_or_rejects(apply_edits(gzip.compress(SAMPLES["table"].encode(), mtime=0), edits))


@given(
    st.binary(max_size=40) | st.sampled_from(list(SAMPLES.values())).map(str.encode),
    st.sampled_from(list(load_readers())),
)
def test_any_file_in_any_forced_format_is_imported_or_rejected(content, name):
    assert_imports_or_rejects(content, format=name)


@given(st.sampled_from(["recs", "context", "timestamp", "type", "id", "flag", "created_at", "title"]), VALUES)
def test_a_message_with_an_arbitrary_value_is_imported_or_rejected(key, value):
    bodies = [
        make_message(type="impression"),
        make_message(**{"type": "click", key: value}),
        make_update(**{key: value}),
    ]
    bodies.append(make_message(type="impression", user=value, article=value))
    assert_imports_or_rejects("\n".join([*bodies, bodies[0], ""]).encode())


@given(st.lists(st.tuples(st.integers(T0, T0 + 5), st.integers(1, 2**63 - 1), st.integers(1, 5)), min_size=1))
def test_views_are_sorted_stably_by_time(rows):
    with TemporaryDirectory() as directory:
        Path(directory, "log").write_text(make_csv(rows))
        dataset = open_log(directory)
    assert get_views(dataset) == sorted(rows, key=lambda row: row[0])
    assert_valid_dataset(dataset)
