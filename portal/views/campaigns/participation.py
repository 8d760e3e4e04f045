from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.agents.models import Agent
from portal.campaigns.models import Campaign, Entry, Submission
from portal.permissions import can_download_practice, find_entry
from portal.services import admission, quota, submissions
from portal.views.campaigns.forms import EnterForm, SubmitForm
from portal.views.helpers import UserRequest, capture_errors, flash_result, get_form_kwargs


@login_required
def submit_agent(request: UserRequest, slug: str) -> HttpResponse:
    """Show a team's entry form or, once it has entered, its quota and submissions."""
    campaign = get_object_or_404(Campaign, slug=slug)
    entry = find_entry(request.user, campaign)
    agent, refusal = _get_requested_agent(request, entry)
    if not entry and not campaign.enters_automatically:
        return _enter_campaign(request, campaign, agent, refusal)
    if "terms_digest" in request.POST:
        # The entry form is obsolete: a teammate has entered, or the campaign no longer needs entering.
        return redirect(request.get_full_path())
    teams = [entry.team] if entry else list(request.user.teams.all())
    agents = Agent.objects.filter(team__in=teams, retired=False)
    form = SubmitForm(
        agents,
        require_choice=bool(refusal),
        show_teams=len(teams) > 1,
        initial={"agent": None if refusal else agent},
        **get_form_kwargs(request),
    )
    if form.is_valid():
        with capture_errors(form):
            submission = submissions.submit_agent(campaign, form.cleaned_data["agent"], request.user)
            return redirect(submission.runs.all()[0])
    context = {"campaign": campaign, "form": form, "teams": teams, "agents": agents, "entry": entry}
    standing = _get_entry_context(request, entry) if entry else {"quota_left": campaign.daily_quota}
    return render(request, "campaigns/submit.html", context | standing | {"refusal": refusal})


def _get_requested_agent(request: UserRequest, entry: Entry | None) -> tuple[Agent | None, str]:
    """Return the agent that the POST, or else the query string, names, and why it cannot be submitted."""
    agent_id = request.POST.get("agent", request.GET.get("agent"))
    if not agent_id:
        return None, ""
    try:
        agent = Agent.objects.select_related("team").filter(pk=int(agent_id)).first()
    except ValueError:
        agent = None
    return agent, admission.get_agent_refusal(agent, request.user, entry)


def _enter_campaign(
    request: UserRequest, campaign: Campaign, agent: Agent | None, refusal: str
) -> HttpResponse:
    teams = request.user.teams.exclude(entries__campaign=campaign)
    agent_team = teams.filter(agents=agent).first() if agent else None
    form = EnterForm(
        campaign,
        teams,
        require_choice=bool(agent or refusal) and not agent_team,
        initial={"team": agent_team},
        **get_form_kwargs(request),
    )
    if terms_changed := form.has_stale_terms():
        form = EnterForm(campaign, teams, require_choice=True, initial={"team": request.POST.get("team")})
    if form.is_valid():
        with capture_errors(form):
            # The terms are not read again, so the stored text is the one whose digest was compared.
            admission.enter_campaign(campaign, form.cleaned_data["team"], request.user)
            return redirect(request.get_full_path())
    declined = campaign.entries.filter(team__members=request.user).select_related("team")
    context = {"campaign": campaign, "form": form, "teams": teams, "declined": declined}
    notices = {"refusal": refusal, "terms_changed": terms_changed}
    return render(request, "campaigns/enter.html", context | notices)


def _get_entry_context(request: UserRequest, entry: Entry) -> dict[str, Any]:
    listed = entry.submissions.select_related("agent", "user")
    return {
        "quota_left": quota.count_remaining(entry),
        "page": Paginator(listed, 25).get_page(request.GET.get("page")),
        "round_submission": entry.campaign.has_rounds and submissions.select_round_submission(entry),
        "moderation_actions": entry.moderation_actions.select_related("admin"),
    }


@login_required
@require_POST
def choose_submission(request: UserRequest, pk: int) -> HttpResponse:
    submission = _get_own_submission(request, pk)
    assert submission.entry
    with flash_result(request):
        submissions.choose_submission(submission.entry, None if "undo" in request.POST else submission)
    return redirect("campaigns:submit", submission.campaign.slug)


@login_required
@require_POST
def withdraw_submission(request: UserRequest, pk: int) -> HttpResponse:
    submission = _get_own_submission(request, pk)
    with flash_result(request, f"{submission} is withdrawn."):
        submissions.withdraw_submission(submission)
    return redirect("campaigns:submit", submission.campaign.slug)


@login_required
def download_practice(request: UserRequest, slug: str) -> FileResponse:
    campaign = get_object_or_404(Campaign, slug=slug)
    if not can_download_practice(request.user, campaign):
        raise Http404
    if not request.user.is_staff:
        campaign.splits.filter(number=0).update(downloaded=True)
    file = campaign.practice.dataset.file.open()
    return FileResponse(file, as_attachment=True, filename=campaign.practice_file)


def _get_own_submission(request: UserRequest, pk: int) -> Submission:
    return get_object_or_404(Submission, pk=pk, team__members=request.user)
