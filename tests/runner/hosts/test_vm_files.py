"""Checks of the VM's files that need no boot."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from newsarena import Recommender
from runner.agents import Url
from runner.check import check
from runner.errors import InputError
from runner.hosts import create_host, parse_hardware
from runner.hosts.backend import find_free_port
from runner.hosts.vagrant import VagrantBackend
from runner.references import parse_agent
from tests.prerequisites import require_program
from tests.servers import wait_until

ROOT = Path(__file__).parents[3]
VM = ROOT / "runner/hosts/vm"


def validate_vagrantfile(home, **settings):
    environment = {"VAGRANT_HOME": str(home), "VAGRANT_DOTFILE_PATH": str(home / "state")}
    return subprocess.run(
        [require_program("vagrant"), "validate", "--ignore-provider"],
        cwd=ROOT,
        env=os.environ | environment | {"VAGRANT_CHECKPOINT_DISABLE": "1"} | settings,
        capture_output=True,
        text=True,
    )


def test_vagrant_accepts_the_vagrantfile(tmp_path):
    process = validate_vagrantfile(tmp_path, NEWSARENA_VM_FOLDER=str(tmp_path), NEWSARENA_VM_PACKAGES="hello")
    assert process.returncode == 0, process.stderr


def test_vagrant_rejects_a_size_that_is_not_an_integer(tmp_path):
    process = validate_vagrantfile(tmp_path, NEWSARENA_VM_MEMORY_MB="2GB")
    assert process.returncode != 0
    assert "NEWSARENA_VM_MEMORY_MB must be an integer" in process.stderr


def test_puppet_accepts_the_manifest(tmp_path):
    argv = [require_program("puppet"), "parser", "validate", f"--vardir={tmp_path}", VM / "agent.pp"]
    process = subprocess.run(argv, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")


@pytest.mark.parametrize("package", ["recommenders", "runner/hosts/supervisor"])
def test_the_vm_installs_every_library_that_its_code_imports(package):
    source = "".join(file.read_text() for file in (ROOT / package).rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from (\w+)\S* import|import (\w+))", source, re.MULTILINE))
    third_party = {"".join(names) for names in imported} - sys.stdlib_module_names - {"recommenders"}
    required = set(re.findall(r"^[\w-]+", (VM / "requirements.txt").read_text(), re.MULTILINE))
    assert third_party
    assert third_party <= required


MAIN = "from models.fixed import Fixed\nclass Mine(Fixed):\n    pass\n"
MODEL = """from newsarena import Recommender
class Fixed(Recommender):
    def candidates(self, request):
        return [7]
"""


class Fixed(Recommender):
    def candidates(self, request):
        return [7]


def write_class(directory):
    (directory / "models").mkdir(parents=True)
    (directory / "models/__init__.py").touch()
    (directory / "models/fixed.py").write_text(MODEL)
    (directory / "mine.py").write_text(MAIN)
    (directory / "agent.toml").write_text('algorithm = "mine.py"')
    (directory / "data.csv").touch()
    return directory


@pytest.mark.parametrize("form", ["file", "directory", "class"])
def test_a_class_starts_from_only_the_files_that_a_vm_receives(tmp_path, form):
    source, target, library = write_class(tmp_path / "source"), tmp_path / "target", tmp_path / "lib"
    agent = parse_agent({"file": source / "mine.py", "directory": source, "class": Fixed}[form])
    (tmp_path / "scratch").mkdir()
    staged, guest_agent = agent.stage_files(tmp_path / "scratch", target)
    shutil.copytree(staged, target)
    shutil.rmtree(source)
    assert (target / "data.csv").exists() == (form == "directory")

    for name in re.findall(r'"/opt/newsarena/lib/(\w+)" => \S+"../../../', (VM / "Vagrantfile").read_text()):
        shutil.copytree(ROOT / name, library / name)
    python, *arguments = guest_agent.get_argv(sys.executable, port := find_free_port())
    # Without `site`, the editable install does not put this repository on the path.
    environment = {"PYTHONPATH": f"{library}:{Path(pytest.__file__).parents[1]}"}
    with subprocess.Popen([python, "-S", *arguments], cwd=target, env=environment) as process:
        try:
            url = Url(f"http://127.0.0.1:{port}/")
            wait_until(lambda: process.poll() is not None or check(url).ok)
            assert b"[7" in check(url).replies
        finally:
            process.kill()


def test_a_class_object_is_refused_before_the_boot_if_the_vm_has_another_python(monkeypatch):
    monkeypatch.setattr(VagrantBackend, "get_unsupported_reason", lambda *_: None)
    monkeypatch.setenv("NEWSARENA_VM_PYTHON", "3.9")
    with pytest.raises(InputError, match=r"the VM has Python 3\.9: put the class in a file"):
        create_host(parse_agent(Fixed), parse_hardware("small,backend=vagrant"))
