import json
import resource
import subprocess
import sys

from runner.logs import Dataset
from tests.runner.logs.rows import T0, make_csv


def run_command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "newsarena", *arguments], capture_output=True, text=True, **options
    )


def test_import_reports_the_time_span_and_skipped_lines(write_file, tmp_path):
    log = write_file(make_csv([(T0, 1, 5), ("?", 1, 5), (T0 + 61_000, 2, 5)]))
    report = run_command("import", log, "--out", tmp_path / "out").stdout
    assert "2017-10-13 13:00:00 to 2017-10-13 13:01:01 UTC" in report
    assert "1: no readable time, first in line 3" in report


def test_import_accepts_the_options_that_its_error_suggests(write_file, tmp_path):
    log, output_path = (
        write_file(make_csv([("01/02/2018", 1, 5, 8), ("02/02/2018", 2, 6, 9)], "time,user,item,site")),
        tmp_path / "out",
    )
    process = run_command("import", log, "--out", output_path, "--json")
    assert (process.returncode, process.stdout, output_path.exists()) == (1, "", False)
    assert process.stderr.startswith("Error: Times such as '01/02/2018'")
    report = json.loads(
        run_command("import", log, "--out", output_path, "--json", "--month-first", "--publisher", "8").stdout
    )
    assert [report[key] for key in ("views", "users", "articles", "publishers", "skipped")] == [1, 1, 1, 1, 0]
    assert report["start"] == 1_514_851_200_000


def test_generate_labels_its_dataset_as_synthetic(tmp_path):
    assert "synthetic" in run_command("generate", "--views", "300", "--out", tmp_path / "out").stdout
    assert Dataset(tmp_path / "out").info.views == 300


def test_a_write_error_prints_one_line_and_leaves_no_file(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    process = run_command(
        "generate", "--views", "20000", "--out", tmp_path / "out", preexec_fn=limit_file_size
    )
    assert process.stderr == f"Error: [Errno 27] File too large: '{tmp_path}/out'\n"
    assert not list(tmp_path.iterdir())
