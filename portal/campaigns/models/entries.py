"""Participation in a campaign: entries, participants, submissions and moderation actions."""

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone

from portal.agents.models import Agent, Definition
from portal.campaigns.models.campaigns import Campaign, DatasetSplit
from portal.teams.models import Team


class Entry(models.Model):
    """A team's registration in a campaign."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ADMITTED = "admitted"
        DECLINED = "declined"
        DISQUALIFIED = "disqualified"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="entries")
    team = models.ForeignKey(Team, models.CASCADE, related_name="entries")
    state = models.CharField(max_length=12, choices=State, default=State.WAITING)
    accepted_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    accepted_terms = models.TextField(blank=True)
    chosen = models.ForeignKey("Submission", models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["campaign", "team"], name="one_entry")]

    def __str__(self) -> str:
        return f"{self.team} in {self.campaign}"

    @property
    def admitted(self) -> bool:
        return self.state == self.State.ADMITTED


class Participant(models.Model):
    """A user's entry in a campaign. It outlives the membership, so changing teams gains no quota."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="participants")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="participants")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "user"], name="one_team_each")]

    def __str__(self) -> str:
        return self.user.username


class Submission(Definition):
    """An immutable copy of an agent's definition. A baseline's submission has no team and no entry."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="submissions")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="submissions")
    entry = models.ForeignKey(Entry, models.CASCADE, null=True, blank=True, related_name="submissions")
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    granted = models.BooleanField(default=False, help_text="Paid from an admin's grant, not the day's quota.")
    withdrawn = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.agent} #{self.pk}"

    def get_absolute_url(self) -> str:
        return f"{reverse('runs:list')}?submission={self.pk}"

    def is_sent_once(self, split: DatasetSplit) -> bool:
        """Whether the agent may receive `split` only once, because it could store the data."""
        return split.is_round and self.traits.keeps_state


class ModerationAction(models.Model):
    """An audit record of an admin's decision and its reason."""

    class Kind(models.TextChoices):
        VOID = "void", "Run voided"
        DISQUALIFY = "disqualify", "Disqualified"
        REINSTATE = "reinstate", "Reinstated"
        GRANT = "grant", "Quota granted"
        RERUN = "rerun", "Round run again"
        LATE_RUN = "late_run", "Missed round run"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="moderation_actions")
    entry = models.ForeignKey(Entry, models.CASCADE, null=True, related_name="moderation_actions")
    kind = models.CharField(max_length=12, choices=Kind)
    subject = models.CharField(max_length=300)
    submissions = models.PositiveSmallIntegerField(default=0, help_text="How many were granted.")
    reason = models.CharField(max_length=500)
    admin = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.subject}"
