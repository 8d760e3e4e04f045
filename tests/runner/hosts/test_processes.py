import subprocess
import sys

from runner.agents import Url
from runner.hosts import create_host, processes
from tests.runner.hosts.helpers import has_exited
from tests.servers import wait_until

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

PARENT_SCRIPT = """
from runner.hosts.processes import spawn
spawn(["sh", "-c", "echo $$; exec sleep 600"]).wait()
"""

RUN_SCRIPT = """
from runner.agents import Url
from runner.hosts import create_host
with create_host(Url("http://127.0.0.1:1/")):
    print("running")
"""


def test_a_child_exits_when_its_parent_gets_sigkill():
    with subprocess.Popen([sys.executable, "-c", PARENT_SCRIPT], **PIPES) as parent:
        child = int(parent.stdout.readline())
        assert not has_exited(child)
        parent.kill()
    wait_until(lambda: has_exited(child))


def test_a_child_that_ignores_sigterm_is_killed():
    with processes.spawn(["sh", "-c", "trap '' TERM; echo ready; exec sleep 600"], **PIPES) as child:
        child.stdout.readline()
        processes.stop(child, timeout_s=0.1)
        assert child.returncode == -9


def test_a_second_timed_run_reports_that_it_waits_for_the_first():
    with create_host(Url("http://127.0.0.1:1/")):
        second = subprocess.Popen([sys.executable, "-c", RUN_SCRIPT], **PIPES)
        assert "Waiting for another timed run" in second.stderr.readline()
        assert second.poll() is None
    assert second.communicate() == ("running\n", "")
