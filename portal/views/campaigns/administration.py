from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from portal.agents.kinds import list_kinds
from portal.agents.models import Agent
from portal.campaigns.models import Campaign, DatasetSplit, Entry, ModerationAction
from portal.leaderboards.board import Board, fill_boards, query_campaigns
from portal.leaderboards.rows import Row
from portal.runs.models import UNFINISHED, Run
from portal.services import admission, moderation, planning, rounds
from portal.services.blockers import find_blockers
from portal.services.missed_rounds import find_missed_rounds, run_missed_round
from portal.views.campaigns.forms import GrantForm, ReasonForm
from portal.views.helpers import UserRequest, capture_errors, flash_result, get_form_kwargs, require_admin

ENTRY_ACTIONS = {
    ModerationAction.Kind.DISQUALIFY: (
        "Disqualify",
        "Its runs stop and leave every board, and it cannot submit.",
    ),
    ModerationAction.Kind.REINSTATE: ("Reinstate", "Its finished runs count again, and it can submit."),
    ModerationAction.Kind.GRANT: ("Grant quota to", ""),
}


@require_admin
def show_dashboard(request: UserRequest) -> HttpResponse:
    """List everything that needs an admin's action."""
    unverified = Agent.objects.filter(kind__in=list_kinds(needs_verification=True))
    unpublished = DatasetSplit.objects.filter(started_at__isnull=False, published_at=None)
    context = {
        "entries": _query_entries().filter(state=Entry.State.WAITING),
        "agents": unverified.filter(verified_at=None, retired=False).select_related("team"),
        "blockers": find_blockers(Campaign.objects.all()),
        "rounds": (rounds := unpublished.exclude(runs__state__in=UNFINISHED).select_related("campaign")),
        "unranked": _find_unranked(request, rounds),
        "campaigns": Campaign.objects.all(),
    }
    return render(request, "campaigns/dashboard.html", context)


@require_admin
def manage_campaign(request: UserRequest, slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, slug=slug)
    splits = campaign.splits.select_related("dataset").order_by("number")
    unfinished = Count("runs", filter=Q(runs__state__in=UNFINISHED))
    splits = splits.annotate(run_count=Count("runs"), unfinished=unfinished)
    tracks = campaign.tracks.select_related("hardware").annotate(run_count=Count("runs")).order_by("pk")
    to_publish = [split for split in splits if split.started_at and not (split.published or split.unfinished)]
    context = {
        "campaign": campaign,
        "now": timezone.now(),
        "splits": splits,
        "to_publish": to_publish,
        # Polling stops while a Publish button is shown, since a refresh would close its dialog.
        "should_poll": not to_publish
        and any(split.unfinished or not (split.published and split.dataset.ready) for split in splits),
        "blockers": find_blockers(Campaign.objects.filter(pk=campaign.pk)),
        "unranked": _find_unranked(request, to_publish),
        "missed_rounds": find_missed_rounds(campaign),
        "too_short": planning.get_short_split_warning(splits, tracks),
        "tracks": tracks,
        "locked_track_ids": planning.get_locked_track_ids(campaign),
        "entries": _query_entries().filter(campaign=campaign),
        "moderation_actions": campaign.moderation_actions.select_related("admin"),
    }
    return render(request, "campaigns/manage.html", context)


@require_admin
@require_POST
def review_entry(request: UserRequest, pk: int) -> HttpResponse:
    entry, admit = get_object_or_404(Entry, pk=pk), "admit" in request.POST
    with flash_result(request, f"{entry.team} is {'admitted' if admit else 'declined'}."):
        admission.review_entry(entry, admit=admit)
    if "dashboard" in request.GET:
        return redirect("campaigns:dashboard")
    return redirect("campaigns:manage", entry.campaign.slug)


@require_admin
def moderate_entry(request: UserRequest, pk: int, kind: ModerationAction.Kind) -> HttpResponse:
    entry = get_object_or_404(Entry, pk=pk)
    form = (GrantForm if kind == ModerationAction.Kind.GRANT else ReasonForm)(**get_form_kwargs(request))
    if form.is_valid():
        with capture_errors(form):
            moderation.moderate_entry(entry, kind, request.user, **form.cleaned_data)
            return redirect("campaigns:manage", entry.campaign.slug)
    verb, intro = ENTRY_ACTIONS[kind]
    context = {"form": form, "title": f"{verb} {entry}", "intro": intro, "button": "Confirm"}
    return render(request, "form.html", context)


@require_admin
def void_run(request: UserRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    form = ReasonForm(**get_form_kwargs(request))
    if form.is_valid():
        moderation.void_run(run, request.user, form.cleaned_data["reason"])
        return redirect(run)
    intro = "It keeps its page, where its team sees the reason, and counts on no board."
    context = {"form": form, "title": f"Void run {pk}", "intro": intro, "button": "Void"}
    return render(request, "form.html", context)


@require_admin
@require_POST
def publish_round(request: UserRequest, pk: int) -> HttpResponse:
    split = get_object_or_404(DatasetSplit, pk=pk)
    with flash_result(request, f"{split} is published."):
        rounds.publish_round(split)
    return redirect("campaigns:manage", split.campaign.slug)


@require_admin
@require_POST
def run_missed(request: UserRequest, pk: int, submission_id: int) -> HttpResponse:
    split = get_object_or_404(DatasetSplit, pk=pk)
    with flash_result(request, f"The runs of {split.label.lower()} are queued."):
        run_missed_round(split, submission_id, request.user)
    return redirect("campaigns:manage", split.campaign.slug)


def _find_unranked(request: UserRequest, splits: Iterable[DatasetSplit]) -> list[tuple[Board, Row]]:
    """Return the rows that would show a 0 if these rounds were published now."""
    by_id = query_campaigns().in_bulk({split.campaign_id for split in splits})
    boards = [
        Board(by_id[split.campaign_id], track, split, request.user)
        for split in splits
        for track in by_id[split.campaign_id].tracks.all()
    ]
    return [(board, row) for board in fill_boards(boards) for row in board.rows if not row.ranked]


def _query_entries() -> QuerySet[Entry]:
    return Entry.objects.select_related("team", "campaign").prefetch_related("team__members")
