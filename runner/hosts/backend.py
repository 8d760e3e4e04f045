"""The base of all backends, which run an agent under a local or remote supervisor process."""

import socket
import subprocess
import tempfile
import threading
from abc import abstractmethod
from contextlib import suppress
from typing import IO, ClassVar, Literal, cast

import msgspec
import psutil

from runner.agents import Agent, Url
from runner.errors import AgentUnreachable, BenchFault, InputError
from runner.hardware import Hardware, Usage
from runner.hosts import cores, processes
from runner.hosts.base import Host
from runner.hosts.supervisor import LaunchSpec, ProcessStatus


class Backend(Host[Url]):
    """A host that starts the agent itself. Subclasses in this package are discovered by their `name`."""

    name: ClassVar[str]
    start_timeout_s: ClassVar[float] = 60
    """How long an agent may take to open its port."""

    def __init__(self, agent: Agent, hardware: Hardware) -> None:
        if reason := self.get_unsupported_reason(hardware):
            raise InputError(reason)
        super().__init__()
        self.agent, self.hardware = agent, hardware
        self.cores: list[int] = []
        self.sharing = "shared with the sender"
        self.supervisor: SupervisorClient | None = None

    @classmethod
    def get_unsupported_reason(cls, hardware: Hardware) -> str | None:
        """Return why this machine cannot run an agent on `hardware`, or `None` if it can."""
        core_count, total_mb = len(cores.get_available_cores()), psutil.virtual_memory().total // 2**20
        if (hardware.cores or 1) > core_count:
            return f"cores={hardware.cores} exceeds this machine's {core_count} cores: set a lower `cores`."
        if (hardware.memory_mb or 0) > total_mb:
            return f"memory={hardware.memory_mb}MB exceeds this machine's {total_mb}MB: set a lower `memory`."
        return None

    @classmethod
    def can_provide(cls, hardware: Hardware) -> bool:
        return cls.get_unsupported_reason(hardware) is None

    @abstractmethod
    def launch(self) -> "SupervisorClient":
        """Start a supervisor, and send it the agent's `LaunchSpec`."""

    def get_core_count(self) -> int:
        """Without a limit, the agent gets all cores but one, which is left for the sender."""
        return self.hardware.cores or max(len(cores.get_available_cores()) - 1, 1)

    def get_cpu_share(self) -> tuple[float | None, list[str]]:
        """Return the enforced CPU share and, if one was requested, a phrase for `Limits.means`."""
        if self.hardware.cpu_share == 1:
            return None, []
        if "cpu" in self.get_controllers():
            return self.hardware.cpu_share, ["CPU share held by a cgroup"]
        return None, ["CPU share NOT held, for want of a cgroup"]

    def get_controllers(self) -> list[str]:
        return self.supervisor.status.controllers if self.supervisor else []

    def translate_address(self, address: str) -> str:
        """Translate the agent's address as its supervisor sees it into one that the sender can reach."""
        return address

    def start(self) -> Url:
        if not self.cores:
            self.cores = self.exit_stack.enter_context(cores.allocate_agent_cores(self.get_core_count()))
        if cores.get_available_cores() != self.cores:
            self.sharing = "apart from the sender"
        if self.supervisor:
            self.supervisor.close()
        self.supervisor = supervisor = self.launch()
        supervisor.startup_done.wait(self.start_timeout_s)
        if supervisor.status.exit_reason or not supervisor.status.address:
            raise self._make_start_error(supervisor)
        address = self.translate_address(supervisor.status.address)
        return Url(f"http://{f'[{address}]' if ':' in address else address}:{supervisor.spec.port}/")

    def _make_start_error(self, supervisor: "SupervisorClient") -> Exception:
        if supervisor.error:
            return supervisor.error
        cause = {
            "died": "ended before it opened its port, so check that its command works",
            "out_of_memory": "ran out of memory before it opened its port, so set a higher `memory`",
            None: f"did not listen on {{port}} within {self.start_timeout_s:g} s",
        }[supervisor.status.exit_reason]
        output_tail = " ".join(supervisor.output.split())[-400:]
        return AgentUnreachable(
            f"The agent {cause}; " + (f"it printed: {output_tail}" if output_tail else "it printed nothing.")
        )

    def get_usage(self) -> Usage | None:
        status = self.supervisor and self.supervisor.status
        return Usage(status.cpu_s, status.rss_mb, status.peak_mb) if status else None

    def get_exit_reason(self) -> Literal["died", "out_of_memory"] | None:
        return self.supervisor.status.exit_reason if self.supervisor else None

    def get_output(self) -> str:
        return self.supervisor.output if self.supervisor else ""

    def close(self) -> None:
        try:
            if self.supervisor:
                self.supervisor.close()
        finally:
            super().close()


class SupervisorClient:
    """The runner's end of a supervisor's pipes. A thread reads them, so `status` never blocks."""

    def __init__(self, argv: list[str], spec: LaunchSpec, directory: str) -> None:
        self.spec, self.status, self.output = spec, ProcessStatus(), ""
        self.error: BenchFault | None = None
        self.startup_done = threading.Event()
        """Set when the agent listens on its port, or has failed to start."""
        self.stderr_file = tempfile.TemporaryFile()  # noqa: SIM115
        # In its own session, the supervisor survives the runner, detects EOF on stdin, and cleans up.
        self.process = subprocess.Popen(
            argv,
            cwd=directory,
            env=processes.get_clean_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.stderr_file,
            start_new_session=True,
        )
        self.stdin = cast(IO[bytes], self.process.stdin)
        with suppress(BrokenPipeError):
            self.stdin.write(msgspec.json.encode(spec) + b"\n")
            self.stdin.flush()
        self.reader = threading.Thread(target=self._read_statuses, daemon=True)
        self.reader.start()

    def _read_statuses(self) -> None:
        with cast(IO[bytes], self.process.stdout) as lines, suppress(msgspec.DecodeError):
            for line in lines:
                status = msgspec.json.decode(line, type=ProcessStatus)
                self.output = status.output or self.output
                self.status = status
                if status.address or status.exit_reason:
                    self.startup_done.set()
        with self.stderr_file:
            if not self.status.exit_reason and not self.stdin.closed:
                self.stderr_file.seek(0)
                log = self.stderr_file.read().decode(errors="replace")
                self.error = BenchFault("The agent's supervisor process exited unexpectedly.", log)
                self.status = msgspec.structs.replace(self.status, exit_reason="died")
        self.startup_done.set()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self.stdin.close()
        self.reader.join(10)
        processes.stop(self.process)
        if self.error:
            raise self.error


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
