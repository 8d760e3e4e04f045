"""Starts child processes that exit with their parent and inherit a minimal environment."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

PR_SET_PDEATHSIG = 1

# fmt: off
ALLOWED_VARIABLES = {
    "PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "LD_LIBRARY_PATH",
    "PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "CLASSPATH", "NODE_PATH",
}
# fmt: on


def get_clean_environment() -> dict[str, str]:
    """Return only the variables that locate a runtime, because any other may hold a secret."""
    environment = {name: value for name, value in os.environ.items() if name in ALLOWED_VARIABLES}
    return environment | {"PYTHONUNBUFFERED": "1"}


def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[Any]":
    """Like `subprocess.Popen`, but the child receives SIGTERM when its parent exits for any reason.

    Linux treats the calling thread as the parent, so call this from a thread that outlives the child.
    """
    # This file runs first and then execs `argv`, because `preexec_fn` is unsafe in a process with threads.
    return subprocess.Popen([sys.executable, "-I", "-S", __file__, str(os.getpid()), *argv], **options)


def stop(process: "subprocess.Popen[Any]", timeout_s: float = 10) -> None:
    """Send SIGTERM, and SIGKILL if the process has not exited after `timeout_s`."""
    process.terminate()
    try:
        process.wait(timeout_s)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _exec_child(parent_pid: int, argv: list[str]) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if os.getppid() == parent_pid:
        os.execvp(argv[0], argv)


if __name__ == "__main__":
    _exec_child(int(sys.argv[1]), sys.argv[2:])
