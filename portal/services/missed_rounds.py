"""Rounds that began without a team or a baseline that takes part now, and running those late."""

from collections import defaultdict
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction

from portal.campaigns.models import Campaign, DatasetSplit, Entry, ModerationAction, Submission
from portal.errors import ForbiddenError
from portal.runs.models import Run
from portal.services import moderation, reruns, rounds, submissions


class MissedRound(NamedTuple):
    split: DatasetSplit
    submission: Submission
    cancelled_run_ids: list[int]
    """Empty if the round never had runs of this team or baseline."""


def find_missed_rounds(campaign: Campaign) -> list[MissedRound]:
    """A team runs a missed round only with a submission that it made before the round began."""
    splits = list(campaign.splits.exclude(started_at=None))
    if not splits:
        return []
    runs = Run.objects.filter(split__in=splits, rerun=None).order_by()
    # The key is the split and the entry; for a baseline, the split and the agent's id negated.
    entered, cancelled = set(), defaultdict(list)
    columns = ("pk", "split", "submission__entry", "submission__agent", "submission", "state", "void_reason")
    for run_id, split_id, entry_id, agent_id, submission_id, state, void_reason in runs.values_list(*columns):
        entered.add((split_id, entry_id or -agent_id))
        if state == Run.State.CANCELLED and not void_reason:
            cancelled[split_id, submission_id].append(run_id)

    candidates = campaign.submissions.select_related("agent", "team", "entry")
    stopped = candidates.in_bulk([submission_id for _, submission_id in cancelled])
    baselines = list(candidates.filter(team=None, withdrawn=False).order_by("pk"))
    entries = list(campaign.entries.filter(state=Entry.State.ADMITTED, submissions__isnull=False).distinct())
    missed = []
    for split in splits:
        absent = [baseline for baseline in baselines if (split.pk, -baseline.agent_id) not in entered]
        absent += [
            submission
            for entry in entries
            if (split.pk, entry.pk) not in entered
            and (submission := submissions.select_round_submission(entry, frozen_before=split.started_at))
        ]
        missed += [MissedRound(split, submission, []) for submission in absent]
        missed += [
            MissedRound(split, submission, run_ids)
            for submission in stopped.values()
            if (run_ids := cancelled.get((split.pk, submission.pk)))
            and (not submission.entry or submission.entry.admitted)
        ]
    return missed


@transaction.atomic
def run_missed_round(split: DatasetSplit, submission_id: int, admin: User) -> None:
    campaign = Campaign.objects.select_for_update(no_key=True).get(pk=split.campaign_id)
    missed = {(item.split.pk, item.submission.pk): item for item in find_missed_rounds(campaign)}
    if not (item := missed.get((split.pk, submission_id))):
        raise ForbiddenError(f"Submission {submission_id} has not missed {split}, or is queued for it.")
    for run in Run.objects.filter(pk__in=item.cancelled_run_ids):
        reruns.enqueue_rerun(run, admin)
    if not item.cancelled_run_ids:
        tracks = list(campaign.tracks.filter(runs__split=split).distinct()) or list(campaign.tracks.all())
        for run in rounds.enqueue_round(item.submission, tracks, split)[:1]:
            reason = f"{split} began without it."
            moderation.record_run_action(run, ModerationAction.Kind.LATE_RUN, admin, reason)
