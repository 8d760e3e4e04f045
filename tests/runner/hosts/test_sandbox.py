import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from runner.agents import BuiltIn, Command, Url
from runner.errors import AgentUnreachable, BenchFault, InputError
from runner.hosts import Hardware, can_provide, create_host
from runner.hosts.sandbox import LocalProcessBackend
from tests.runner.hosts.helpers import KNOWN_COMMAND, has_exited, send_command, wait_for_sample
from tests.servers import wait_until

pytestmark = pytest.mark.serial


@pytest.fixture
def cgroups():
    if not can_provide(Hardware(cpu_share=0.5)):
        pytest.skip("No cgroup can be made here")


@pytest.fixture(params=["cgroup", "watchdog"])
def limit_mechanism(request, monkeypatch):
    if request.param == "cgroup":
        request.getfixturevalue("cgroups")
    else:
        monkeypatch.setattr(LocalProcessBackend, "use_cgroups", False)
    return request.param


def find_cgroups(supervisor):
    return list(Path("/sys/fs/cgroup").glob(f"**/newsarena-agent-{supervisor}"))


def test_a_built_in_is_served_and_measured():
    with create_host(BuiltIn({"algorithm": "most_popular"})) as host:
        assert host.start().url.startswith("http://127.0.0.1:")
        usage = host.get_usage()
        assert usage.cpu_s > 0
        assert 10 < usage.rss_mb <= usage.peak_mb
        assert host.get_exit_reason() is None


def test_a_remote_agent_has_no_usage_and_no_limits():
    url = Url("http://127.0.0.1:1/")
    with create_host(url, Hardware(cores=1)) as host:
        assert (host.start(), host.get_usage(), host.get_exit_reason(), host.limits()) == (
            url,
            None,
            None,
            None,
        )


def test_cpu_is_accurate_to_5_percent_with_children_and_orphans(limit_mechanism):
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        before = wait_for_sample(host).cpu_s
        for command in ("burn_cpu/0.5", "run_in_child/burn_cpu/0.5", "run_in_daemon/burn_cpu/0.5"):
            send_command(url, command)
        assert wait_for_sample(host).cpu_s - before == pytest.approx(1.5, rel=0.05)


def test_memory_is_accurate_to_5_percent_with_orphans(limit_mechanism):
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        before = wait_for_sample(host).rss_mb
        orphan = send_command(url, "run_in_daemon/allocate/0")
        interpreter = psutil.Process(orphan).memory_info().rss / 2**20
        send_command(url, "run_in_daemon/allocate/200")
        send_command(url, "allocate/100")
        assert wait_for_sample(host).rss_mb - before - 2 * interpreter == pytest.approx(300, rel=0.05)


def test_the_peak_includes_a_spike_between_samples(limit_mechanism):
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        before = wait_for_sample(host).rss_mb
        host.supervisor.process.send_signal(signal.SIGSTOP)
        send_command(url, "allocate_and_free/300")
        host.supervisor.process.send_signal(signal.SIGCONT)
        usage = wait_for_sample(host)
        assert usage.peak_mb - before == pytest.approx(300, rel=0.05)
        assert usage.rss_mb < before + 10


def test_a_cgroup_records_the_spike_of_an_exited_child(cgroups):
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        host.supervisor.process.send_signal(signal.SIGSTOP)
        send_command(url, "run_in_child/allocate_and_free/500")
        host.supervisor.process.send_signal(signal.SIGCONT)
        assert wait_for_sample(host).peak_mb == pytest.approx(510, rel=0.05)


def test_peaks_at_different_times_are_not_added_up(limit_mechanism):
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        send_command(url, "run_in_daemon/allocate_and_free/200")
        wait_for_sample(host)
        send_command(url, "allocate_and_free/200")
        assert 200 < wait_for_sample(host).peak_mb < 260


def test_files_that_the_agent_writes_are_not_its_memory(limit_mechanism, tmp_path):
    line = f"head -c 150000000 /dev/zero > {tmp_path}/file; {KNOWN_COMMAND.line}"
    with create_host(Command(line)) as host:
        host.start()
        assert wait_for_sample(host).peak_mb < 60
    (tmp_path / "file").unlink()


@pytest.mark.parametrize("command", ["allocate/200", "run_in_daemon/allocate/200"])
def test_exceeding_the_memory_cap_kills_the_process_tree(limit_mechanism, command):
    with create_host(KNOWN_COMMAND, Hardware(memory_mb=128)) as host:
        url = host.start()
        pid = send_command(url, "get_facts")["pid"]
        send_command(url, command)
        assert wait_until(host.get_exit_reason) == "out_of_memory"
        assert has_exited(pid)
    assert host.limits().memory_mb == 128
    assert f"memory capped by a {limit_mechanism}" in host.limits().means


def test_a_cgroup_kills_at_the_cap_without_the_watchdog(cgroups):
    with create_host(KNOWN_COMMAND, Hardware(memory_mb=128)) as host:
        url = host.start()
        host.supervisor.process.send_signal(signal.SIGSTOP)
        send_command(url, "allocate/400")
        host.supervisor.process.send_signal(signal.SIGCONT)
        assert wait_until(host.get_exit_reason) == "out_of_memory"
        assert host.get_usage().peak_mb == pytest.approx(128, rel=0.15)


def test_memory_that_forks_share_counts_once_against_the_cap(limit_mechanism):
    with create_host(KNOWN_COMMAND, Hardware(memory_mb=200)) as host:
        url = host.start()
        for command in ("allocate/100", "run_in_daemon/allocate/0", "run_in_daemon/allocate/0"):
            send_command(url, command)
        wait_for_sample(host)
        assert host.get_exit_reason() is None


