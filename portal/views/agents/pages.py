from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from portal.agents.models import Agent
from portal.campaigns.models import Campaign
from portal.permissions import can_act_for, can_view_definition
from portal.services import agents
from portal.teams.models import Team
from portal.views.agents.forms import AGENT_FORMS, AgentForm
from portal.views.agents.history import get_run_history
from portal.views.helpers import UserRequest, capture_errors, flash_result, get_form_kwargs, require_admin
from recommenders.errors import InputError


def list_agents(request: HttpRequest) -> HttpResponse:
    agents = Agent.objects.filter(retired=False).select_related("team")
    page = Paginator(agents, 50).get_page(request.GET.get("page"))
    return render(request, "agents/list.html", {"page": page, "agents": page})


def show_agent(request: HttpRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.select_related("team"), pk=pk)
    is_own = can_act_for(request.user, agent.team)
    runs, earlier_groups = get_run_history(agent)
    context = {
        "agent": agent,
        "about": agent.traits.describe(agent.get_definition()),
        "port": urlsplit(agent.url).port or 9000,
        "runs": runs,
        "earlier_groups": earlier_groups,
        "can_edit": is_own and not agent.retired,
        "can_view_definition": can_view_definition(agent.team, is_own),
        "campaigns": Campaign.objects.filter_open() if is_own and agent.team else [],
    }
    return render(request, "agents/detail.html", context)


@login_required
def edit_agent(
    request: UserRequest, form_class: type[AgentForm], slug: str | None = None, pk: int | None = None
) -> HttpResponse:
    agent = _get_editable_agent(request, slug, pk)
    tabs = [tab for tab in AGENT_FORMS if agent.team or tab.allows_baseline]
    if form_class not in tabs:
        raise Http404
    form = form_class(agent, request.GET, **get_form_kwargs(request))
    if form.is_valid():
        with capture_errors(form):
            return redirect(_save_agent(request, agent, form.cleaned_data["name"], form.get_inputs()))
    context = {"form": form, "agent": agent, "tabs": [(tab.slug, tab.tab_label) for tab in tabs]}
    return render(request, form.page_template, context | form.page_context)


@login_required
@require_POST
def check_agent(request: UserRequest, pk: int) -> HttpResponse:
    agent = _get_editable_agent(request, None, pk)
    was_verified = agent.is_verified
    with flash_result(request):
        agents.check_agent(agent, request.user)
        if not agent.is_verified:
            messages.warning(request, "No reply contained the token, so the URL is not verified yet.")
        elif not was_verified:
            messages.success(request, "The URL is verified. The agent need not return the token again.")
    return redirect(agent)


@login_required
@require_POST
def remove_agent(request: UserRequest, pk: int) -> HttpResponse:
    agent = _get_editable_agent(request, None, pk)
    with flash_result(request, f"{agent} is removed."):
        agents.remove_agent(agent)
    return redirect(agent.team or "agents:list")


@require_admin
@require_POST
def approve_agent(request: UserRequest, pk: int) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=pk)
    with flash_result(request, f"{agent} may now be submitted."):
        agents.approve_agent(agent, request.POST.get("address", ""))
    return redirect("campaigns:dashboard")


def _get_editable_agent(request: UserRequest, slug: str | None, pk: int | None) -> Agent:
    """Return the agent `pk`, else an unsaved agent of the team `slug`, else an unsaved baseline."""
    if pk is None:
        agent = Agent(team=get_object_or_404(Team, slug=slug) if slug else None)
    else:
        agent = get_object_or_404(Agent, pk=pk, retired=False)
    if not can_act_for(request.user, agent.team):
        raise Http404
    return agent


def _save_agent(request: UserRequest, agent: Agent, name: str, inputs: dict[str, Any]) -> Agent:
    if not agent.pk:
        return agents.register_agent(agent.team, request.user, name, **inputs)
    previous_checked_at = agent.checked_at
    agents.update_agent(agent, request.user, name, **inputs)
    # `update_agent` checks the connection only if the definition has changed.
    if agent.traits.needs_verification and agent.checked_at == previous_checked_at:
        try:
            agents.check_agent(agent, request.user)
        except InputError as error:
            warning = "Saved, but not checked: the result below is from an earlier check."
            messages.warning(request, f"{warning} {error}")
    return agent
