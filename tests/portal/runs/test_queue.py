from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from portal.campaigns.models import Campaign, HardwareProfile
from portal.runs.models import Run, Worker
from portal.services import queue
from portal.services.reruns import can_rerun, enqueue_rerun
from portal.worker import attempts
from recommenders.errors import InputError
from tests.portal.factories import add_track, make_campaign

URL = "http://127.0.0.1:9/"


def claim(hardware=()):
    return attempts.claim_run("worker", list(hardware))


def reload(run):
    return Run.objects.get(pk=run.pk)


def expire_leases():
    Run.objects.filter(state="running").update(lease_until=timezone.now() - timedelta(seconds=1))
    attempts.requeue_expired_runs()


@pytest.fixture
def round_split(dataset):
    return make_campaign(dataset, rounds=1, name="Rounds").splits.get(number=1)


def test_asking_twice_queues_each_repeat_once(queued, campaign):
    run = queued(track=add_track(campaign, "quality", "thrice", repeats=3))
    queue.enqueue_runs(run.submission, run.track, run.split)
    assert [run.repeat for run in Run.objects.all()] == [1, 2, 3]


def test_teams_take_turns_and_each_gets_its_oldest_run_first(queued, other_team):
    first, second, third = queued(), queued(), queued()
    assert claim().run == first
    rivals, baseline, rivals_next = queued(other_team), queued(None), queued(other_team)
    assert [claim().run for _ in range(5)] == [rivals, baseline, second, rivals_next, third]
    assert claim() is None


def test_a_runs_position_counts_the_turns_of_other_teams(queued, other_team):
    ours = [queued() for _ in range(5)]
    assert queue.get_queue_position(queued(other_team)) == 2
    assert queue.get_queue_position(ours[-1]) == 6
    assert queue.get_queue_position(claim().run) is None


def test_workers_that_claim_together_get_each_run_once(transactional_db, queued, team, other_team):
    runs = [queued(run_team) for run_team in (team, other_team) * 20]

    def claim_all(_):
        try:
            return [attempt.run.pk for attempt in iter(claim, None)]
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        claimed = [pk for run_ids in pool.map(claim_all, range(8)) for pk in run_ids]
    assert sorted(claimed) == [run.pk for run in runs]


def test_a_worker_takes_only_hardware_that_it_offers(queued, campaign):
    track = add_track(campaign, "quality", "on a VM")
    track.hardware = HardwareProfile.objects.create(name="vm")
    track.save()
    hosted, on_its_own_server = queued(track=track), queued(track=track, url=URL)
    assert "No worker is alive" in queue.get_blocking_reason(hosted)
    Worker.objects.create(name="worker", hardware=["small"])
    assert "can provide the hardware vm" in queue.get_blocking_reason(hosted)
    assert queue.get_blocking_reason(on_its_own_server) == ""
    assert claim(["small"]).run == on_its_own_server
    assert claim(["small"]) is None
    assert claim(["small", "vm"]).run == hosted


def test_a_server_gets_one_run_at_a_time_however_its_url_is_written(queued, other_team):
    queued(url="http://localhost/a")
    same, elsewhere = queued(other_team, url="http://127.0.0.1:80/b"), queued(other_team, url=URL)
    first = claim()
    assert claim().run == elsewhere
    assert claim() is None
    with pytest.raises(IntegrityError), transaction.atomic():
        Run.objects.filter(pk=same.pk).update(state="running")
    first.end(Run.State.FINISHED)
    assert claim().run == same


def test_a_lease_that_is_renewed_is_left_alone(queued):
    run, attempt = queued(), claim()
    Run.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    attempt.stage, attempt.progress = "Replaying", 0.5
    attempt.renew()
    attempts.requeue_expired_runs()
    assert (reload(run).state, reload(run).stage, reload(run).progress) == ("running", "Replaying", 0.5)


def test_an_attempt_that_was_taken_over_can_change_nothing(queued):
    run, stale = queued(), claim()
    expire_leases()
    fresh = claim()
    stale.renew()
    assert not stale.is_active
    assert not stale.end(Run.State.FINISHED, score=0.9)
    assert not stale.release_run("Stopped.", is_failure=True)
    assert fresh.end(Run.State.FINISHED, score=0.1)
    assert not fresh.end(Run.State.FINISHED, score=0.2)
    assert (reload(run).score, reload(run).failed_attempt_count) == (0.1, 1)


