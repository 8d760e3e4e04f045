"""Tests on real VMs, booted by Vagrant and provisioned by Puppet. The guest is emulated, and so slow."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest

from runner import logs
from runner.agents import Command
from runner.errors import BenchFault
from runner.hosts import create_host, parse_hardware
from runner.hosts.backend import find_free_port
from tests.runner.hosts.helpers import KNOWN_AGENT_PATH, send_command, wait_for_sample
from tests.runner.hosts.lab import list_leftovers, run_virsh, start_lab
from tests.runner.hosts.test_vm_files import ROOT, write_class
from tests.servers import Deployment, Redis, wait_until

pytestmark = [pytest.mark.vm, pytest.mark.timeout(3600)]

SMALL_VM = "small,backend=vagrant"
KNOWN_COMMAND = Command("python known_agent.py {port}")
LONG_TIMEOUTS = ["--set=deadline_ms=10000", "--set=timeout_s=30", "--set=window_s=60"]


@pytest.fixture(scope="module")
def lab():
    with pytest.MonkeyPatch.context() as patch, start_lab(patch) as environment:
        yield environment


@pytest.fixture(autouse=True)
def team_directory(lab, tmp_path, monkeypatch):
    """Run each test in a directory that contains an agent, and verify that it leaves no VM behind."""
    (tmp_path / "team").mkdir()
    shutil.copy(KNOWN_AGENT_PATH, tmp_path / "team")
    monkeypatch.chdir(tmp_path / "team")
    yield
    assert not list_leftovers()


@pytest.fixture
def log(tmp_path):
    return logs.generate(1000, tmp_path / "synthetic.parquet").path


def start_replay(*arguments, **options):
    argv = [sys.executable, "-m", "newsarena", "replay", *arguments, *LONG_TIMEOUTS, "--json"]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, start_new_session=True, **options)


def start_booting_runner(log):
    runner = start_replay(log, "--agent=most_popular", f"--hardware={SMALL_VM}")
    wait_until(lambda: time.sleep(1) or run_virsh("list", "--name"), 600)
    return runner


CAMPAIGN_SCRIPT = """
from portal.services import agents
from portal.worker import imports
from runner import logs
from tests.portal.factories import add_track, make_campaign

