import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from recommenders.errors import InputError
from runner.logs import files, import_log, open_log
from tests.runner.logs.rows import T0, get_views, make_csv, make_idomaar_line, make_message

ROWS = [(T0 + index, index + 1, index % 7 + 1) for index in range(300)]
LOG = make_csv(ROWS).encode()


def make_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_tar(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


ARCHIVES = {
    "gz": gzip.compress(LOG),
    "bz2": bz2.compress(LOG, 1),
    "xz": lzma.compress(LOG),
    "zip": make_zip({"day/log.csv": LOG, "__MACOSX/day/._log.csv": b"\0\5"}),
    "tar": make_tar({"./log.csv": LOG, "._log.csv": b"\0\5"}),
    "tar.gz": gzip.compress(make_tar({"log.csv": LOG})),
    "nested": make_zip({"inner.zip": make_zip({"log.csv.gz": gzip.compress(LOG)})}),
}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_archive_type_is_detected_from_content(open_content, kind):
    assert open_content(ARCHIVES[kind], "misnamed.tar.gz").digest == open_content(LOG).digest


@pytest.mark.parametrize("kind", ARCHIVES)
def test_a_truncated_archive_is_rejected_and_the_existing_output_is_kept(write_file, kind):
    output_path = write_file("older", "out/dataset.parquet")
    with pytest.raises(InputError, match="truncated or corrupt"):
        import_log(write_file(ARCHIVES[kind][: len(ARCHIVES[kind]) // 2]), output_path)
    assert [path.read_text() for path in output_path.parent.iterdir()] == ["older"]


def test_a_tar_truncated_between_members_is_rejected(open_content):
    with pytest.raises(InputError, match="truncated"):
        open_content(make_tar({"1.csv": LOG, "2.csv": LOG})[: 512 + -(-len(LOG) // 512) * 512])


@pytest.mark.parametrize("pack", [make_zip, make_tar])
def test_no_member_is_written_outside_the_scratch_directory(write_file, tmp_path, pack):
    log = write_file(pack({"../../escaped.csv": LOG, f"{tmp_path}/absolute.csv": LOG}), "a/b/log")
    output_path = tmp_path / "a/b/out.parquet"
    assert import_log(log, output_path).info.views == 2 * len(ROWS)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {log, output_path}


def test_a_link_in_an_archive_is_not_followed(write_file, open_content):
    with pytest.raises(InputError, match="empty"):
        open_content(make_tar({"log.csv": str(write_file(LOG, "private.csv"))}))


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, lambda data: make_zip({"a": data}), lambda data: make_zip({"a": gzip.compress(data)})],
)
def test_an_archive_over_the_size_limit_is_rejected(open_content, monkeypatch, pack):
    monkeypatch.setattr(files, "MIN_LIMIT_BYTES", 2 << 20)
    with pytest.raises(InputError, match="extracts to over 2 MB"):
        open_content(pack(b"\n" * (3 << 20)))


def test_member_count_and_nesting_depth_are_limited(open_content, monkeypatch):
    monkeypatch.setattr(files, "MAX_MEMBERS", 10)
    with pytest.raises(InputError, match="over 10 files"):
        open_content(make_zip({str(name): b"" for name in range(11)}))
    nested = LOG
    for _ in range(files.MAX_DEPTH + 1):
        nested = gzip.compress(nested)
    with pytest.raises(InputError, match="over 4 levels deep"):
        open_content(nested)


@pytest.mark.parametrize(
    ("before", "line"), [(b"", 1), (LOG, 302), (make_idomaar_line("request", make_message()).encode(), 2)]
)
def test_a_line_past_the_limit_is_rejected(open_content, before, line):
    with pytest.raises(InputError, match=f"Line {line} .* limit of 1 MB"):
        open_content(before + b"x" * (1 << 20) + b"x\n")


def test_a_directory_is_one_log_and_its_documentation_is_ignored(write_file):
    write_file(make_csv(ROWS[100:]) + "?,1,1\n", "log/b.csv")
    write_file("Our clicks.", "log/README.md")
    directory = write_file(make_csv(ROWS[:100]), "log/a.csv").parent
    first = import_log([directory, directory / "a.csv"], directory / "out.parquet")
    assert get_views(first) == ROWS
    assert [(skip.file, skip.first_line) for skip in first.info.skips] == [("b.csv", 202)]
    assert "README.md" in first.info.notes[0]
    assert first.digest == open_log(directory).digest


def test_a_corrupt_file_in_a_log_directory_is_an_error(write_file):
    write_file(LOG, "log/monday.csv")
    with pytest.raises(InputError, match=r"tuesday\.csv"):
        open_log(write_file("503 Service Unavailable", "log/tuesday.csv").parent)


def test_logs_of_two_formats_are_not_mixed(write_file):
    with pytest.raises(InputError, match="one log at a time"):
        open_log([write_file(LOG), write_file(make_idomaar_line("request", make_message()), "other.txt")])


def test_invalid_paths_are_rejected_and_the_input_is_never_overwritten(write_file, tmp_path):
    log = write_file(LOG)
    for paths, output_path, error_pattern in [
        (tmp_path / "missing", None, "check the path"),
        (write_file(make_zip({"a": b"a"}), "log.xlsx"), None, "save its sheet as CSV"),
        (log, tmp_path / "missing/out", "cannot be written"),
        (log, tmp_path, "cannot be written"),
        (log, log, "is an input file"),
        (tmp_path, log, "is an input file"),
    ]:
        with pytest.raises(InputError, match=error_pattern):
            import_log(paths, output_path)
    assert log.read_bytes() == LOG