def test_a_run_fails_at_the_third_failure_but_may_be_released_without_limit(queued):
    run = queued()
    for _ in range(2):
        claim()
        expire_leases()
    for _ in range(5):
        assert claim().release_run("Stopped.", is_failure=False)
    assert claim().release_run("The VM did not boot.", is_failure=True, log="No box")
    run = reload(run)
    assert (run.state, run.infrastructure_failed, run.failed_attempt_count, run.log) == (
        "failed",
        True,
        3,
        "No box",
    )
    assert run.reason.startswith("The VM did not boot. It was tried 3 times.")


def test_a_cancel_ends_a_queued_run_and_outlives_an_expired_lease(queued):
    running, waiting, attempt = queued(), queued(), claim()
    for run in (running, waiting):
        queue.cancel_run(run)
    attempt.renew()
    assert (reload(waiting).state, reload(running).state, attempt.is_active) == (
        "cancelled",
        "running",
        False,
    )
    expire_leases()
    assert reload(running).state == "cancelled"


def test_a_cancel_that_comes_too_late_changes_nothing(queued):
    run = queued()
    claim().end(Run.State.FINISHED)
    assert not queue.cancel_run(run)
    assert (reload(run).state, reload(run).cancelling) == ("finished", False)


@pytest.mark.parametrize(
    "end_attempt",
    [
        lambda attempt: attempt.end(Run.State.FINISHED, ranked=True, score=0.5),
        lambda attempt: attempt.end(Run.State.FAILED),
        lambda attempt: attempt.release_run("The VM did not boot.", is_failure=True),
        lambda attempt: attempt.retry_or_fail("No connection."),
    ],
)
def test_an_accepted_cancel_ends_as_cancelled_before_any_heartbeat_notices_it(queued, end_attempt):
    run, attempt = queued(), claim()
    assert queue.cancel_run(run)
    assert end_attempt(attempt)
    assert (reload(run).state, reload(run).ranked, reload(run).score) == ("cancelled", False, None)


@pytest.mark.parametrize(
    ("ending", "allowed"),
    [
        ({"state": "cancelled", "cancelling": True}, True),
        ({"state": "failed", "infrastructure_failed": True, "failed_attempt_count": 3}, True),
        ({"state": "failed", "infrastructure_failed": True, "void_reason": "Against the terms"}, False),
        ({"state": "failed"}, False),
        ({"state": "finished", "ranked": True, "score": 0.1}, False),
    ],
)
def test_a_team_runs_again_only_what_gave_no_result_and_an_admin_any_practice(queued, admin, ending, allowed):
    run = queued()
    Run.objects.update(**ending)
    if not allowed:
        with pytest.raises(InputError, match="submit the agent again"):
            enqueue_rerun(reload(run))
    enqueue_rerun(reload(run), None if allowed else admin)
    assert not can_rerun(reload(run), by_admin=True)
    run = claim().run
    assert (run.cancelling, run.infrastructure_failed, run.failed_attempt_count, run.ranked, run.score) == (
        False,
        False,
        0,
        False,
        None,
    )


@pytest.mark.parametrize(
    "interrupt", [lambda _: expire_leases(), lambda attempt: attempt.release_run("Stop.", is_failure=False)]
)
def test_a_url_gets_a_rounds_split_again_only_through_an_admins_rerun(queued, round_split, admin, interrupt):
    run = queued(url=URL, split=round_split)
    interrupt(claim())
    assert reload(run).state == "queued", "nothing had been sent"
    for _ in range(2):
        attempt = claim()
        assert attempt.mark_round_sent()
        interrupt(attempt)
        assert (reload(run).state, reload(run).infrastructure_failed, claim()) == ("failed", True, None)
        assert not can_rerun(reload(run), by_admin=False)
        run = enqueue_rerun(reload(run), admin)
        assert run.is_resend


def test_a_url_does_not_get_a_rounds_split_through_a_second_run(queued, round_split, other_team):
    queued(url=URL, split=round_split), queued(other_team, url=URL, split=round_split)
    first = claim()
    assert first.mark_round_sent()
    first.end(Run.State.FINISHED)
    assert not claim().mark_round_sent()


def test_a_team_that_is_out_or_too_late_runs_nothing_again(queued, campaign):
    queue.cancel_run(run := queued())
    campaign.entries.update(state="disqualified")
    assert not can_rerun(reload(run), by_admin=False)
    campaign.entries.update(state="admitted")
    assert can_rerun(reload(run), by_admin=False)
    Campaign.objects.update(closes_at=timezone.now())
    assert not can_rerun(reload(run), by_admin=False)


def test_an_admin_replaces_a_urls_result_in_a_round_only_after_voiding_it(queued, round_split):
    run = queued(url=URL, split=round_split)
    claim().end(Run.State.FINISHED)
    assert not can_rerun(reload(run), by_admin=True)
    Run.objects.update(void_reason="The worker was overloaded")
    assert can_rerun(reload(run), by_admin=True)
