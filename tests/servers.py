"""Temporary PostgreSQL, Redis, portal and worker processes on loopback, for tests and benchmarks."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
import psycopg
import redis

from runner.hosts import processes
from runner.hosts.backend import find_free_port
from tests.prerequisites import require_program

T = TypeVar("T")
Process = subprocess.Popen[bytes]


def wait_until(condition: Callable[[], T], timeout_s: float = 90, interval_s: float = 0.02) -> T:
    """Poll `condition` and return its first truthy value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out after {timeout_s} s waiting for {condition}"
        time.sleep(interval_s)
    return value


class Server:
    """A server process that can be restarted with the same port and data directory."""

    process: Process | None = None

    def __init__(self) -> None:
        self.port = find_free_port()

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="newsarena-server-"))
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.directory)

    def start(self) -> None:
        self.process = process = self.launch()
        wait_until(lambda: process.poll() is not None or self.is_ready())
        assert process.poll() is None, f"{process.args!r} exited with status {process.returncode}"

    def stop(self) -> None:
        if self.process:
            # On SIGTERM, PostgreSQL would wait for all clients to disconnect.
            self.process.send_signal(signal.SIGINT)
            self.process.wait()

    def launch(self) -> Process:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError


class Redis(Server):
    """Persistence is disabled, so a restart loses all data."""

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def launch(self) -> Process:
        options = "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""
        argv = [require_program("redis-server"), *options]
        return processes.spawn(argv, cwd=self.directory, stdout=subprocess.DEVNULL)

    def create_client(self) -> redis.Redis:
        return redis.Redis.from_url(self.url)

    def is_ready(self) -> bool:
        with suppress(redis.ConnectionError), self.create_client() as client:
            return bool(client.ping())
        return False


class Postgres(Server):
    def __init__(self, *, durable: bool = False) -> None:
        super().__init__()
        self.durable = durable

    @property
    def url(self) -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def create_database(self, name: str, password: str = "throwaway") -> str:
        """Create a database and an unprivileged owner, both called `name`, and return the URL."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
            connection.execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgres://{name}:{password}@127.0.0.1:{self.port}/{name}"

    def launch(self) -> Process:
        debian_directories = Path("/usr/lib/postgresql").glob("*/bin")
        postgres = Path(require_program("postgres", also_in=debian_directories)).resolve()
        options: dict[str, Any] = {"cwd": self.directory, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # PostgreSQL will not run as root.
            shutil.chown(self.directory, "nobody")
            options["user"] = "nobody"
        if not (self.directory / "data").exists():
            initdb = "-D data -U postgres -A trust -E UTF8 --no-locale --no-sync"
            subprocess.run([postgres.with_name("initdb"), *initdb.split()], check=True, **options)
        flags = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync={self.durable}"
        return subprocess.Popen([postgres, *flags.split()], stderr=subprocess.DEVNULL, **options)

    def is_ready(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


class Deployment:
    """`newsarena` processes that share a home and an environment, and are terminated on exit."""

    def __init__(self, home: Path, **env: str) -> None:
        self.home = home
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = processes.get_clean_environment() | {"NEWSARENA_HOME": str(home), "PATH": path} | env
        self.outputs: dict[Process, Path] = {}

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="newsarena-deployment-"))
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.outputs:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        for process in self.outputs:
            processes.stop(process, 90)
            if "PYTEST_CURRENT_TEST" in os.environ:  # Pytest displays this output if the test fails.
                print(f"--- {process.pid}\n{self.read_output(process)}", file=sys.stderr)
        shutil.rmtree(self.directory)

    def start(self, *argv: str, **env: str) -> Process:
        """Start a process with its own working directory and core locks, to simulate a separate machine."""
        directory = self.directory / str(len(self.outputs))
        directory.mkdir()
        with (directory / "output").open("wb") as output:
            process = processes.spawn(
                argv,
                env={"NEWSARENA_LOCKS": str(directory)} | self.env | env,
                cwd=directory,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.outputs[process] = directory / "output"
        return process

    def read_output(self, process: Process) -> str:
        return self.outputs[process].read_text()

    def wait_for_output(self, process: Process, pattern: str) -> re.Match[str]:
        wait_until(lambda: process.poll() is not None or re.search(pattern, self.read_output(process)))
        match = re.search(pattern, self.read_output(process))
        assert match, self.read_output(process)
        return match

    def run_manage(self, *arguments: str, **env: str) -> str:
        process = self.start("newsarena", "manage", *arguments, **env)
        assert process.wait() == 0, self.read_output(process)
        return self.read_output(process)

    def run_python(self, code: str) -> str:
        """Run `code` in the portal's Django shell, and return its output."""
        return self.run_manage("shell", "--verbosity=0", "--command", code).strip()

    def start_worker(self, *arguments: str, **env: str) -> Process:
        return self.start("newsarena", "worker", *arguments, **env)

    def start_portal(self, *arguments: str, **env: str) -> Process:
        """Start the portal, and set `url` and, on the first start, the admin's `password`."""
        port = find_free_port()
        process = self.start("newsarena", "up", f"--port={port}", *arguments, **env)
        self.wait_for_output(process, "newsarena is up")
        self.url = f"http://127.0.0.1:{port}"
        if match := re.search(r"only once: (\S+)", self.read_output(process)):
            self.password = match[1]
        return process


def find_descendants(process: Process | psutil.Process) -> list[psutil.Process]:
    return psutil.Process(process.pid).children(recursive=True)


def suspend_agent(worker: Process | psutil.Process) -> tuple[psutil.Process, list[psutil.Process]]:
    """Wait for `worker` to start an agent, and suspend it. Return it and the worker's descendants."""

    def find_agents() -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [child for child in find_descendants(worker) if "recommenders" in child.cmdline()[:4]]
        return []

    agent = wait_until(find_agents)[0]
    agent.suspend()
    return agent, find_descendants(worker)


def have_exited(tree: list[psutil.Process]) -> bool:
    """Zombies count as exited, because PID 1 in a container may not reap orphans."""
    for process in tree:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True
