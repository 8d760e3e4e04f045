"""Reruns. A rerun is a new run, and the old result counts until the new one has finished."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from portal.campaigns.models import Entry, ModerationAction
from portal.runs.models import Run
from portal.services import moderation, queue, quota
from recommenders.errors import InputError


def can_rerun(run: Run, *, by_admin: bool) -> bool:
    """A team may rerun only a practice run that gave no result. For any other, it submits again."""
    if run.active or hasattr(run, "rerun"):
        return False
    if by_admin:
        # A URL has seen the round's data, so a second result can be worth less than the one that it replaces.
        has_result = run.state == Run.State.FINISHED and not run.void_reason
        return not (has_result and run.submission.is_sent_once(run.split))
    is_interrupted = run.infrastructure_failed or run.state == Run.State.CANCELLED
    if not is_interrupted or run.split.is_round or run.void_reason:
        return False
    entry = run.submission.entry
    return bool(entry and entry.admitted and entry.campaign.phase == "open" and not run.submission.withdrawn)


def is_rerun_charged(run: Run, *, by_admin: bool) -> bool:
    """A run that was cancelled after it sent messages gave its team feedback, so it counts as an attempt."""
    return not by_admin and run.state == Run.State.CANCELLED and run.sent


@transaction.atomic
def enqueue_rerun(run: Run, admin: User | None = None) -> Run:
    """Queue and return the new run. With `admin`, it may send a round's data to a URL a second time."""
    by_admin = admin is not None
    if not can_rerun(run, by_admin=by_admin):
        raise InputError(f"{run} cannot be run again: submit the agent again, or ask an admin.")
    new_run = Run(
        submission=run.submission,
        track=run.track,
        split=run.split,
        repeat=run.repeat,
        server=run.server,
        replaces=run,
        is_resend=run.submission.is_sent_once(run.split) and (run.sent or run.is_resend),
    )
    if is_rerun_charged(run, by_admin=by_admin):
        entry = Entry.objects.select_for_update().get(submissions=run.submission)
        new_run.quota_source = quota.select_source(entry)
    try:
        new_run.save()
    except IntegrityError:
        raise InputError(f"{run} has been run again already.") from None
    if admin and run.split.is_round:
        reason = f"It is repeated as run {new_run.pk}."
        moderation.record_run_action(run, ModerationAction.Kind.RERUN, admin, reason)
    queue.wake_workers()
    return new_run
