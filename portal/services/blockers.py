"""Everything that keeps a round from starting or from being published, for the admin's pages."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Count, QuerySet
from django.urls import reverse
from django.utils import timezone

from portal.agents.kinds import list_kinds
from portal.campaigns.models import Campaign, DatasetSplit, Track
from portal.datasets.models import Dataset
from portal.eligibility import match_eligible
from portal.runs.models import UNFINISHED, Run, Worker
from portal.services import planning, rounds


class Action(NamedTuple):
    label: str
    url: str
    confirmation: str = ""
    """If set, the action is a POST that asks this first. Otherwise it is a link."""


class Blocker(NamedTuple):
    subject: str
    cause: str
    actions: list[Action]


def find_blockers(campaigns: QuerySet[Campaign]) -> list[Blocker]:
    splits = DatasetSplit.objects.filter(campaign__in=campaigns, published_at=None)
    splits = splits.select_related("campaign", "dataset")
    due = splits.filter(due_at__lte=timezone.now()).order_by("campaign", "number")
    blockers = [*_check_hardware(campaigns)]
    for split in splits.filter(dataset__state=Dataset.State.FAILED):
        retry = Action("Try again", split.dataset.get_absolute_url())
        blockers.append(_make_blocker(split, f"Its data could not be cut. {split.dataset.error}", retry))
    for split in due:
        blockers += _check_started_round(split) if split.started_at else _check_due_round(split)
    return blockers


def _make_blocker(split: DatasetSplit, cause: str, *actions: Action) -> Blocker:
    return Blocker(f"{split} of {split.campaign}", cause, list(actions))


def _link_to_queue() -> Action:
    return Action("Workers and queue", reverse("runs:queue"))


def _check_hardware(campaigns: QuerySet[Campaign]) -> Iterator[Blocker]:
    offered = {name for worker in Worker.objects.filter_alive() for name in worker.hardware}
    tracks = (
        Track.objects.filter(
            campaign__in=campaigns,
            runs__state=Run.State.QUEUED,
            runs__submission__kind__in=list_kinds(is_hosted=True),
        )
        .exclude(hardware=None)
        .exclude(hardware__name__in=offered)
        .select_related("campaign", "hardware")
    )
    for track in tracks.annotate(queued_count=Count("runs")):
        arguments = [track.campaign.slug, track.pk]
        cancel = reverse("campaigns:cancel_queued", args=arguments)
        actions = [Action("Cancel the runs", cancel, "In a round, a cancelled run scores 0 unless rerun.")]
        if planning.can_change_hardware(track):
            change = reverse("campaigns:track_hardware", args=arguments)
            actions.insert(0, Action("Change the hardware", change))
        cause = (
            f"No worker offers the hardware {track.hardware}, and {track.queued_count} of its runs cannot "
            "start until one does. Rounds wait for those runs."
        )
        yield Blocker(f"Track {track} of {track.campaign}", cause, actions)


def _check_due_round(split: DatasetSplit) -> Iterator[Blocker]:
    campaign = split.campaign
    if not campaign.lead_track:
        add_track = Action("Add a track", reverse("campaigns:new_track", args=[campaign.slug]))
        yield _make_blocker(split, "It is due, but no track has rounds: add a quality track.", add_track)
    elif not Worker.objects.filter_ticking().exists():
        yield _make_blocker(split, "It is due, but no worker with a beat is alive.", _link_to_queue())
    elif run_count := rounds.get_awaited_practice(campaign, split).count():
        cause = f"It is due, and waits for practice runs that were queued in time: {run_count} to go."
        yield _make_blocker(split, cause, _link_to_queue())


def _check_started_round(split: DatasetSplit) -> Iterator[Blocker]:
    runs = split.runs.filter(match_eligible(), rerun=None).select_related("submission__agent")
    runs = runs.defer("result", "draws")
    for run in runs.filter(infrastructure_failed=True):
        cause = f"The run of {run.submission.agent} had an infrastructure failure: run it again, or void it."
        yield _make_blocker(split, cause, Action(str(run), run.get_absolute_url()))
    for run in runs.filter(state__in=UNFINISHED).exclude(unreachable_since=None):
        cause = f"The URL of {run.submission.agent} fails the connection check, which is being repeated."
        yield _make_blocker(split, cause, Action(str(run), run.get_absolute_url()))
    if split.runs.filter(state__in=UNFINISHED).exists():
        if not Worker.objects.filter_alive().exists():
            yield _make_blocker(split, "Its runs cannot start, since no worker is alive.", _link_to_queue())
    elif rounds.have_all_urls_failed(split):
        cause = (
            "Every URL agent failed, on several hosts, so the portal's network may be the cause: "
            "run them again, or publish the round as it is."
        )
        url_runs = rounds.get_url_runs(split).only("pk")
        yield _make_blocker(split, cause, *(Action(str(run), run.get_absolute_url()) for run in url_runs))
