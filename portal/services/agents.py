"""Registering, updating, checking and removing agents."""

from typing import Any

from allauth.core import context, ratelimit
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from portal.agents.kinds import BuiltInKind, UrlKind, parse_definition
from portal.agents.models import Agent
from portal.errors import ForbiddenError, LimitExceededError
from portal.runs.models import Run
from portal.services.submissions import withdraw_submission
from portal.teams.models import Team
from recommenders import config as configs
from recommenders.errors import InputError
from runner.check import check as check_url

MAX_AGENTS = 200
MAX_CHARACTERS = 8000


def register_agent(team: Team | None, user: User, name: str, **inputs: Any) -> Agent:
    """Create an agent from the arguments of `update_agent`. With `team=None`, it is a baseline."""
    if Agent.objects.filter(team=team, retired=False).count() >= MAX_AGENTS:
        raise ForbiddenError(f"A team has at most {MAX_AGENTS} agents: remove or edit one.")
    return update_agent(Agent(team=team), user, name, **inputs)


def update_agent(agent: Agent, user: User, name: str, **inputs: Any) -> Agent:
    """Save the agent. A changed URL is checked and needs verification again. Submissions do not change."""
    previous_definition = agent.get_definition()
    for field_name, value in Agent(**parse_definition(inputs)).get_definition().items():
        setattr(agent, field_name, value)
    agent.name = name.strip()
    _validate_agent(agent)
    if agent.get_definition() != previous_definition:
        agent.verified_at = agent.checked_at = agent.round_trip_ms = None
        agent.findings = []
        if agent.traits.needs_verification:
            _run_connection_check(agent, user)
    try:
        with transaction.atomic():
            agent.save()
    except IntegrityError:
        raise InputError(f"There is an agent named {agent.name} already: choose another name.") from None
    return agent


def check_agent(agent: Agent, user: User) -> None:
    if not agent.traits.needs_verification:
        raise InputError("Only an agent behind a URL has a connection to check.")
    _run_connection_check(agent, user)
    # The filter discards the result if the definition was changed during the check.
    Agent.objects.filter(pk=agent.pk, **agent.get_definition()).update(
        **{name: getattr(agent, name) for name in ("checked_at", "findings", "round_trip_ms", "verified_at")}
    )


def approve_agent(agent: Agent, token: str) -> None:
    """Mark the URL as verified, if `token` shows that it is still the one that the admin saw."""
    if token != agent.verification_token:
        raise ForbiddenError(f"The address of {agent} has changed: look at it again before you approve it.")
    Agent.objects.filter(pk=agent.pk, **agent.get_definition()).update(verified_at=timezone.now())


@transaction.atomic
def remove_agent(agent: Agent) -> None:
    """Delete the agent or, if it has submissions, retire it and withdraw them from unclosed campaigns."""
    if not agent.submissions.exists():
        agent.delete()
        return
    agent.retired = True
    agent.save(update_fields=["retired"])
    now = timezone.now()
    # A closed campaign keeps the link, or its next save would withdraw the baseline from its boards.
    agent.baseline_in.remove(*agent.baseline_in.exclude(closes_at__lte=now))
    for submission in agent.submissions.exclude(campaign__closes_at__lte=now):
        withdraw_submission(submission)


def get_built_in_baselines() -> dict[str, Agent]:
    """Return a baseline with the default config for each built-in, by name. Missing ones are created."""
    return {
        name: Agent.objects.get_or_create(
            team=None,
            name=name,
            retired=False,
            defaults={"kind": BuiltInKind.name, "config": configs.load(name)},
        )[0]
        for name in configs.NAMES
    }


def _validate_agent(agent: Agent) -> None:
    try:
        agent.clean_fields()
    except ValidationError as error:
        field, (problem, *_) = next(iter(error.message_dict.items()))
        raise InputError(f"The agent's {field} is not valid: {problem}") from None
    strings = [agent.name, agent.url, *agent.urls_by_type.values(), *agent.headers, *agent.headers.values()]
    text = "".join(strings)
    if not text.isprintable():
        raise InputError("The agent's name, a URL or a header has an unprintable character: remove it.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The URLs and headers have {len(text):,} characters, over {MAX_CHARACTERS:,}.")


def _run_connection_check(agent: Agent, user: User) -> None:
    # A connection check has a new run id, which would make the agent reset its state.
    if Run.objects.filter(state=Run.State.RUNNING, server=agent.get_server()).exists():
        raise ForbiddenError(f"{agent.get_server()} is in a run, which a check would reset: retry later.")
    if context.request and not ratelimit.consume(context.request, action="agent_check", user=user):
        raise LimitExceededError("There have been too many connection checks: try again in a minute.")
    check_report = check_url(UrlKind().make_spec(agent.get_definition()))
    agent.checked_at = timezone.now()
    agent.findings = [finding._asdict() for finding in check_report.findings]
    agent.round_trip_ms = check_report.round_trip_ms
    if user.is_staff or check_report.contains_token(agent.verification_token):
        agent.verified_at = agent.verified_at or agent.checked_at
