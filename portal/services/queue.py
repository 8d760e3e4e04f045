"""The web server's side of the queue, which is the table of runs. Broker messages only wake workers."""

import logging
from collections import Counter

from django.conf import settings
from django.db import transaction
from django.db.models import Count
from django.db.models.functions import Now

from portal.campaigns.models import DatasetSplit, Submission, Track
from portal.errors import ForbiddenError
from portal.runs.models import UNFINISHED, Run, Worker

logger = logging.getLogger(__name__)


def enqueue_runs(submission: Submission, track: Track, split: DatasetSplit) -> list[Run]:
    """Create a run for each repeat, idempotently."""
    key = {"submission": submission, "track": track, "split": split, "replaces": None}
    defaults = {"server": submission.get_server()}
    repeats = range(1, 2 if submission.is_sent_once(split) else track.repeats + 1)
    runs = [Run.objects.get_or_create(**key, repeat=repeat, defaults=defaults)[0] for repeat in repeats]
    wake_workers()
    return runs


def cancel_run(run: Run) -> bool:
    """Return whether the run will end as cancelled: at once if it is queued, else at its next heartbeat."""
    runs = Run.objects.filter(pk=run.pk)
    runs.filter(state__in=UNFINISHED).update(cancelling=True)
    runs.filter(state=Run.State.QUEUED).update(state=Run.State.CANCELLED, ended_at=Now(), reason="")
    return runs.filter(cancelling=True).exists()


def require_cancel(run: Run) -> None:
    if not cancel_run(run):
        raise ForbiddenError(f"{run} had already ended, so it was not cancelled.")


def get_queue_position(run: Run) -> int | None:
    """Estimate a queued run's position, from 1, under round-robin scheduling of teams."""
    if run.state != Run.State.QUEUED:
        return None
    queued = Run.objects.filter(state=Run.State.QUEUED).order_by()
    waiting = Counter(dict(queued.values_list("submission__team").annotate(Count("id"))))
    del waiting[run.submission.team_id]
    own_ahead = queued.filter(submission__team=run.submission.team_id, pk__lt=run.pk).count()
    return 1 + own_ahead + sum(min(count, own_ahead + 1) for count in waiting.values())


def get_blocking_reason(run: Run) -> str:
    """Return why no worker will claim the queued run, or "". The text contains nothing private."""
    return find_blocking_reason(list(Worker.objects.filter_alive().values_list("hardware", flat=True)), run)


def find_blocking_reason(offers: list[list[str]], run: Run) -> str:
    if not offers:
        return "No worker is alive. The run starts when an admin starts one."
    profile = run.track.hardware if run.submission.hosted else None
    if profile and not any(profile.name in offer for offer in offers):
        return f"It waits for a worker that can provide the hardware {profile.name}."
    if run.unreachable_since:
        return (
            "Its URL failed the connection check, so none of the round has been sent. The check is repeated "
            f"for {settings.ROUND_RETRY_S} s after the first failure."
        )
    return ""


def wake_workers() -> None:
    """Wake the Celery workers after the current transaction commits."""
    if settings.REDIS_URL:
        transaction.on_commit(_send_wake)


def _send_wake() -> None:
    from kombu.exceptions import OperationalError

    from portal.celery import app

    try:
        app.send_task("process_queue")
    except OperationalError as error:
        logger.warning("Redis is down, so the workers will find this run a little later: %s", error)
