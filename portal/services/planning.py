"""Dividing a campaign's dataset into splits, computing due times, and editing tracks."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice, product, takewhile

from cronsim import CronSim, CronSimError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from portal.campaigns.models import Campaign, DatasetSplit, HardwareProfile, Track
from portal.datasets.models import Dataset
from portal.runs.models import Run, match_kinds
from portal.services import datasets, queue, submissions
from recommenders.errors import InputError

MAX_ROUNDS = 100
MIN_ROUND_VIEWS = 100
REPLACEABLE_RUNS = Q(submission__team=None, split__number=0)
"""Baselines' practice runs are requeued automatically, so they may be deleted when their track changes."""


def plan_splits(campaign: Campaign) -> list[DatasetSplit]:
    """Return the splits for the campaign's settings. Started rounds stay; the others divide the rest."""
    stored = list(campaign.splits.all()) if campaign.pk else []
    started = [split for split in stored if split.started_at]
    splits = [DatasetSplit(campaign=campaign, number=0, share_to=campaign.practice_share), *started]
    begin = splits[-1].share_to
    if begin == 1:
        return splits
    pending = [split.due_at for split in stored if split.due_at and not split.started_at]
    times = _compute_due_times(campaign, pending)
    if len(started) + len(times) > MAX_ROUNDS:
        raise InputError(f"schedule={campaign.schedule!r} has over {MAX_ROUNDS} rounds: use fewer.")
    step = (1 - begin) / len(times)
    if step * campaign.dataset.views < MIN_ROUND_VIEWS:
        raise InputError(f"A round would have fewer than {MIN_ROUND_VIEWS} views: use fewer rounds.")
    edges = [begin + step * index for index in range(len(times))] + [1]
    return splits + [
        DatasetSplit(
            campaign=campaign, number=len(splits) + i, due_at=due, share_from=edges[i], share_to=edges[i + 1]
        )
        for i, due in enumerate(times)
    ]


@transaction.atomic
def save_campaign(campaign: Campaign) -> None:
    """Save the campaign and update its splits to match. A worker cuts the new splits' datasets."""
    campaign.baselines_pending = True
    campaign.save()
    baselines = campaign.submissions.filter(team=None, withdrawn=False)
    for unticked in baselines.exclude(agent__in=campaign.baselines.all()):
        submissions.withdraw_submission(unticked)
    stale = {split.number: split for split in campaign.splits.select_related("dataset")}
    for split in plan_splits(campaign):
        old = stale.pop(split.number, None)
        if old and _get_shares(old) == _get_shares(split) and old.dataset.source == campaign.dataset:
            DatasetSplit.objects.filter(pk=old.pk).update(due_at=split.due_at)
            continue
        if old:
            _delete_split(old)
        split.dataset = Dataset.objects.create(
            name=f"{campaign}, {split.label.lower()}",
            listed=False,
            source=campaign.dataset,
            options={"shares": _get_shares(split), "user_key": campaign.user_key},
        )
        split.save()
    for split in stale.values():
        _delete_split(split)


@transaction.atomic
def close_campaign(campaign: Campaign) -> None:
    """End submissions now. All unseen data becomes the last round."""
    if campaign.phase != "open":
        raise InputError(f"{campaign} is not open, so it cannot be closed.")
    campaign.closes_at = timezone.now()
    save_campaign(campaign)


@transaction.atomic
def delete_campaign(campaign: Campaign) -> None:
    for split in campaign.splits.all():
        _delete_split(split)
    campaign.delete()


def get_locked_track_ids(campaign: Campaign) -> set[int]:
    """Return the ids of tracks with a team's or a round's runs, whose results must stay comparable."""
    runs = Run.objects.filter(~REPLACEABLE_RUNS, track__campaign=campaign)
    return set(runs.order_by().values_list("track", flat=True).distinct())


@transaction.atomic
def save_track(track: Track) -> None:
    """Save the track, and delete its baselines' runs so that they are queued again."""
    if track.pk:
        _delete_track_runs(track)
    track.save()


