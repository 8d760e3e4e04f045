"""Runs a replay in a subprocess, which dies with its worker and inherits none of the portal's secrets."""

import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from threading import Thread

import msgspec

from runner.hosts import processes
from runner.job import Job, JobFailed, JobFinished, JobRejected, Progress, Report, Sending

MAX_LOG_BYTES = 20_000
STOP_TIMEOUT_S = 60
"""The time that the subprocess gets to exit, which may include destroying a VM."""
ENV_PREFIXES = ("VAGRANT_", "LIBVIRT_", "NEWSARENA_VM_", "NEWSARENA_LOCKS", "SSL_CERT_", "XDG_", "DBUS_")
NUL = re.compile(rb"(?<!\\)((?:\\\\)*)\\u0000")

JobOutcome = JobFinished | JobRejected | JobFailed


def run_job(
    job: Job, on_progress: Callable[[Progress | Sending], None], should_stop: Callable[[], bool]
) -> JobOutcome:
    """Return the job's outcome after the subprocess has exited. It is stopped once `should_stop()`."""
    env = processes.get_clean_environment()
    env |= {name: value for name, value in os.environ.items() if name.startswith(ENV_PREFIXES)}
    last: JobOutcome | None = None
    with TemporaryFile() as stdin, TemporaryFile() as stderr:
        stdin.write(msgspec.json.encode(job))
        stdin.seek(0)
        # A new session keeps Ctrl-C from reaching the subprocess, where it would look like a crash.
        argv = [sys.executable, "-P", "-m", "runner"]
        child = processes.spawn(
            argv, stdin=stdin, stdout=PIPE, stderr=stderr, env=env, start_new_session=True
        )
        Thread(target=_stop_when, args=(child, should_stop), daemon=True).start()
        with child:
            for line in child.stdout or ():
                with suppress(msgspec.DecodeError):  # A kill can truncate the last line.
                    if isinstance(report := decode_report(line), Progress | Sending):
                        on_progress(report)
                    else:
                        last = report
        stderr.seek(max(0, stderr.tell() - MAX_LOG_BYTES))
        printed = stderr.read().replace(b"\0", b"").decode(errors="replace")
    return last or JobFailed(f"The replay's process ended with status {child.returncode}.", printed)


def decode_report(line: bytes) -> Report:
    """Decode a report, replacing NUL characters, which an agent may emit and PostgreSQL cannot store."""
    report: Report = msgspec.json.decode(NUL.sub(rb"\1\\ufffd", line), type=Report)
    return report


def _stop_when(child: Popen[bytes], should_stop: Callable[[], bool]) -> None:
    while child.poll() is None:
        if should_stop():
            processes.stop(child, STOP_TIMEOUT_S)
        time.sleep(0.1)
