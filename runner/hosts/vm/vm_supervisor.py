"""Boots the VM of the working directory, and destroys it when stdin closes.

Stdin is a pipe from the runner, so it closes whenever the runner exits. When the VM is up, this process
prints its SSH config and closes stdout. Stderr is Vagrant's log.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from runner.hosts.cores import try_lock

BOOT_TIMEOUT_S = 3600
"""Long enough to download a box and the profile's packages over a slow connection."""
COMMAND_TIMEOUT_S = 300


def start_vagrant(*args: str, directory: Path, stdout: int = 2) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(["vagrant", *args], cwd=directory, stdin=subprocess.DEVNULL, stdout=stdout)


def wait_or_kill(process: "subprocess.Popen[bytes]", timeout_s: float) -> int:
    with suppress(subprocess.TimeoutExpired):
        return process.wait(timeout_s)
    process.kill()
    return process.wait()


def boot_vm(directory: Path) -> bool:
    process = start_vagrant("up", "--no-destroy-on-error", directory=directory)
    deadline = time.monotonic() + BOOT_TIMEOUT_S
    try:
        while process.poll() is None:
            if select.select([sys.stdin], [], [], 0.5)[0] or time.monotonic() > deadline:
                print("The boot was cancelled, or took over an hour.", file=sys.stderr)
                return False
    finally:
        process.send_signal(signal.SIGINT)
        wait_or_kill(process, 10)
    return process.returncode == 0


def destroy_vm(directory: Path) -> None:
    wait_or_kill(start_vagrant("destroy", "--force", directory=directory), COMMAND_TIMEOUT_S)
    # If the VM still exists, its state is kept so that the next VM supervisor retries.
    if not any(directory.glob(".vagrant/machines/*/*/id")):
        shutil.rmtree(directory, ignore_errors=True)


def try_lock_directory(directory: Path) -> bool:
    """Try to lock `directory`. The lock is held until this process exits."""
    with suppress(FileNotFoundError):
        lock = os.open(directory, os.O_RDONLY)
        if try_lock(lock):
            return True
        os.close(lock)
    return False


def main() -> None:
    directory = Path.cwd()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try_lock_directory(directory)
    try:
        for state_directory in directory.parent.glob("*/.vagrant"):
            if try_lock_directory(state_directory.parent):  # An unlocked VM has lost its supervisor.
                destroy_vm(state_directory.parent)
        if boot_vm(directory):
            wait_or_kill(start_vagrant("ssh-config", directory=directory, stdout=1), COMMAND_TIMEOUT_S)
        os.dup2(2, 1)
        sys.stdin.read()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        destroy_vm(directory)


if __name__ == "__main__":
    main()
