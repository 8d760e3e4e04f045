"""Who may view and do what. Pages, exports and the API all use these rules."""

from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from msgspec import structs

from portal.campaigns.models import Campaign, DatasetSplit, Entry
from portal.eligibility import get_unranked_reason, is_eligible
from portal.runs.models import Run
from portal.teams.models import Membership, Team, Token
from runner.result import Result

AnyUser = User | AnonymousUser


def can_act_for(user: AnyUser, team: Team | None) -> bool:
    """Members act for their team. Baselines have no team, and admins act for them."""
    if not user.is_authenticated:
        return False
    return team.memberships.filter(user=user).exists() if team else user.is_staff


def get_membership_or_404(user: User, slug: str, *, owner: bool = False) -> Membership:
    memberships = user.memberships.select_related("team")
    return get_object_or_404(memberships.filter(is_owner=True) if owner else memberships, team__slug=slug)


def get_removable_members(actor: Membership) -> QuerySet[Membership]:
    return actor.team.memberships.all() if actor.is_owner else actor.team.memberships.filter(pk=actor.pk)


def get_revocable_tokens(actor: Membership) -> QuerySet[Token]:
    return Token.objects.filter(membership__in=get_removable_members(actor))


def get_visible_entries(team: Team, is_own: bool) -> QuerySet[Entry]:
    return team.entries.all() if is_own else team.entries.filter(state=Entry.State.ADMITTED)


def can_view_definition(team: Team | None, is_own: bool) -> bool:
    """An agent's URL and config are private to its `team`, and a baseline's are public."""
    return is_own or not team


def find_entry(user: User, campaign: Campaign) -> Entry | None:
    """Return the entry of the user's team in `campaign`, unless it was declined."""
    return campaign.entries.filter(team__members=user).exclude(state=Entry.State.DECLINED).first()


def can_download_practice(user: AnyUser, campaign: Campaign) -> bool:
    if not user.is_authenticated or not campaign.practice.dataset.ready:
        return False
    entry = find_entry(user, campaign)
    offered = campaign.practice_download and campaign.phase != "upcoming"
    return user.is_staff or (offered and (entry.admitted if entry else campaign.enters_automatically))


def can_view_scores(user: AnyUser, split: DatasetSplit) -> bool:
    """Admins can review a round's scores before they are published."""
    return split.published or user.is_staff


def get_visible_score(run: Run, user: AnyUser) -> float | None:
    """Return the run's score if it counts on a leaderboard and `user` may view it."""
    return run.score if is_eligible(run) and can_view_scores(user, run.split) else None


class RunAccess(NamedTuple):
    can_view_scores: bool
    can_view_config: bool
    can_view_logs: bool
    """Error excerpts and agent output can quote the dataset, so nobody may view those of a round."""
    can_view_void_reason: bool
    can_control: bool
    """Cancel, rerun, and view an infrastructure log. A team could use these to avoid a round's bad score."""


def get_run_access(user: AnyUser, run: Run) -> RunAccess:
    is_own = can_act_for(user, run.submission.team)
    is_own_practice = is_own and not run.split.is_round
    return RunAccess(
        can_view_scores=can_view_scores(user, run.split),
        can_view_config=can_view_definition(run.submission.team, is_own),
        can_view_logs=is_own_practice,
        can_view_void_reason=is_own or user.is_staff,
        can_control=is_own_practice or user.is_staff,
    )


def get_controlled_run(user: AnyUser, runs: QuerySet[Run], pk: int) -> Run:
    """Return the run `pk` if `user` may cancel or rerun it, else raise `Http404`."""
    run = get_object_or_404(runs, pk=pk)
    if not get_run_access(user, run).can_control:
        raise Http404
    return run


def get_visible_result(run: Run, access: RunAccess) -> Result | None:
    if not access.can_view_scores or not (result := run.parsed_result):
        return None
    config = result.config if access.can_view_config else None
    result = structs.replace(result, agent=run.submission.agent.name, config=config)
    if access.can_view_logs:
        return result
    reasons = ("ended_reason", "invalid_reason", "unranked_reason")
    redacted = {name: getattr(result, name) and get_unranked_reason(run) for name in reasons}
    # A step's `why_not` can contain the host name of the team's server.
    if not run.submission.hosted or run.split.is_round:
        redacted["steps"] = [structs.replace(step, why_not=None) for step in result.steps]
    return structs.replace(result, faults=[], output="", **redacted)


def get_visible_reason(run: Run, access: RunAccess) -> str:
    """Return why the run does not rank, as far as `access` allows."""
    if run.void_reason and access.can_view_void_reason:
        return f"An admin voided this run: {run.void_reason}"
    is_hidden = run.state == Run.State.FINISHED and not access.can_view_scores
    return "" if is_hidden else get_unranked_reason(run, private=access.can_view_logs)