dataset = Dataset.objects.create(name="Synthetic log")
imports.store_dataset_file(dataset, logs.generate(2000))
dataset.refresh_from_db()
campaign = make_campaign(dataset)
limits = {"cores": 1, "memory_mb": 512, "backend": "vagrant"}
campaign.tracks.update(hardware=HardwareProfile.objects.create(name="vm", limits=limits))
owner = User.objects.create_user("owner", password="a password")
team = Team.create_with_owner("Our team", owner)
agents.register_agent(team, owner, "Popular", config={"algorithm": "most_popular"})
print(Agent.objects.get(name="Popular").pk)
"""


def post_form(browser, path, **fields):
    browser.get(path)
    return browser.post(path, data=fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def test_a_submission_goes_through_a_celery_worker_and_a_vm_to_a_rank(lab, tmp_path):
    with Redis() as redis, Deployment(tmp_path / "home", REDIS_URL=redis.url, **lab) as site:
        site.run_manage("migrate")
        agent = site.run_manage(
            "shell", "--verbosity=0", "--command", CAMPAIGN_SCRIPT, PYTHONPATH=str(ROOT)
        ).strip()
        site.start_portal()
        site.start_worker("--beat")
        with httpx.Client(base_url=site.url, timeout=60, trust_env=False) as browser:
            assert post_form(browser, "/accounts/login/", login="owner", password="a password").is_redirect
            assert post_form(browser, "/campaigns/contest/submit/", agent=agent).is_redirect

            def get_ended_run():
                time.sleep(5)
                [run] = browser.get("/api/v1/runs?campaign=contest").json()["items"]
                return run["state"] not in ("queued", "running") and run

            run = wait_until(get_ended_run, 3000)
            page = browser.get(f"/runs/{run['id']}/").text
            assert run["state"] == "finished", page
            [entry] = browser.get("/api/v1/campaigns/contest/leaderboard").json()["items"]
    print(f"\nLeaderboard: {entry}")
    assert (entry["rank"], entry["agent"]) == (1, "Popular")
    assert entry["ctr"] > 0
    assert 10 < entry["rss_peak_mb"] < 512
    assert "A libvirt VM of this size" in page


def test_an_installed_package_reports_a_command_that_exceeds_its_vms_memory(lab, log, tmp_path):
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", site, ROOT], check=True)
    command = "--command=hello && python known_agent.py {port} 1"
    hardware = f"--hardware={SMALL_VM},packages=hello"
    runner = start_replay(
        log, command, hardware, "--set=warmup=0", env=os.environ | {"PYTHONPATH": str(site)}
    )
    [link] = wait_until(lambda: [*Path(lab["XDG_CACHE_HOME"]).glob("newsarena/vms/*/Vagrantfile")])
    vagrantfile = link.resolve()
    result = json.loads(runner.communicate()[0])
    print(f"\n{result['ended_reason']}\n{result['hardware']}")
    assert vagrantfile.is_relative_to(site)
    assert (result["ended"], result["valid"]) == ("out_of_memory", True)
    assert "Hello, world!" in result["output"]
    assert 200 < result["rss_peak_mb"] < 512


def test_a_vm_has_the_profiles_size_and_is_measured_inside(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "hidden")
    with create_host(
        KNOWN_COMMAND, parse_hardware("cores=1,memory=768MB,cpu_share=50%,backend=vagrant")
    ) as host:
        url = host.start()
        facts = send_command(url, "get_facts")
        assert facts["cores"] == [0]
        assert 768 * 0.85 < facts["memory_mb"] <= 768
        assert "hidden" not in facts["environment"].values()

        before, start_time = wait_for_sample(host), time.monotonic()
        send_command(url, "run_in_child/burn_cpu/10")
        assert time.monotonic() - start_time > 10 / 0.5 * 0.9
        assert wait_for_sample(host).cpu_s - before.cpu_s == pytest.approx(10, rel=0.05)
        send_command(url, "allocate_and_free/300")
        assert wait_for_sample(host).peak_mb - before.rss_mb == pytest.approx(300, rel=0.05)

        send_command(url, "allocate/2000")
        assert wait_until(host.get_exit_reason) == "out_of_memory"

        assert send_command(host.start(), "get_facts")["pid"] != facts["pid"]
        assert wait_for_sample(host).peak_mb < 60
    print(f"\n{host.limits()}")
    assert host.limits().cpu_share == 0.5


def test_a_class_and_its_modules_run_in_a_vm(log, tmp_path):
    path = write_class(tmp_path / "source") / "mine.py"
    result = json.loads(start_replay(log, f"--agent={path}", f"--hardware={SMALL_VM}").communicate()[0])
    assert (result["agent"], result["ended"], result["error_rate"]) == ("Mine", "complete", 0)
    assert result["hardware"]["backend"] == "vagrant"


def test_a_manual_vagrant_up_serves_an_agent(log, tmp_path, monkeypatch):
    port = find_free_port()
    monkeypatch.setenv("NEWSARENA_VM_PORT", str(port))
    monkeypatch.setenv("NEWSARENA_VM_AGENT", "session_knn")
    monkeypatch.setenv("VAGRANT_DOTFILE_PATH", str(tmp_path / "state"))
    try:
        subprocess.run(["vagrant", "up"], cwd=ROOT, check=True)
        result = json.loads(start_replay(log, f"--agent=http://127.0.0.1:{port}/").communicate()[0])
    finally:
        subprocess.run(["vagrant", "destroy", "--force"], cwd=ROOT, check=True)
    assert (result["ended"], result["error_rate"]) == ("complete", 0)
    assert result["ctr"] > 0


def test_a_failed_provision_raises_bench_fault_with_its_log():
    host = create_host(KNOWN_COMMAND, parse_hardware(f"{SMALL_VM},packages=no-such-package"))
    with host, pytest.raises(BenchFault, match="could not be booted") as fault:
        host.start()
    assert "Unable to locate package no-such-package" in fault.value.log


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGKILL], ids=["cancelled", "killed"])
def test_a_vm_is_destroyed_however_its_runner_ends(log, stop_signal):
    with start_booting_runner(log) as runner:
        os.killpg(runner.pid, stop_signal)
    wait_until(lambda: time.sleep(1) or not list_leftovers(), 300)


def test_even_a_failed_boot_destroys_a_vm_that_lost_its_supervisor(log, tmp_path, monkeypatch):
    with start_booting_runner(log) as runner:
        runner.send_signal(signal.SIGSTOP)
        [vm_supervisor] = psutil.Process(runner.pid).children()
        os.killpg(vm_supervisor.pid, signal.SIGKILL)
        runner.kill()
    assert run_virsh("list", "--name")

    monkeypatch.setenv("NEWSARENA_VM_BOX", (tmp_path / "missing.box").as_uri())
    with create_host(KNOWN_COMMAND, parse_hardware(SMALL_VM)) as host, pytest.raises(BenchFault) as fault:
        host.start()
    assert "missing.box" in fault.value.log
