"""Fault injection into real PostgreSQL, Redis and Celery processes."""

import signal

import pytest
from django.db import connection

from portal.runs.models import Run, Worker
from portal.services import quota, submissions
from tests.portal.factories import make_campaign, make_due
from tests.servers import have_exited, suspend_agent, wait_until

LONG_LEASE = {"NEWSARENA_LEASE_S": "3600"}
"""With this lease, no heartbeat, poll or lease expiry happens during a test."""
SUBMIT = """
from portal.services.submissions import submit_agent
submit_agent(Campaign.objects.get(), Agent.objects.get(), User.objects.get())"""


@pytest.fixture
def cluster(redis, deployment):
    deployment.env |= {"REDIS_URL": redis.url, "NEWSARENA_LEASE_S": "4"}
    return deployment


@pytest.fixture
def submit(campaign, agent, owner):
    return lambda: submissions.submit_agent(campaign, agent, owner).runs.get()


def wait_for_end(run):
    return wait_until(lambda: Run.objects.filter(pk=run.pk, ended_at__isnull=False).first())


def assert_one_result(cluster, run):
    assert wait_for_end(run).ranked
    wait_until(lambda: f"{run} finished" in "".join(map(cluster.read_output, cluster.outputs)))
    assert "".join(map(cluster.read_output, cluster.outputs)).count(f"{run} finished") == 1


def wait_for_subscribers(redis, workers):
    with redis.create_client() as client:
        wait_until(lambda: sum("P" in subscriber["flags"] for subscriber in client.client_list()) >= workers)


def test_another_worker_takes_over_from_one_that_is_killed_with_its_beat(cluster, submit):
    killed_worker, run = cluster.start_worker("--beat"), submit()
    _, descendants = suspend_agent(killed_worker)
    killed_worker.kill()
    successor = cluster.start_worker()
    assert_one_result(cluster, run)
    assert f":{successor.pid}:" in wait_for_end(run).worker
    wait_until(lambda: have_exited(descendants))


def test_a_worker_that_wakes_past_its_lease_has_its_result_refused(cluster, submit):
    paused_worker, run = cluster.start_worker(), submit()
    agent, descendants = suspend_agent(paused_worker)
    paused_worker.send_signal(signal.SIGSTOP)
    agent.resume()
    cluster.start_worker()
    stored = wait_for_end(run)
    wait_until(lambda: have_exited([agent]))
    paused_worker.send_signal(signal.SIGCONT)
    cluster.wait_for_output(paused_worker, "its result was discarded")
    assert_one_result(cluster, run)
    assert (wait_for_end(run).ended_at, wait_for_end(run).result) == (stored.ended_at, stored.result)
    wait_until(lambda: have_exited(descendants))


def test_a_run_that_is_submitted_while_redis_is_down_still_happens(cluster, redis, campaign, agent):
    cluster.start_worker("--beat")
    wait_for_subscribers(redis, workers=1)
    redis.stop()
    assert "Redis is down" in cluster.run_python(SUBMIT)
    assert_one_result(cluster, Run.objects.get())

    redis.start()
    Worker.objects.update(ticked_at=None)
    wait_until(Worker.objects.filter(ticked_at__isnull=False).exists)


def test_after_redis_loses_its_data_a_message_still_wakes_a_worker(cluster, redis, campaign, agent):
    cluster.start_worker(**LONG_LEASE)
    wait_for_subscribers(redis, workers=1)
    redis.stop()
    redis.start()
    wait_for_subscribers(redis, workers=1)
    cluster.run_python(SUBMIT)
    assert_one_result(cluster, Run.objects.get())


def test_doubled_messages_and_two_beats_start_a_round_once(cluster, redis, dataset, queued):
    campaign = make_campaign(dataset, rounds=2, name="Rounds")
    practice = queued(None, split=campaign.practice)
    Run.objects.update(state="cancelled")
    cluster.start_worker("--beat"), cluster.start_worker("--beat")
    wait_for_subscribers(redis, workers=2)
    make_due(campaign, 1)
    cluster.run_python(
        "from portal.celery import app\nfor task in ['tick', 'process_queue'] * 20: app.send_task(task)"
    )
    wait_until(campaign.splits.filter(number=1, published_at__isnull=False).exists)
    assert_one_result(cluster, Run.objects.exclude(pk=practice.pk).get())


def test_a_run_outlasts_a_restart_of_postgresql(cluster, postgres, submit):
    worker, run = cluster.start_worker(NEWSARENA_LEASE_S="30"), submit()
    agent, descendants = suspend_agent(worker)
    connection.close()
    postgres.stop()
    try:
        agent.resume()
        cluster.wait_for_output(worker, "cannot be stored yet")
    finally:
        postgres.start()
    assert_one_result(cluster, run)
    assert wait_for_end(run).failed_attempt_count == 0
    assert have_exited(descendants)


def test_a_result_that_hits_a_full_disk_is_stored_once_there_is_room(cluster, submit):
    with connection.cursor() as cursor:
        cursor.execute("""
            CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS
                $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
            CREATE TRIGGER no_room BEFORE UPDATE OF result ON runs_run EXECUTE FUNCTION no_room()""")
        try:
            worker, run = cluster.start_worker(), submit()
            cluster.wait_for_output(worker, "hit an infrastructure failure")
            assert "No space left" in cluster.read_output(worker)
            assert Run.objects.filter(ended_at=None, score=None, result__isnull=True).exists()
        finally:
            cursor.execute("DROP FUNCTION no_room CASCADE")
    assert_one_result(cluster, run)


def test_a_run_that_kills_every_worker_fails_blocks_nobody_and_is_free(
    cluster, submit, queued, other_team, server
):
    poison, other_run, descendants = submit(), queued(other_team, url=server.url), []
    for _ in range(3):
        worker = cluster.start_worker()
        descendants += suspend_agent(worker)[1]
        worker.kill()
    assert Run.objects.get(pk=other_run.pk).ranked
    cluster.start_worker()
    poison = wait_for_end(poison)
    assert (poison.state, poison.infrastructure_failed) == ("failed", True)
    assert "tried 3 times" in poison.reason
    assert quota.count_remaining(poison.submission.entry) == poison.track.campaign.daily_quota
    wait_until(lambda: have_exited(descendants))


def test_a_worker_that_is_asked_to_stop_releases_its_run(cluster, submit):
    run, worker = submit(), cluster.start_worker(**LONG_LEASE)
    _, descendants = suspend_agent(worker)
    worker.terminate()
    assert worker.wait() == 0
    run.refresh_from_db()
    assert (run.state, run.failed_attempt_count, Worker.objects.count()) == ("queued", 0, 0)
    wait_until(lambda: have_exited(descendants))