def can_change_hardware(track: Track) -> bool:
    """Hardware affects only hosted agents, so it can change until one has run for a team or in a round."""
    runs = track.runs.filter(~REPLACEABLE_RUNS, match_kinds(is_hosted=True))
    return not runs.filter(state__in=[Run.State.RUNNING, Run.State.FINISHED]).exists()


@transaction.atomic
def set_hardware(track: Track, hardware: HardwareProfile | None) -> None:
    """Queued runs stay and use the new hardware. The baselines' practice runs are replaced."""
    # With the queued runs locked, no worker can start one on the old hardware.
    list(track.runs.select_for_update().filter(state=Run.State.QUEUED).values_list("pk"))
    if not can_change_hardware(track):
        raise InputError(f"Hosted agents have run on {track}, so its hardware is locked: add a track.")
    track.runs.filter(REPLACEABLE_RUNS).delete()
    track.hardware = hardware
    track.save()
    queue.wake_workers()


@transaction.atomic
def delete_track(track: Track) -> None:
    _delete_track_runs(track)
    track.delete()


def find_overlapping_campaign(campaign: Campaign) -> Campaign | None:
    """Return another campaign whose dataset may share views with this one's, if either has a round left."""
    others = Campaign.objects.exclude(pk=campaign.pk).select_related("dataset")
    if not campaign.has_rounds:
        others = others.filter(splits__number__gt=0, splits__published_at=None)
    return next((other for other in others if other.dataset.overlaps(campaign.dataset)), None)


def get_short_split_warning(splits: Iterable[DatasetSplit], tracks: Iterable[Track]) -> str:
    """Return a warning if an unstarted split is shorter than a track's scoring window, else ""."""
    windows_ms = [(track, track.create_scenario().window_ms or 0) for track in tracks if track.in_rounds]
    for split, (track, window_ms) in product(splits, windows_ms):
        if not split.started_at and split.span.total_seconds() * 1000 < window_ms:
            return (
                f"{split} spans less time than the window_s of {track}, so nothing in it could be scored: "
                "hold fewer rounds, or shorten the window."
            )
    return ""


def _delete_track_runs(track: Track) -> None:
    # Inserting a run for the track conflicts with this lock, so no concurrent run is missed.
    Track.objects.select_for_update().get(pk=track.pk)
    if track.pk in get_locked_track_ids(track.campaign):
        raise InputError(f"A team or a round has run on {track}, so it is locked: add another track.")
    track.runs.all().delete()


def _delete_split(split: DatasetSplit) -> None:
    if split.downloaded or split.runs.exclude(submission__team=None).exists():
        raise InputError(f"Teams have received the data of {split}, so it is locked: create a new campaign.")
    split.delete()
    datasets.delete_dataset(split.dataset)


def _get_shares(split: DatasetSplit) -> tuple[float, float]:
    return split.share_from, split.share_to


def _compute_due_times(campaign: Campaign, pending: list[datetime]) -> list[datetime | None]:
    """The last round is due at the close. Without a closing time, its due time is `None`."""
    now, close = timezone.now(), campaign.closes_at
    # An overdue round keeps its due time even if the schedule has changed.
    overdue = [due for due in pending if due <= now and (not close or due < close)]
    if not close:
        if campaign.schedule:
            raise InputError(f"schedule={campaign.schedule!r} needs a closing time: set one.")
        return [*overdue, None]
    coming = takewhile(lambda due: due < close, _iter_cron_times(campaign, max(now, campaign.opens_at)))
    return [*overdue, *islice(coming, MAX_ROUNDS), close]


def _iter_cron_times(campaign: Campaign, after: datetime) -> Iterator[datetime]:
    if not campaign.schedule:
        return
    try:
        for due in CronSim(campaign.schedule, after.astimezone(campaign.zone)):
            yield due.astimezone(UTC)
    except CronSimError as error:
        raise InputError(
            f"schedule={campaign.schedule!r} is not a cron expression ({error}): write five fields, "
            "such as 0 12 * * MON for Mondays at noon."
        ) from None
