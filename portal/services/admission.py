"""Entering teams into campaigns, and admitting them."""

from django.contrib.auth.models import User
from django.db import transaction

from portal.agents.models import Agent
from portal.campaigns.models import Campaign, Entry
from portal.errors import ForbiddenError
from portal.permissions import can_act_for
from portal.teams.models import Invitation, Team


@transaction.atomic
def enter_campaign(campaign: Campaign, team: Team, user: User) -> Entry:
    """`user` accepts the campaign's terms for the team."""
    if campaign.phase == "closed":
        raise ForbiddenError(f"{campaign} has closed.")
    state = Entry.State.ADMITTED if campaign.open_to_all else Entry.State.WAITING
    defaults = {"state": state, "accepted_by": user, "accepted_terms": campaign.terms}
    entry, new = campaign.entries.get_or_create(team=team, defaults=defaults)
    if new:
        _register_members(entry)
    return entry


@transaction.atomic
def review_entry(entry: Entry, *, admit: bool) -> None:
    """Admit or decline the entry. Members of a declined team may then enter with another team."""
    if entry.state not in (Entry.State.WAITING, Entry.State.DECLINED):
        raise ForbiddenError(f"{entry.team} has been admitted already.")
    if admit:
        _register_members(entry)
    else:
        entry.participants.all().delete()
    entry.state = Entry.State.ADMITTED if admit else Entry.State.DECLINED
    entry.save(update_fields=["state"])


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Add `user` to the team, and to each of its entries."""
    team = Team.objects.select_for_update().get(pk=invitation.sender.team_id)
    if team.memberships.filter(user=user).exists():
        return
    if not Invitation.filter_usable().filter(pk=invitation.pk).delete()[0]:
        raise ForbiddenError("This invitation has been used: ask the team for a new link.")
    team.memberships.create(user=user)
    for entry in team.entries.exclude(state=Entry.State.DECLINED):
        _register_participant(entry, user)


def require_admitted(entry: Entry | None, campaign: Campaign) -> Entry:
    if not entry:
        raise ForbiddenError(f"Your team has not entered {campaign}: accept its terms on its page first.")
    if entry.state == Entry.State.WAITING:
        raise ForbiddenError(f"{entry.team} is waiting for an admin to admit it to {campaign}.")
    if not entry.admitted:
        raise ForbiddenError(f"{entry.team} was {entry.state} in {campaign}: ask an admin.")
    return entry


def get_agent_refusal(agent: Agent | None, user: User, entry: Entry | None) -> str:
    """Return why `user`, who competes for `entry`, cannot submit `agent`, or "" if the agent is eligible."""
    if not agent:
        return "That agent does not exist, or has been removed."
    if not agent.team or not can_act_for(user, agent.team):
        return f"{agent} cannot be submitted: it does not belong to a team of yours."
    if agent.retired:
        return f"{agent} cannot be submitted: it has been removed."
    if entry and entry.team != agent.team:
        return (
            f"{agent} cannot be submitted: it belongs to {agent.team}, "
            f"and you compete for {entry.team} in {entry.campaign}."
        )
    if not agent.can_be_submitted:
        return f"{agent} cannot be submitted: its URL is not verified. Verify it on the agent's page."
    return ""


def _register_members(entry: Entry) -> None:
    # Accepting an invitation takes the same lock, so a concurrent new member is not missed.
    for member in Team.objects.select_for_update().get(pk=entry.team_id).members.order_by("pk"):
        _register_participant(entry, member)


def _register_participant(entry: Entry, user: User) -> None:
    participant, _ = entry.campaign.participants.get_or_create(user=user, defaults={"entry": entry})
    if participant.entry_id != entry.pk:
        raise ForbiddenError(
            f"{user} already competes for {participant.entry.team} in {entry.campaign}, "
            "and one person competes for one team in a campaign."
        )
