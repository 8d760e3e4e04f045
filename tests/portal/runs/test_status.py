from datetime import timedelta

from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from portal.runs.models import Run, Worker
from portal.worker import attempts


def test_health_counts_live_workers_and_queued_runs(client, queued):
    queued()
    Worker.objects.create(name="alive")
    Worker.objects.create(name="silent", seen_at=timezone.now() - timedelta(minutes=5))
    assert client.get("/health").json() == {"ok": True, "workers": 1, "queued": 1}


def test_health_fails_with_the_database(client, db):
    def raise_error(*_):
        raise OperationalError

    with connection.execute_wrapper(raise_error):
        assert client.get("/health").status_code == 503


def test_the_queue_page_says_what_is_missing(login_as, admin):
    browser = login_as(admin)
    assert "No worker is alive" in browser.get("/runs/queue/").text
    Worker.objects.create(name="worker")
    assert "No beat" in browser.get("/runs/queue/").text
    Worker.objects.update(ticked_at=timezone.now())
    assert "notice" not in browser.get("/runs/queue/").text


def test_the_queue_page_lists_workers_and_runs_in_a_fixed_number_of_queries(login_as, admin, queued):
    browser, counts = login_as(admin), []
    for name in ("first", "second", "third"):
        running, infrastructure_failed, waiting = queued(), queued(), queued()
        Run.objects.filter(pk=infrastructure_failed.pk).update(
            state="failed", infrastructure_failed=True, reason="The disk is full."
        )
        attempts.claim_run(Worker.objects.create(name=name).name, [])
        with CaptureQueriesContext(connection) as queries:
            page = browser.get("/runs/queue/").text
        counts.append(len(queries))
        assert all(run.get_absolute_url() in page for run in (running, infrastructure_failed, waiting))
    assert "The disk is full." in page
    assert len(set(counts)) == 1
