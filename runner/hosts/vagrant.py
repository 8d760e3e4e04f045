"""Runs an agent in a VM of the profile's size, which Vagrant and Puppet create for one run."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import IO, cast

from runner.agents import Agent, PythonClass
from runner.errors import BenchFault, InputError
from runner.hardware import Hardware, Limits
from runner.hosts.backend import Backend, SupervisorClient, find_free_port
from runner.hosts.supervisor import LaunchSpec
from runner.scratch import ScratchDirectory

MIN_MEMORY_MB, DEFAULT_MEMORY_MB = 512, 1024
RESERVED_MB = 48
"""Memory reserved for the supervisor and SSH, which must survive to report that the agent ran out of it."""
MAX_LOG_BYTES = 32_768
GUEST_DIRECTORY = Path("/srv/agent")


def get_guest_python() -> str:
    """Return the box's Python version, which must be known before the boot."""
    return os.environ.get("NEWSARENA_VM_PYTHON", "3.11")


class VagrantBackend(Backend):
    name = "vagrant"
    start_timeout_s = 300
    vm: "Vm | None" = None

    def __init__(self, agent: Agent, hardware: Hardware) -> None:
        super().__init__(agent, hardware)
        self.guest_agent = agent
        version = sysconfig.get_python_version()
        # A pickled class contains bytecode, which another minor version of Python may crash on.
        if isinstance(agent, PythonClass) and version != get_guest_python():
            raise InputError(
                f"{agent.get_name()} is a class of Python {version}, and the VM has Python "
                f"{get_guest_python()}: put the class in a file, and give the file's path."
            )

    @classmethod
    def get_unsupported_reason(cls, hardware: Hardware) -> str | None:
        for programs in (["vagrant"], ["ssh"], ["rsync"], ["virsh", "VBoxManage"]):
            if not any(map(shutil.which, programs)):
                return f"A VM needs {' or '.join(programs)}: install it, or use backend=sandbox."
        if (hardware.memory_mb or DEFAULT_MEMORY_MB) < MIN_MEMORY_MB:
            return f"memory={hardware.memory_mb}MB is too low: set {MIN_MEMORY_MB}MB, or use backend=sandbox."
        return super().get_unsupported_reason(hardware)

    @property
    def memory_mb(self) -> int:
        return self.hardware.memory_mb or DEFAULT_MEMORY_MB

    def get_core_count(self) -> int:
        return self.hardware.cores or 1

    def launch(self) -> SupervisorClient:
        self.vm = vm = self.vm or self._boot()
        spec = LaunchSpec(
            argv=self.guest_agent.get_argv("python", vm.port),
            directory=str(GUEST_DIRECTORY),
            port=vm.port,
            cores=list(range(len(self.cores))),
            cpu_share=self.hardware.cpu_share,
            memory_mb=vm.free_mb,
            interval_s=0.05,  # In a VM the supervisor uses the agent's cores, so it samples less often.
        )
        return SupervisorClient([*vm.ssh, "/opt/newsarena/supervisor"], spec, directory=str(vm.directory))

    def _boot(self) -> "Vm":
        settings = {
            "CORES": str(len(self.cores)),
            "CPUSET": ",".join(map(str, self.cores)),
            "MEMORY_MB": str(self.memory_mb),
            "PACKAGES": " ".join(self.hardware.packages),
            "AGENT": "",
        }
        scratch = self.exit_stack.enter_context(ScratchDirectory())
        directory, self.guest_agent = self.agent.stage_files(scratch, GUEST_DIRECTORY)
        if directory:
            settings["FOLDER"] = str(directory)
        vm = Vm(settings)
        self.exit_stack.callback(vm.destroy)
        print(f"Booting a VM, which takes minutes. Its log is {vm.directory / 'log'}", file=sys.stderr)
        vm.wait_for_boot()
        return vm

    def translate_address(self, address: str) -> str:
        return self.vm.address if self.vm else address

    def limits(self) -> Limits | None:
        if not self.vm:
            return None
        pinned = f"pinned, {self.sharing}" if self.vm.provider == "libvirt" else "NOT pinned"
        share, share_means = self.get_cpu_share()
        means = [
            f"A {self.vm.provider} VM of this size, its cores {pinned}",
            *share_means,
            f"{self.vm.free_mb:,} MiB of its memory free for the agent",
        ]
        return Limits(
            backend=self.name,
            cores=len(self.cores),
            cpu_share=share,
            memory_mb=self.memory_mb,
            means="; ".join(means) + ".",
        )


class Vm:
    """The runner's end of a `vm_supervisor` process."""

    def __init__(self, settings: dict[str, str]) -> None:
        # This is not under /tmp, because Vagrant's state must last as long as the VM, even across a reboot.
        vms_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "newsarena", "vms")
        vms_directory.mkdir(parents=True, exist_ok=True)
        self.directory = Path(tempfile.mkdtemp(prefix="newsarena-", dir=vms_directory))
        (self.directory / "Vagrantfile").symlink_to(Path(__file__).with_name("vm") / "Vagrantfile")
        self.ssh = ["ssh", "-F", str(self.directory / "ssh"), "-o", "ServerAliveInterval=30", "default"]
        self.port = find_free_port()
        variables = {f"NEWSARENA_VM_{key}": value for key, value in settings.items()}
        # The inherited variables may point to another Vagrant project, whose VM must not be destroyed.
        variables |= {"VAGRANT_CWD": ".", "VAGRANT_DOTFILE_PATH": ".vagrant"}
        with (self.directory / "log").open("wb") as log:
            self.vm_supervisor = subprocess.Popen(
                [sys.executable, "-m", "runner.hosts.vm.vm_supervisor"],
                cwd=self.directory,
                env=os.environ | variables | {"NEWSARENA_VM_PORT": str(self.port)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def wait_for_boot(self) -> None:
        ssh_config = cast(IO[str], self.vm_supervisor.stdout).read()
        if not (address := re.search(r"HostName (\S+)", ssh_config)):
            raise BenchFault("The VM could not be booted and provisioned.", self._read_log())
        (self.directory / "ssh").write_text(ssh_config)
        meminfo = subprocess.run([*self.ssh, "cat /proc/meminfo"], input="", capture_output=True, text=True)
        if not (free_kb := re.search(r"MemAvailable: +(\d+)", meminfo.stdout)):
            raise BenchFault("The VM does not respond over SSH.", self._read_log() + meminfo.stderr)
        self.address, self.free_mb = address[1], int(free_kb[1]) // 1024 - RESERVED_MB
        self.provider = next(self.directory.glob(".vagrant/machines/default/*/id")).parent.name

    def destroy(self) -> None:
        self.vm_supervisor.communicate()

    def _read_log(self) -> str:
        return (self.directory / "log").read_bytes()[-MAX_LOG_BYTES:].decode(errors="replace")
