"""Submitting and withdrawing agents, and selecting a team's submission for a round."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from portal.agents.models import Agent
from portal.campaigns.models import Campaign, Entry, Submission
from portal.errors import ForbiddenError
from portal.formatting import format_time
from portal.leaderboards.rows import find_best_submission
from portal.permissions import can_act_for
from portal.runs.models import UNFINISHED, Run
from portal.services import admission, queue, quota


@transaction.atomic
def submit_agent(campaign: Campaign, agent: Agent, user: User) -> Submission:
    """Copy the agent's definition to a submission, and queue a practice run on every track."""
    if not agent.team or agent.retired or not can_act_for(user, agent.team):
        raise ForbiddenError("Only an agent of your own team can be submitted.")
    _require_open(campaign)
    if campaign.enters_automatically:
        admission.enter_campaign(campaign, agent.team, user)
    # The lock on the entry serializes a team's concurrent submissions for the quota check.
    entry = campaign.entries.select_for_update().filter(team=agent.team).first()
    entry = admission.require_admitted(entry, campaign)
    _require_own_server(agent, campaign)
    granted = quota.select_source(entry) == Run.QuotaSource.GRANT
    submission = campaign.submissions.create(
        agent=agent, team=agent.team, entry=entry, user=user, granted=granted, **agent.get_definition()
    )
    practice = campaign.practice
    for track in campaign.tracks.all():
        queue.enqueue_runs(submission, track, practice)
    return submission


@transaction.atomic
def withdraw_submission(submission: Submission) -> None:
    """Remove the submission from the practice boards and future rounds. Its quota is not refunded."""
    if submission.team and submission.campaign.phase == "closed":
        raise ForbiddenError(f"{submission.campaign} has closed, so its submissions cannot be withdrawn.")
    submission.withdrawn = True
    submission.save(update_fields=["withdrawn"])
    Entry.objects.filter(chosen=submission).update(chosen=None)
    for run in submission.runs.filter(split__number=0, state__in=UNFINISHED):
        queue.cancel_run(run)


def choose_submission(entry: Entry, submission: Submission | None) -> None:
    """Set the team's submission for future rounds. With `None`, its best in practice is used."""
    if submission and submission.withdrawn:
        raise ForbiddenError(f"{submission} is withdrawn, so it cannot be chosen: submit its agent again.")
    if entry.campaign.phase == "closed":
        raise ForbiddenError(f"{entry.campaign} has closed.")
    entry.chosen = submission
    entry.save(update_fields=["chosen"])


def select_round_submission(entry: Entry, frozen_before: datetime | None = None) -> Submission | None:
    """Return the team's chosen submission, else its best in practice, else its latest."""
    submissions = entry.submissions.filter(withdrawn=False).select_related("agent", "team")
    if frozen_before:
        submissions = submissions.filter(created_at__lte=frozen_before)
    ids = list(submissions.values_list("pk", flat=True))
    if not ids:
        return None
    chosen_id = entry.chosen_id if entry.chosen_id in ids else find_best_submission(entry, ids)
    return submissions.get(pk=chosen_id or max(ids))


def _require_open(campaign: Campaign) -> None:
    if campaign.phase == "upcoming":
        raise ForbiddenError(f"{campaign} opens on {format_time(campaign.opens_at, campaign.zone)}.")
    if campaign.phase == "closed":
        raise ForbiddenError(f"{campaign} closed on {format_time(campaign.closes_at, campaign.zone)}.")
    if not campaign.practice.dataset.ready or not campaign.tracks.exists():
        raise ForbiddenError(f"{campaign} is still being prepared: try again in a moment.")


def _require_own_server(agent: Agent, campaign: Campaign) -> None:
    if not agent.can_be_submitted:
        raise ForbiddenError(
            f"The URL of {agent} is not verified: have the agent return the token "
            f"{agent.verification_token} in a connection check, or ask an admin to approve it."
        )
    # A server that two teams share would receive each round's data twice.
    others = Run.objects.filter(submission__campaign=campaign).exclude(submission__team=agent.team)
    if agent.traits.keeps_state and others.filter(server=agent.get_server()).exists():
        raise ForbiddenError(f"{agent.get_server()} competes for another team: use your own host or port.")
