"""Tests of `WorkerProcess`, with real replays."""

import os
from itertools import takewhile
from pathlib import Path

import msgspec
import psutil
import pytest

from portal.campaigns.models import HardwareProfile
from portal.runs.models import Run, Worker
from portal.services import queue, quota, submissions
from portal.worker import attempts, child
from portal.worker.process import WorkerProcess
from runner.hosts.backend import find_free_port
from runner.job import JobFailed, JobFinished, Progress
from runner.metrics import METRICS
from runner.result import Result
from runner.result_types import DatasetRef
from tests.portal.factories import make_campaign
from tests.portal.results import store_result
from tests.servers import have_exited, suspend_agent, wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def execute_run(run):
    assert WorkerProcess().claim_and_run()
    return Run.objects.get(pk=run.pk)


def make_result(**fields):
    dataset = DatasetRef("Synthetic log", "", synthetic=True)
    return Result(agent="Agent", dataset=dataset, scenario="quality", settings={}, version="", **fields)


def test_a_hosted_agent_is_replayed_and_ranked(queued):
    run = execute_run(queued())
    assert (run.state, run.ranked, run.progress, run.token) == ("finished", True, 1, None)
    assert run.score == run.metrics["ctr"] == run.parsed_result.ctr > 0
    assert run.metrics["latency_ms.p99"] == run.parsed_result.latency_ms.p99
    assert run.metrics["rss_peak_mb"] > 0


def test_an_address_that_is_no_longer_allowed_gets_nothing(queued, server, settings):
    run = queued(url=server.url)
    settings.AGENT_NETWORKS = []
    run = execute_run(run)
    assert (run.state, run.infrastructure_failed, server.received) == ("failed", False, [])
    assert "public" in run.reason


def test_a_round_is_sent_only_to_a_url_that_passes_the_connection_check(queued, dataset, server):
    split = make_campaign(dataset, rounds=1, name="Rounds").splits.get(number=1)
    absent = execute_run(queued(url=f"http://127.0.0.1:{find_free_port()}/", split=split))
    assert (absent.state, absent.sent) == ("queued", False)
    assert absent.reason.startswith("The connection check failed")
    present = execute_run(queued(url=server.url, split=split))
    assert (present.state, present.sent) == ("finished", True)
    assert len(server.received) > present.parsed_result.messages > 0


def test_a_lost_dataset_is_an_infrastructure_failure_and_costs_no_quota(campaign, agent, owner):
    submission = submissions.submit_agent(campaign, agent, owner)
    assert quota.count_remaining(submission.entry) == campaign.daily_quota - 1
    Path(campaign.practice.dataset.file.path).unlink()
    worker_process = WorkerProcess()
    while worker_process.claim_and_run():
        pass
    run = submission.runs.get()
    assert (
        run.state,
        run.infrastructure_failed,
        run.failed_attempt_count,
        worker_process.consecutive_failures,
    ) == ("failed", True, 3, 3)
    assert quota.count_remaining(submission.entry) == campaign.daily_quota


def test_a_result_that_the_runner_invalidated_is_tried_again_and_never_ranks(queued):
    run, worker_process = queued(), WorkerProcess()
    invalid = JobFinished(make_result(ctr=0.5, valid=False, invalid_reason="Messages left late."))
    while attempt := attempts.claim_run("worker", []):
        worker_process.store_with_retry(attempt, invalid)
    run.refresh_from_db()
    assert (
        run.failed_attempt_count,
        run.infrastructure_failed,
        run.ranked,
        run.score,
        run.parsed_result.ctr,
    ) == (3, True, False, None, 0.5)


def test_an_agent_that_dies_as_its_worker_is_stopped_is_requeued(queued):
    run, worker_process = queued(), WorkerProcess()
    worker_process.stopping.set()
    worker_process.store_with_retry(
        attempts.claim_run("worker", []), JobFinished(make_result(ended="died", unranked_reason="It died."))
    )
    run.refresh_from_db()
    assert (run.state, run.failed_attempt_count, run.result) == ("queued", 0, None)


def test_an_agents_nul_bytes_do_not_keep_its_result_from_being_stored(queued):
    run = queued()
    report = child.decode_report(msgspec.json.encode(JobFinished(make_result(output="a\0\0b\\u0000\\\0"))))
    WorkerProcess().store_with_retry(attempts.claim_run("worker", []), report)
    assert Run.objects.get(pk=run.pk).parsed_result.output == "a\ufffd\ufffdb\\u0000\\\ufffd"


def test_a_replay_that_crashes_leaves_its_traceback():
    ending = child.run_job(Progress("not a job", 0), print, should_stop=lambda: False)
    assert isinstance(ending, JobFailed)
    assert "Traceback" in ending.log


def test_a_cancel_stops_a_replay_that_never_saw_the_workers_secrets(queued, monkeypatch):
    secrets = ("AWS_SECRET_ACCESS_KEY", "DATABASE_URL", "NEWSARENA_SECRET_KEY", "PGPASSWORD", "REDIS_URL")
    for name in secrets:
        monkeypatch.setenv(name, "secret")
    run = queued()
    with WorkerProcess().run_background_threads():
        agent, _ = suspend_agent(psutil.Process())
        process_tree = [agent, *takewhile(lambda parent: parent.pid != os.getpid(), agent.parents())]
        assert not any("secret" in process.environ().values() for process in process_tree)
        queue.cancel_run(run)
        wait_until(lambda: Run.objects.filter(state="cancelled").exists())
        wait_until(lambda: have_exited(process_tree))
    assert not Worker.objects.exists()


def test_a_worker_offers_the_profiles_that_it_can_provide_and_is_told_to():
    for name, limits in {"a": {"cores": 1}, "b": {"cores": 1}, "huge": {"cores": 256}}.items():
        HardwareProfile.objects.create(name=name, limits=limits)
    WorkerProcess().send_heartbeat()
    assert Worker.objects.filter_alive().get().hardware == ["a", "b"]
    assert WorkerProcess(profile_names=["b", "huge"]).get_offered_profiles() == ["b"]


def test_a_metric_that_is_not_finite_is_stored_as_not_measured(queued):
    run = store_result(queued(), make_result(ctr=0.5, mrr=float("nan")))
    assert (run.score, run.metrics["mrr"], run.metrics.keys()) == (0.5, None, METRICS.keys())
