"""CPU locks and affinity, which give each timed run its own cores and separate the sender from the agent."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def get_available_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


@contextmanager
def lock_cores() -> Iterator[None]:
    """Lock every core that this process may use. Runs with disjoint `taskset` masks proceed concurrently."""
    directory = Path(os.environ.get("NEWSARENA_LOCKS", "/tmp"))
    with ExitStack() as locks:
        has_reported_wait = False
        # Locking in ascending order prevents a deadlock between two runs.
        for core in get_available_cores():
            lock = _open_lock(directory / f"newsarena-core-{core}")
            locks.callback(os.close, lock)
            if not try_lock(lock):
                if not has_reported_wait:
                    print("Waiting for another timed run on this machine to finish.", file=sys.stderr)
                has_reported_wait = True
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def allocate_agent_cores(count: int) -> Iterator[list[int]]:
    """Yield `count` cores for an agent, and pin the calling thread to the remaining cores, if any."""
    cores = get_available_cores()
    os.sched_setaffinity(0, cores[:-count] or cores)
    try:
        yield cores[-count:]
    finally:
        os.sched_setaffinity(0, cores)


def try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _open_lock(path: Path) -> int:
    """The lock is a directory, because any user may open and lock one that another has created in /tmp."""
    with suppress(FileExistsError):
        path.mkdir(parents=True)
        path.chmod(0o755)
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY)
