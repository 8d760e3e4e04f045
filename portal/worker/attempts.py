"""The worker's side of the queue. Each step is one conditional UPDATE, so a dead worker holds no lock."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.db import IntegrityError
from django.db.models import F, Max, Min, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from portal import leases
from portal.agents.kinds import list_kinds
from portal.campaigns.models import DatasetSplit, Submission
from portal.runs.models import Run, match_kinds
from portal.services.queue import wake_workers

logger = logging.getLogger(__name__)

NO_LEASE: dict[str, Any] = {"token": None, "lease_until": None, "stage": ""}
CHECKS_PER_RETRY_PERIOD = 30
SENT_ONCE_MESSAGE = "A URL receives a round's data once, so only an admin can rerun it."


class Attempt:
    """A worker's lease on a run. Its methods have no effect once the run has another token."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.leased = Run.objects.filter(pk=run.pk, token=run.token)
        self.stage, self.progress = run.stage, 0.0
        self.renewed_at = time.monotonic()
        self.is_active = True

    def renew(self) -> None:
        """Extend the lease, store the progress, and detect a cancellation or a lost lease."""
        self.leased.update(lease_until=leases.get_lease_end(), stage=self.stage, progress=self.progress)
        self.is_active = self.leased.filter(cancelling=False).exists()
        self.renewed_at = time.monotonic()

    def mark_round_sent(self) -> bool:
        """Mark the run as sent, unless any run has already sent this round to the same URL."""
        run = self.run
        sent_runs = Run.objects.filter(split=run.split, submission__url=run.submission.url, sent=True)
        return (run.is_resend or not sent_runs.exists()) and self.mark_sent(True)

    def mark_sent(self, sent: bool) -> bool:
        return bool(self.leased.update(sent=sent))

    def end(self, state: Run.State, **fields: Any) -> bool:
        """A cancel that was accepted before this takes precedence, and discards `fields`."""
        return _end_run(self.leased.filter(cancelling=False), state, **fields) or _end_cancelled(self.leased)

    def retry_or_fail(self, reason: str) -> bool:
        """Queue a round's run again after its URL was unreachable, for up to `ROUND_RETRY_S` in all."""
        since = self.run.unreachable_since or timezone.now()
        period = timedelta(seconds=settings.ROUND_RETRY_S)
        if timezone.now() - since > period:
            return self.end(Run.State.FAILED, reason=reason)
        not_before = Now() + period / CHECKS_PER_RETRY_PERIOD
        requeued = _requeue_run(self.leased, reason, unreachable_since=since, not_before=not_before)
        return requeued or _end_cancelled(self.leased)

    def release_run(self, reason: str, *, is_failure: bool, **result_fields: Any) -> bool:
        return _release_run(self.leased, reason, is_failure=is_failure, **result_fields)


def claim_run(worker: str, hardware: list[str]) -> Attempt | None:
    """Lease the next run that a worker with the profiles `hardware` can execute, if there is one."""
    return next(filter(None, (lease_run(pk, worker) for pk in _iter_claimable_ids(hardware))), None)


def lease_run(pk: int, worker: str) -> Attempt | None:
    """Return `None` if another worker has claimed the run, or another run on the same server."""
    lease: dict[str, Any] = {"token": uuid4(), "worker": worker, "lease_until": leases.get_lease_end()}
    queued = Run.objects.filter(pk=pk, state=Run.State.QUEUED)
    with suppress(IntegrityError):
        if queued.update(state=Run.State.RUNNING, started_at=Now(), stage="Starting", **lease):
            runs = Run.objects.select_related("submission__agent", "track__hardware", "split__dataset")
            return Attempt(runs.get(pk=pk, token=lease["token"]))
    return None


def _iter_claimable_ids(hardware: list[str]) -> Iterator[int]:
    """Yield claimable run ids: the least recently served team first, and its oldest run first."""
    runs = Run.objects.order_by()
    busy = runs.filter(state=Run.State.RUNNING).exclude(server="").values("server")
    fits = match_kinds(is_hosted=False) | Q(track__hardware=None) | Q(track__hardware__name__in=hardware)
    ready = runs.filter(fits, state=Run.State.QUEUED).exclude(server__in=busy).exclude(not_before__gt=Now())
    while oldest := dict(ready.values_list("submission__team").annotate(Min("id"))):
        recent = runs.filter(started_at__gt=Now() - timedelta(days=1)).values_list("submission__team")
        served = {team: at.timestamp() for team, at in recent.annotate(Max("started_at"))}
        for team in sorted(oldest, key=lambda team: (served.get(team, 0), oldest[team])):
            # Workers that wake together contend for the first run, so the next ids are fetched too.
            yield from ready.filter(submission__team=team).order_by("id").values_list("id", flat=True)[:50]


def requeue_expired_runs() -> None:
    """Release the runs whose lease has expired."""
    expired = Run.objects.filter(leases.EXPIRED, state=Run.State.RUNNING)
    for pk, worker in expired.values_list("pk", "worker"):
        if _release_run(expired.filter(pk=pk), "Its worker's lease expired.", is_failure=True):
            logger.warning("Run %s was released, because the lease of %s expired.", pk, worker)


def _release_run(leased: QuerySet[Run], reason: str, *, is_failure: bool, **result_fields: Any) -> bool:
    """Requeue a run, unless it is cancelled, must not be sent twice, or has failed too often."""
    counter = {"failed_attempt_count": F("failed_attempt_count") + int(is_failure)}
    # These are subqueries: with a join, PostgreSQL does not recheck an UPDATE's filter under the lock.
    stateful = Submission.objects.filter(kind__in=list_kinds(keeps_state=True))
    sent_round = Q(sent=True, submission__in=stateful, split__in=DatasetSplit.objects.filter(number__gt=0))
    exhausted = Q(failed_attempt_count__gte=leases.MAX_ATTEMPTS - is_failure)

    def fail_if(condition: Q, explanation: str) -> bool:
        text = f"{reason} {explanation} An infrastructure failure costs no quota."
        fields = result_fields | counter | {"reason": text, "infrastructure_failed": True}
        return _end_run(leased.filter(condition, cancelling=False), Run.State.FAILED, **fields)

    # `cancelling` is never cleared, so the last step catches a cancel that arrives between the others.
    released = (
        fail_if(sent_round, SENT_ONCE_MESSAGE)
        or fail_if(exhausted, f"It was tried {leases.MAX_ATTEMPTS} times.")
        or _requeue_run(leased.exclude(sent_round), reason, **counter)
        or _end_cancelled(leased)
    )
    wake_workers()
    return released


def _requeue_run(leased: QuerySet[Run], reason: str, **fields: Any) -> bool:
    fields |= NO_LEASE | {"state": Run.State.QUEUED, "reason": reason, "progress": 0, "worker": ""}
    return bool(leased.filter(cancelling=False).update(**fields))


def _end_cancelled(leased: QuerySet[Run]) -> bool:
    return _end_run(leased.filter(cancelling=True), Run.State.CANCELLED, reason="")


def _end_run(leased: QuerySet[Run], state: Run.State, **fields: Any) -> bool:
    return bool(leased.update(state=state, ended_at=Now(), **NO_LEASE, **fields))
