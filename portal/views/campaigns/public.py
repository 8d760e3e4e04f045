from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from portal.campaigns.models import Campaign, Entry
from portal.permissions import can_download_practice


def list_campaigns(request: HttpRequest) -> HttpResponse:
    teams = Count("entries", filter=Q(entries__state=Entry.State.ADMITTED))
    campaigns = Campaign.objects.select_related("dataset").prefetch_related("tracks").annotate(teams=teams)
    return render(request, "campaigns/list.html", {"campaigns": campaigns.order_by("-pk")})


def show_campaign(request: HttpRequest, slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.select_related("dataset"), slug=slug)
    context = {
        "campaign": campaign,
        "tracks": campaign.tracks.select_related("hardware"),
        "splits": campaign.splits.select_related("dataset"),
        "can_download": can_download_practice(request.user, campaign),
    }
    return render(request, "campaigns/detail.html", context)
