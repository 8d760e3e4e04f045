from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.campaigns.models import Campaign, HardwareProfile, Track
from portal.datasets.models import Dataset
from portal.formatting import get_summary
from portal.runs.models import Run, Worker, match_kinds
from portal.services import planning, queue
from portal.views.campaigns.campaign_form import CampaignForm
from portal.views.campaigns.forms import HardwareForm, TrackForm, TrackHardwareForm
from portal.views.helpers import UserRequest, capture_errors, flash_result, get_form_kwargs, require_admin
from portal.views.parameters import ParameterForm
from runner.scenarios import create_scenario, load_scenarios


@require_admin
def edit_campaign(request: UserRequest, slug: str | None = None) -> HttpResponse:
    campaign = get_object_or_404(Campaign, slug=slug) if slug else None
    if not Dataset.filter_usable().exists():
        messages.info(request, "A campaign needs a dataset: upload a log first.")
        return redirect("datasets:list")
    initial = {} if campaign else {"dataset": request.GET.get("dataset")}
    form = CampaignForm(**get_form_kwargs(request), instance=campaign, initial=initial)
    valid = form.is_valid()
    if "preview" in request.POST:
        return render(request, "campaigns/preview.html", {"form": form})
    if valid:
        with capture_errors(form):
            return redirect("campaigns:manage", form.save_campaign().slug)
    return render(request, "campaigns/edit.html", {"form": form, "campaign": campaign})


@require_admin
@require_POST
def close_campaign(request: UserRequest, slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, slug=slug)
    with flash_result(request, f"{campaign} is closed."):
        planning.close_campaign(campaign)
    return redirect("campaigns:manage", slug)


@require_admin
@require_POST
def delete_campaign(request: UserRequest, slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, slug=slug)
    with flash_result(request, f"{campaign} is deleted."):
        planning.delete_campaign(campaign)
    return redirect("campaigns:dashboard")


@require_admin
def edit_track(request: UserRequest, slug: str, pk: int | None = None) -> HttpResponse:
    """Add or edit a track. A locked track is copied instead."""
    campaign = get_object_or_404(Campaign, slug=slug)
    track = get_object_or_404(campaign.tracks, pk=pk) if pk else Track(campaign=campaign, scenario="quality")
    if copying := bool(pk) and (pk in planning.get_locked_track_ids(campaign) or "copy" in request.GET):
        track.pk, track.slug, track.name = None, "", f"{track.name} (copy)"
    name = request.GET.get("scenario", track.scenario)
    if not (scenario := load_scenarios().get(name)):
        raise Http404
    form = TrackForm(**get_form_kwargs(request), instance=track, initial={"name": track.name or name})
    values = ParameterForm(scenario, track.settings, **get_form_kwargs(request))
    if form.is_valid() and values.is_valid():
        with capture_errors(form):
            track.scenario, track.settings = name, create_scenario(name, values.get_values()).get_settings()
            planning.save_track(track)
            return redirect("campaigns:manage", slug)
    context = {"campaign": campaign, "form": form, "values": values, "copying": copying, "scenario": name}
    context |= {"names": load_scenarios(), "about": get_summary(scenario)}
    return render(request, "campaigns/track.html", context)


@require_admin
def set_track_hardware(request: UserRequest, slug: str, pk: int) -> HttpResponse:
    track = get_object_or_404(Track, campaign__slug=slug, pk=pk)
    form = TrackHardwareForm(**get_form_kwargs(request), initial={"hardware": track.hardware})
    if form.is_valid():
        with capture_errors(form):
            planning.set_hardware(track, form.cleaned_data["hardware"])
            return redirect("campaigns:manage", slug)
    intro = "The track's queued runs will use the new hardware, and its baselines will run again."
    return render(request, "form.html", {"form": form, "title": f"Hardware of {track}", "intro": intro})


@require_admin
@require_POST
def cancel_queued_runs(request: UserRequest, slug: str, pk: int) -> HttpResponse:
    """Cancel the runs that wait for the track's hardware."""
    track = get_object_or_404(Track, campaign__slug=slug, pk=pk)
    with flash_result(request, f"The queued runs of hosted agents on {track} are cancelled."):
        for run in track.runs.filter(match_kinds(is_hosted=True), state=Run.State.QUEUED):
            queue.cancel_run(run)
    return redirect("campaigns:manage", slug)


@require_admin
@require_POST
def delete_track(request: UserRequest, slug: str, pk: int) -> HttpResponse:
    track = get_object_or_404(Track, campaign__slug=slug, pk=pk)
    with flash_result(request, f"{track} is deleted."):
        planning.delete_track(track)
    return redirect("campaigns:manage", slug)


@require_admin
def edit_hardware(request: UserRequest, pk: int | None = None) -> HttpResponse:
    HardwareProfile.create_defaults()
    profile = get_object_or_404(HardwareProfile, pk=pk) if pk else None
    started = Run.objects.filter(match_kinds(is_hosted=True), started_at__isnull=False)
    if profile and started.filter(track__hardware=profile).exists():
        messages.error(request, f"Runs have been made on {profile}, so it is locked: add a new profile.")
        return redirect("campaigns:hardware")
    form = HardwareForm(**get_form_kwargs(request), instance=profile)
    if form.is_valid():
        form.save()
        return redirect("campaigns:hardware")
    offered = {name for worker in Worker.objects.filter_alive() for name in worker.hardware}
    context = {"form": form, "profiles": HardwareProfile.objects.all(), "offered": offered}
    return render(request, "campaigns/hardware.html", context)
