"""Moderation. Each action is recorded with its reason, in the transaction that applies it."""

from django.contrib.auth.models import User
from django.db import transaction

from portal.campaigns.models import Entry, ModerationAction
from portal.errors import ForbiddenError
from portal.runs.models import UNFINISHED, Run
from portal.services import queue


@transaction.atomic
def void_run(run: Run, admin: User, reason: str) -> None:
    Run.objects.filter(pk=run.pk).update(void_reason=reason)
    queue.cancel_run(run)
    record_run_action(run, ModerationAction.Kind.VOID, admin, reason)


def record_run_action(run: Run, kind: ModerationAction.Kind, admin: User, reason: str) -> None:
    ModerationAction.objects.create(
        campaign=run.submission.campaign,
        entry=run.submission.entry,
        kind=kind,
        subject=f"{run} of {run.submission.agent} ({run.track}, {run.split})",
        reason=reason,
        admin=admin,
    )


@transaction.atomic
def moderate_entry(entry: Entry, kind: str, admin: User, reason: str, submissions: int = 0) -> None:
    """Disqualify or reinstate a team, or grant it `submissions` beyond its daily quota."""
    reinstates = kind == ModerationAction.Kind.REINSTATE
    required_state = Entry.State.DISQUALIFIED if reinstates else Entry.State.ADMITTED
    if entry.state != required_state:
        raise ForbiddenError(f"{entry.team} is {entry.state}, but must be {required_state} for this action.")
    if kind != ModerationAction.Kind.GRANT:
        entry.state = Entry.State.ADMITTED if reinstates else Entry.State.DISQUALIFIED
        entry.save(update_fields=["state"])
    if kind == ModerationAction.Kind.DISQUALIFY:
        for run in Run.objects.filter(submission__entry=entry, state__in=UNFINISHED):
            queue.cancel_run(run)
    entry.moderation_actions.create(
        campaign=entry.campaign,
        kind=kind,
        subject=entry.team.name,
        submissions=submissions,
        reason=reason,
        admin=admin,
    )
