import errno
import fcntl
import gzip
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.logs import import_log
from runner.scratch import PREFIX, ScratchDirectory, remove_abandoned_directories
from tests.runner.logs.rows import T0, make_csv

HOLD_DIRECTORY = """
import sys
from pathlib import Path
from runner.scratch import ScratchDirectory
with ScratchDirectory(Path(sys.argv[1])) as directory:
    (directory / "log.csv").touch()
    print(flush=True)
    sys.stdin.read()"""

KILL_DURING_IMPORT = """
import os, signal, sys
from runner.logs import importing
importing.build_dataset = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
importing.import_log(*sys.argv[1:])"""


def test_a_directory_is_empty_and_removed_at_exit_or_on_garbage_collection(tmp_path):
    with ScratchDirectory(tmp_path) as directory:
        assert not list(directory.iterdir())
        (directory / "log.csv").touch()
    assert not list(tmp_path.iterdir())
    scratch_directory = ScratchDirectory(tmp_path)
    assert scratch_directory.path.is_dir()
    del scratch_directory
    assert not list(tmp_path.iterdir())


def test_a_directory_is_kept_while_its_process_lives_and_removed_after_sigkill(tmp_path):
    argv = [sys.executable, "-c", HOLD_DIRECTORY, tmp_path]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        remove_abandoned_directories(tmp_path)
        process.kill()
    assert list(tmp_path.rglob("log.csv"))
    remove_abandoned_directories(tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_import_removes_the_log_that_a_killed_import_unpacked(tmp_path):
    log_path, output_path = tmp_path / "log.csv.gz", tmp_path / "dataset.parquet"
    content = make_csv([(T0, 1, 5), (T0 + 1000, 2, 5)]).encode()
    log_path.write_bytes(gzip.compress(content))
    process = subprocess.run([sys.executable, "-c", KILL_DURING_IMPORT, log_path, output_path], check=False)
    assert process.returncode == -signal.SIGKILL
    assert content in [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    import_log(log_path, output_path)
    assert set(tmp_path.iterdir()) == {log_path, output_path}


@pytest.mark.parametrize(("module", "function_name"), [(os, "open"), (fcntl, "flock")])
def test_a_removal_before_a_new_directory_is_locked_causes_a_retry(
    tmp_path, monkeypatch, module, function_name
):
    original = getattr(module, function_name)

    def remove_then_call(*arguments):
        monkeypatch.undo()
        remove_abandoned_directories(tmp_path)
        assert not list(tmp_path.iterdir())
        return original(*arguments)

    monkeypatch.setattr(module, function_name, remove_then_call)
    with ScratchDirectory(tmp_path) as directory:
        remove_abandoned_directories(tmp_path)
        assert directory.is_dir()


def test_concurrent_threads_never_remove_a_directory_in_use(tmp_path):
    def use_directory(_):
        with ScratchDirectory(tmp_path) as directory:
            (directory / "file").touch()
            remove_abandoned_directories(tmp_path)
            return (directory / "file").exists()

    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(use_directory, range(400)))
    assert not list(tmp_path.iterdir())


def test_other_names_symlinks_and_other_users_directories_are_kept(tmp_path, monkeypatch):
    (data_directory := tmp_path / "newsarena-vm" / "data").mkdir(parents=True)
    (tmp_path / f"{PREFIX}link").symlink_to(data_directory.parent)
    remove_abandoned_directories(tmp_path)
    assert list(data_directory.parent.iterdir()) == [data_directory]
    (unlocked_directory := tmp_path / f"{PREFIX}unlocked").mkdir()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    remove_abandoned_directories(tmp_path)
    assert unlocked_directory.exists()


def test_without_flock_a_directory_is_usable_and_never_treated_as_abandoned(tmp_path, monkeypatch):
    def fail_to_lock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", fail_to_lock)
    with ScratchDirectory(tmp_path) as directory:
        remove_abandoned_directories(tmp_path)
        assert directory.is_dir()
    assert not list(tmp_path.iterdir())