def test_a_cpu_share_applies_to_children(cgroups):
    with create_host(KNOWN_COMMAND, Hardware(cores=1, cpu_share=0.25)) as host:
        url = host.start()
        start_time = time.monotonic()
        send_command(url, "run_in_child/burn_cpu/0.3")
        # Other load on the machine can only increase the elapsed time.
        assert time.monotonic() - start_time > 0.3 / 0.25 * 0.9
        assert host.limits().cpu_share == 0.25


def test_an_unenforced_cpu_share_is_not_reported_as_a_limit(monkeypatch):
    monkeypatch.setattr(LocalProcessBackend, "use_cgroups", False)
    with create_host(KNOWN_COMMAND, Hardware(cpu_share=0.5)) as host:
        host.start()
        assert host.limits().cpu_share is None
        assert "CPU share NOT held" in host.limits().means


def test_cgroups_are_created_beneath_the_runners_and_removed(cgroups):
    runner_groups = Path("/proc/self/cgroup").read_text().replace("/newsarena-bench", "").splitlines()
    with create_host(KNOWN_COMMAND) as host:
        agent_groups = send_command(host.start(), "get_facts")["cgroups"].splitlines()
        assert all(inner.startswith(outer) for outer, inner in zip(runner_groups, agent_groups, strict=True))
        assert find_cgroups(host.supervisor.process.pid)
    assert not find_cgroups(host.supervisor.process.pid)


def test_the_sender_avoids_the_agents_core_until_the_host_closes(limit_mechanism):
    cores = os.sched_getaffinity(0)
    with create_host(KNOWN_COMMAND, Hardware(cores=1)) as host:
        host.start()
        [core] = send_command(host.start(), "get_facts")["cores"]
        assert os.sched_getaffinity(0) == (cores - {core} or cores)
    assert os.sched_getaffinity(0) == cores


def test_limits_report_a_core_shared_with_the_sender():
    with create_host(KNOWN_COMMAND, Hardware(cores=len(os.sched_getaffinity(0)))) as host:
        host.start()
        assert "shared with the sender" in host.limits().means


def test_an_agent_gets_no_secret(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "hidden")
    with create_host(KNOWN_COMMAND) as host:
        environment = send_command(host.start(), "get_facts")["environment"]
    assert "hidden" not in environment.values()
    assert "PATH" in environment


def test_the_output_tail_of_a_dead_agent_is_kept():
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        send_command(url, "print_output/5")
        send_command(url, "exit_with_error")
        assert wait_until(host.get_exit_reason) == "died"
    assert host.get_output().endswith("x the end\nexiting\n")
    assert len(host.get_output()) <= 8192


def test_a_command_may_exit_and_leave_a_daemon_to_serve():
    with create_host(Command(f"{KNOWN_COMMAND.line} &")) as host:
        pid = send_command(host.start(), "get_facts")["pid"]
        assert host.get_exit_reason() is None
    assert has_exited(pid)


def test_a_restart_creates_a_new_process():
    with create_host(KNOWN_COMMAND) as host:
        url = host.start()
        first = send_command(url, "get_facts")["pid"]
        send_command(url, "allocate/100")
        assert send_command(host.start(), "get_facts")["pid"] != first
        assert has_exited(first)
        assert wait_for_sample(host).peak_mb < 60


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("echo no such model; exit 1 # {port}", "ended before it opened its port.*no such model"),
        ("true {port}", "ended before it opened its port.*printed nothing"),
        (f"{sys.executable} -c 'b\"x\" * 2**28; import time; time.sleep(60)' {{port}}", "ran out of memory"),
    ],
)
def test_an_agent_that_cannot_start_is_unreachable(line, expected_message):
    with (
        create_host(Command(line), Hardware(memory_mb=64)) as host,
        pytest.raises(AgentUnreachable, match=expected_message),
    ):
        host.start()


def test_an_agent_that_never_opens_its_port_is_unreachable(monkeypatch):
    monkeypatch.setattr(LocalProcessBackend, "start_timeout_s", 1)
    with (
        create_host(Command("sleep 600 # {port}")) as host,
        pytest.raises(AgentUnreachable, match="within 1 s"),
    ):
        host.start()


def test_a_command_needs_a_port_placeholder():
    with pytest.raises(InputError, match=r"no \{port\}"):
        create_host(Command("java -jar agent.jar"))


def test_a_killed_supervisor_raises_bench_fault_and_kills_the_agent():
    host = create_host(KNOWN_COMMAND).__enter__()
    pid = send_command(host.start(), "get_facts")["pid"]
    host.supervisor.process.kill()
    wait_until(host.get_exit_reason)
    with pytest.raises(BenchFault):
        host.close()
    wait_until(lambda: has_exited(pid))


RUNNER_SCRIPT = """
import sys
from runner.hosts import create_host
from tests.runner.hosts.helpers import KNOWN_COMMAND, send_command
with create_host(KNOWN_COMMAND) as host:
    url = host.start()
    agent, orphan = send_command(url, "get_facts")["pid"], send_command(url, "run_in_daemon/allocate/0")
    print(host.supervisor.process.pid, agent, orphan, flush=True)
    sys.stdin.read()
"""


def test_nothing_outlives_a_runner_whose_process_group_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RUNNER_SCRIPT], **pipes, start_new_session=True) as runner:
        supervisor, agent, orphan = map(int, runner.stdout.readline().split())
        os.killpg(runner.pid, signal.SIGKILL)
    wait_until(lambda: has_exited(supervisor))
    assert has_exited(agent)
    assert has_exited(orphan)
    assert not find_cgroups(supervisor)
