"""A private libvirt daemon and a box built here, so that real VMs boot with no KVM and no network."""

import hashlib
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import runner.hosts.vm
from runner.hosts import processes
from runner.hosts.backend import find_free_port
from tests.prerequisites import require_program
from tests.servers import wait_until

BOX_SOURCE = Path(__file__).with_name("box")
REQUIREMENTS = Path(runner.hosts.vm.__file__).with_name("requirements.txt")


def build_box():
    """Return the box's directory. The box is cached until its build script or requirements change."""
    digest = hashlib.sha256((BOX_SOURCE / "build.sh").read_bytes() + REQUIREMENTS.read_bytes()).hexdigest()
    directory = Path(tempfile.gettempdir(), f"newsarena-box-{os.getuid()}-{digest[:12]}")
    if not (directory / "debian.box").exists():
        for name in ("mmdebstrap", "fakeroot", "mke2fs", "qemu-img"):
            require_program(name)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(mode=0o700)
        subprocess.run([BOX_SOURCE / "build.sh", directory, sys.executable, REQUIREMENTS], check=True)
    return directory


@contextmanager
def start_libvirt_daemon(home, box):
    """As root, libvirtd would use the system's own state, so it runs as `nobody` instead."""
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    (home / "libvirt").mkdir(parents=True)
    (home / "libvirt/qemu.conf").write_text('stdio_handler = "file"\n')  # Otherwise it starts virtlogd.
    for name in ("kernel", "initrd"):
        shutil.copy(box / name, home)
    for path in (home, *home.rglob("*")):
        os.chown(path, user.pw_uid, user.pw_gid)
    path_variables = ("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
    daemon = subprocess.Popen(
        [require_program("libvirtd")],
        env=dict.fromkeys(path_variables, str(home)) | {"PATH": "/usr/sbin:/usr/bin"},
        cwd=home,
        stderr=subprocess.DEVNULL,
        user=user.pw_uid,
        group=user.pw_gid,
        extra_groups=[] if os.getuid() == 0 else None,
    )
    try:
        wait_until((home / "libvirt/libvirt-sock").exists)
        yield
    finally:
        for domain in run_virsh("list", "--name"):
            run_virsh("destroy", domain)
        processes.stop(daemon)


def run_virsh(*args):
    return subprocess.run(
        [require_program("virsh"), "-q", *args], capture_output=True, text=True
    ).stdout.split()


def list_leftovers():
    """Return the remaining VMs, disks and directories, apart from the box's image, which is cached."""
    lab = Path(os.environ["NEWSARENA_VM_LAB_DIRECTORY"])
    disks = [path for path in lab.glob("libvirt/images/*") if "vagrant_box_image" not in path.name]
    return [*run_virsh("list", "--all", "--name"), *disks, *lab.glob("cache/newsarena/vms/*")]


@contextmanager
def start_lab(patch):
    """Set the variables that make Vagrant use the private daemon through `patch`, and yield them."""
    vagrant, _ = require_program("vagrant"), require_program("qemu-system-x86_64")
    box = build_box()
    with tempfile.TemporaryDirectory(prefix="lab-") as name:  # A socket's path must be short.
        lab = Path(name)
        lab.chmod(0o711)
        shutil.copy(box / "key", lab)
        settings = {
            "NEWSARENA_VM_LAB_DIRECTORY": lab,
            "NEWSARENA_VM_LAB_SSH_PORT": find_free_port(),
            "LIBVIRT_DEFAULT_URI": f"qemu+unix:///session?socket={lab}/libvirt/libvirt/libvirt-sock",
            "NEWSARENA_VM_BOX": "lab",
            "VAGRANT_CHECKPOINT_DISABLE": 1,
            "VAGRANT_DEFAULT_PROVIDER": "libvirt",
            "VAGRANT_HOME": lab / "vagrant",
            "XDG_CACHE_HOME": lab / "cache",
        }
        for key, value in settings.items():
            patch.setenv(key, str(value))
        argv = [vagrant, "box", "add", "--name", "lab", box / "debian.box"]
        subprocess.run(argv, cwd=lab, check=True, stdout=subprocess.DEVNULL)
        shutil.copy(BOX_SOURCE / "Vagrantfile", lab / "vagrant")
        with start_libvirt_daemon(lab / "libvirt", box):
            yield {key: os.environ[key] for key in settings}
