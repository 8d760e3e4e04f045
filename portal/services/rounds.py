"""The scheduler, which queues baselines, starts rounds and publishes them.

Each step is claimed by a conditional UPDATE in its own transaction, so it happens exactly once, with any
number of schedulers and after any downtime.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from portal.campaigns.models import Campaign, DatasetSplit, Entry, Submission, Track
from portal.datasets.models import Dataset
from portal.eligibility import match_eligible
from portal.errors import ForbiddenError
from portal.runs.models import UNFINISHED, Run, match_kinds
from portal.services import queue, submissions


def advance_campaigns() -> None:
    now = timezone.now()
    ready_splits = DatasetSplit.objects.filter(dataset__state=Dataset.State.READY).select_related("campaign")
    for practice in ready_splits.filter(number=0, campaign__baselines_pending=True):
        _enqueue_baselines(practice)
    for split in ready_splits.filter(due_at__lte=now, started_at=None):
        _start_round(split)
    # An infrastructure failure must not cost a team its round, so publication waits for an admin.
    failed = match_eligible() & Q(infrastructure_failed=True, rerun=None)
    open_runs = Run.objects.filter(Q(state__in=UNFINISHED) | failed, split=OuterRef("pk"))
    unpublished = DatasetSplit.objects.filter(started_at__isnull=False, published_at=None)
    ended = unpublished.filter(~Exists(open_runs), share_to__lt=1)
    for split in ended:
        if not have_all_urls_failed(split):
            ended.filter(pk=split.pk).update(published_at=now)


def get_url_runs(split: DatasetSplit) -> QuerySet[Run]:
    return split.runs.filter(match_eligible(), match_kinds(is_hosted=False), rerun=None)


def have_all_urls_failed(split: DatasetSplit) -> bool:
    """Return whether URLs on several hosts ran and none ranks, which suggests an infrastructure failure."""
    runs = list(get_url_runs(split).values_list("server", "ranked"))
    hosts = {server.rpartition(":")[0] for server, _ in runs}
    return len(hosts) > 1 and not any(ranked for _, ranked in runs)


def get_awaited_practice(campaign: Campaign, split: DatasetSplit) -> QuerySet[Run]:
    """Return the practice runs that must end before each team's best submission for `split` is known.

    A run that is queued after the round is due does not count, or a team could delay the round for ever.
    """
    return Run.objects.filter(
        track=campaign.lead_track,
        split__number=0,
        state__in=UNFINISHED,
        submission__entry__state=Entry.State.ADMITTED,
        submission__entry__chosen=None,
        queued_at__lte=split.due_at,
    )


def enqueue_round(submission: Submission, tracks: list[Track], split: DatasetSplit) -> list[Run]:
    """A URL is sent a round once, so it runs only on the lead track."""
    return [
        run
        for track in tracks
        if track.in_rounds and (not submission.is_sent_once(split) or track == split.campaign.lead_track)
        for run in queue.enqueue_runs(submission, track, split)
    ]


def publish_round(split: DatasetSplit) -> None:
    """Publish an ended round. The last round, and one with an infrastructure failure, need this call."""
    if not split.started_at or split.runs.filter(state__in=UNFINISHED).exists():
        raise ForbiddenError(f"{split} has not ended: publish it when all its runs have.")
    DatasetSplit.objects.filter(pk=split.pk, published_at=None).update(published_at=timezone.now())


@transaction.atomic
def _enqueue_baselines(practice: DatasetSplit) -> None:
    campaign = practice.campaign
    if not Campaign.objects.filter(pk=campaign.pk, baselines_pending=True).update(baselines_pending=False):
        return
    links = Campaign.baselines.through.objects.filter(campaign=campaign).order_by("pk")
    agents = [link.agent for link in links]
    current = campaign.submissions.filter(team=None, withdrawn=False)
    frozen = [
        current.filter(agent=agent).first()
        or campaign.submissions.create(agent=agent, **agent.get_definition())
        for agent in agents
        if not agent.retired or current.filter(agent=agent).exists()
    ]
    for track in campaign.tracks.all():
        for submission in frozen:
            queue.enqueue_runs(submission, track, practice)


@transaction.atomic
def _start_round(split: DatasetSplit) -> None:
    # Saving the campaign takes the same lock, so the splits are not replanned while a round starts.
    campaign = Campaign.objects.select_for_update(no_key=True).get(pk=split.campaign_id)
    if (
        not campaign.lead_track
        or campaign.baselines_pending
        or get_awaited_practice(campaign, split).exists()
    ):
        return
    due = DatasetSplit.objects.filter(pk=split.pk, started_at=None, due_at=split.due_at)
    earlier = campaign.splits.filter(number__range=(1, split.number - 1), started_at=None)
    if earlier or not due.update(started_at=timezone.now()):
        return
    baselines = campaign.submissions.filter(team=None, withdrawn=False).order_by("pk")
    selected = map(submissions.select_round_submission, campaign.entries.filter(state=Entry.State.ADMITTED))
    tracks = list(campaign.tracks.all())
    for submission in [*baselines, *filter(None, selected)]:
        enqueue_round(submission, tracks, split)
