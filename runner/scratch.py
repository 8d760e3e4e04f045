"""Temporary directories that are removed even if their process is killed.

Each holds an flock on its lock file while it is in use. The kernel releases the lock when the process ends,
so any later process can tell that the directory is abandoned.
"""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from runner.errors import InputError

PREFIX = ".newsarena-scratch-"


class ScratchDirectory:
    """An empty directory at `path`, removed at the end of a `with` block or on garbage collection.

    It is created under `parent`, by default `TMPDIR`, after the abandoned ones there are removed.
    """

    def __init__(self, parent: Path | None = None) -> None:
        remove_abandoned_directories(parent)
        # Another process may remove a new directory before it is locked, and then a second one is created.
        lock_fd = None
        while lock_fd is None:
            root = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)).absolute()
            lock_fd = _acquire_lock(root, is_creator=True)
        self._remove = weakref.finalize(self, _remove_directory, root, lock_fd)
        self.path = root / "data"
        self.path.mkdir()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self._remove()


def create_scratch_beside(output_path: str | Path | None) -> ScratchDirectory:
    """Create it on the file system of `output_path`, so that a finished file is renamed there atomically."""
    if output_path is None:
        return ScratchDirectory()
    path = Path(output_path).absolute()
    if (path.exists() and not path.is_file()) or not os.access(path.parent, os.W_OK):
        raise InputError(f"{path} cannot be written; name a file in a directory that exists and is writable.")
    return ScratchDirectory(path.parent)


def remove_abandoned_directories(parent: Path | None = None) -> None:
    """Remove this user's unlocked scratch directories under `parent`, by default `TMPDIR`."""
    with suppress(OSError), os.scandir(parent or tempfile.gettempdir()) as entries:
        for entry in entries:
            if entry.name.startswith(PREFIX):
                with suppress(OSError):
                    _remove_if_abandoned(entry)


def _remove_if_abandoned(entry: os.DirEntry[str]) -> None:
    if entry.is_dir(follow_symlinks=False) and entry.stat().st_uid == os.geteuid():
        root = Path(entry.path)
        if (lock_fd := _acquire_lock(root, is_creator=False)) is not None:
            _remove_directory(root, lock_fd)


def _acquire_lock(root: Path, *, is_creator: bool) -> int | None:
    """Return the lock file's descriptor, or `None` if another process holds the lock or removed `root`."""
    lock_path = root / "lock"
    try:
        lock_fd = os.open(lock_path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(lock_fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The previous holder may have unlinked the file between `open` and `flock`.
        if os.path.samestat(os.fstat(lock_fd), lock_path.stat()):
            return lock_fd
    except (BlockingIOError, FileNotFoundError):
        pass
    except OSError:
        # On a file system without flock, the directory is usable and no other process will remove it.
        if is_creator:
            return lock_fd
    os.close(lock_fd)
    return None


def _remove_directory(root: Path, lock_fd: int) -> None:
    shutil.rmtree(root / "data", ignore_errors=True)
    with suppress(OSError):
        (root / "lock").unlink()
    # NFS keeps an unlinked file in its directory until it is closed.
    os.close(lock_fd)
    with suppress(OSError):
        root.rmdir()
