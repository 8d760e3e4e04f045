import gc
import os
import subprocess
import sys

import polars as pl
import pytest

from recommenders.errors import InputError
from runner.logs import Dataset, build, cut, dataset, describe, generate, import_log, open_log, sorting, text
from runner.logs.schema import SCHEMA, Kind
from tests.runner.logs.rows import (
    T0,
    get_updates,
    get_views,
    make_csv,
    make_idomaar_line,
    make_message,
    make_update,
    parse_members,
)

MINUTE = 60_000


@pytest.fixture(scope="module")
def log():
    return generate(3000)


def test_an_update_comes_at_publication_or_else_just_before_the_first_view(write_file):
    write_file(make_csv([(T0, 1, 1), (T0 + 20, 1, 2), (T0 + 20, 1, 3), (T0 + 30, 1, 4)]), "log/clicks.csv")
    published = [(1, T0 - 5), (2, T0 + 10), (3, T0 + 25), (5, T0 + 30), (6, T0 - 1), (7, T0 + 31)]
    rows = open_log(write_file(make_csv(published, "item,published"), "log/articles.csv").parent)
    actual = rows.scan().select(pl.col("time", "published") - T0, "article").collect().rows()
    assert actual == [
        *[(0, -5, 1), (0, None, 1)],
        *[(10, 10, 2), (20, None, 2)],
        *[(20, 20, 3), (20, None, 3)],
        (30, 30, 5),
        *[(30, 30, 4), (30, None, 4)],
    ]


def test_external_and_in_memory_sorts_give_the_same_rows(write_file, monkeypatch):
    times = [T0 + index * 37 % 20 for index in range(60)]
    path = write_file(
        "".join(
            make_idomaar_line("request", make_message(user=n + 1, article=n % 9), time)
            for n, time in enumerate(times)
        )
    )
    in_memory = open_log(path)
    monkeypatch.setattr(text, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(sorting, "RUN_BYTES", 1000)
    on_disk = open_log(path)
    assert get_views(on_disk, "time", "user") == sorted((time, n + 1) for n, time in enumerate(times))
    assert on_disk.scan().collect().equals(in_memory.scan().collect())


def test_blocks_preserve_row_order_and_respect_the_byte_limit(monkeypatch):
    monkeypatch.setattr(build, "BLOCK_BYTES", 3300)
    log = generate(500)
    blocks = list(log.iter_blocks(50, 420))
    assert max(block.height for block in blocks) == log.info.block_rows < 200
    assert pl.concat(blocks).equals(log.scan().collect()[50:420])
    assert blocks[0].schema == SCHEMA


def test_the_digest_does_not_depend_on_the_process_or_its_threads(write_file, tmp_path):
    rows = [(T0 + n * 7919 % 100_000, f"u{n % 999}", f"a{n % 301}", f"c{n % 5}") for n in range(150_000)]
    path = write_file(make_csv(rows, "time,user,item,category"))
    command = [sys.executable, "-m", "newsarena", "import", path, "--out", tmp_path / "out"]
    subprocess.run(command, env=os.environ | {"POLARS_MAX_THREADS": "7"}, check=True, capture_output=True)
    assert Dataset(tmp_path / "out").digest == open_log(path).digest


def test_a_dataset_opens_without_copying_and_a_temporary_one_is_deleted(log, open_content, tmp_path):
    assert open_log(log.path).path == log.path
    assert import_log(log.path, tmp_path / "copy").digest == log.digest
    temporary = open_content(make_csv([(T0, 1, 5)]))
    path, rows = temporary.path, temporary.scan()
    del temporary
    gc.collect()
    assert not path.parent.exists()
    assert rows.collect()["article"].to_list() == rows.collect()["article"].to_list() == [5, 5]


def test_a_dataset_of_another_version_is_rejected(log, monkeypatch):
    monkeypatch.setattr(dataset, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="another version"):
        open_log(log.path)


def test_cuts_by_share_partition_the_views_and_announce_their_articles(log):
    parts = [cut(log, shares=shares) for shares in [(0, 0.1), (0.1, 2 / 3), (2 / 3, 1)]]
    assert [part.info.views for part in parts] == [300, 1700, 1000]
    assert [view for part in parts for view in get_views(part, "time", "user", "lists")] == get_views(
        log, "time", "user", "lists"
    )
    first_rows = parts[2].scan().unique("article", keep="first").collect()
    assert set(first_rows["kind"]) == {Kind.UPDATE}
    assert all("Synthetic" in details for details in first_rows["details"])
    assert parts[2].info.synthetic


def test_a_cut_includes_the_latest_prior_update_of_each_article(open_content):
    states = [("Old", 0), ("Withdrawn", 1), ("Future", 0)]
    lines = [
        make_idomaar_line("item-updated", make_update(title=title, flag=flag), T0 + n)
        + make_idomaar_line("request", make_message(user=0), T0 + n)
        for n, (title, flag) in enumerate(states)
    ]
    part = open_content("".join(lines), start=T0 + 1, end=T0 + 2)
    assert [
        (parse_members(details)["title"], flag) for details, flag in get_updates(part, "details", "flag")
    ] == [states[1]]
    assert get_views(part) == [(T0 + 1, 0, 10)]


def test_a_log_is_cut_by_time_and_by_publisher(open_content):
    content = make_csv([(T0 + n * MINUTE, n + 1, 1, "ab"[n % 2]) for n in range(6)], "time,user,item,site")
    part = open_content(content, start="2017-10-13T13:01", end="2017-10-13T15:05+02:00", publishers=["b"])
    assert (get_views(part, "user"), part.info.publishers) == ([(2,), (4,)], 1)
    for options, error_pattern in [
        ({"publishers": ["c"]}, "no publisher c; choose from a, b"),
        ({"start": "2018-01-01"}, "2017-10-13 13:00:00 to 2017-10-13 13:05:00"),
        ({"end": "Friday"}, "not an ISO 8601 time"),
    ]:
        with pytest.raises(InputError, match=error_pattern):
            open_content(content, **options)


def test_user_key_hashes_user_ids_consistently_across_cuts(open_content):
    log = open_content(make_csv([(T0, 1, 1), (T0, "", 1), (T0, 2, 1), (T0, 1, 1)]))
    (first_user,), (unknown_user,) = get_views(cut(log, shares=(0, 0.5), user_key=b"key"), "user")
    (second_user,), (repeated_user,) = get_views(cut(log, shares=(0.5, 1), user_key=b"key"), "user")
    assert (repeated_user, unknown_user) == (first_user, 0)
    assert len({1, 2, first_user, second_user, get_views(cut(log, user_key=b"other"), "user")[0][0]}) == 5


def test_a_description_counts_hours_visits_and_lifetimes(open_content):
    actual = describe(
        open_content(
            make_csv(
                [
                    (T0 + n * MINUTE, *ids)
                    for n, *ids in [(0, 1, 1), (45, 1, 2), (91, 1, 1), (92, 2, ""), (93, "", 3)]
                ]
            )
        )
    )
    counts = [
        {label: n for label, n in getattr(actual, name).items() if n} for name in actual.__struct_fields__
    ]
    assert counts == [{"13:00": 2, "14:00": 3}, {"1": 1, "2": 1}, {"under 10 min": 2, "1–3 h": 1}, {"1": 5}]
