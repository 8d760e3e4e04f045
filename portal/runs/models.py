from functools import cached_property
from typing import Self

import msgspec
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from portal.agents.kinds import list_kinds
from portal.campaigns.models import DatasetSplit, Submission, Track
from portal.leases import get_liveness_cutoff
from runner.result import Result

UNFINISHED = ("queued", "running")
DRAW_TYPE = "<f8"


class WorkerQuerySet(models.QuerySet["Worker"]):
    def filter_alive(self) -> Self:
        return self.filter(seen_at__gte=get_liveness_cutoff())

    def filter_ticking(self) -> Self:
        return self.filter(ticked_at__gte=get_liveness_cutoff())


class Worker(models.Model):
    """A process that executes runs, one at a time. It deletes its row when it stops."""

    name = models.CharField(max_length=300, unique=True)
    hardware = models.JSONField(default=list, help_text="The names of the profiles that it offers.")
    version = models.CharField(max_length=40, blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(db_default=Now())
    ticked_at = models.DateTimeField(null=True, blank=True, help_text="When it last ran the scheduler.")

    objects = WorkerQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Run(models.Model):
    """One repeat of a submission on a track and split. Only `queue` and `attempts` change its state."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class QuotaSource(models.TextChoices):
        DAILY = "daily"
        GRANT = "grant"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="runs")
    track = models.ForeignKey(Track, models.CASCADE, related_name="runs", db_index=False)
    split = models.ForeignKey(DatasetSplit, models.CASCADE, related_name="runs")
    repeat = models.PositiveSmallIntegerField(default=1)
    replaces = models.OneToOneField("self", models.CASCADE, null=True, blank=True, related_name="rerun")
    quota_source = models.CharField(
        max_length=5, choices=QuotaSource, blank=True, help_text="Set for a rerun that cost its team quota."
    )

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    stage = models.CharField(max_length=200, blank=True)
    progress = models.FloatField(default=0)
    reason = models.TextField(blank=True, help_text="Why it failed, does not rank, or was queued again.")
    log = models.TextField(blank=True, help_text="The output of an infrastructure failure.")
    infrastructure_failed = models.BooleanField(
        default=False, help_text="The agent did not cause the failure."
    )
    void_reason = models.CharField(max_length=500, blank=True)
    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True, db_index=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    worker = models.CharField(max_length=300, blank=True)
    token = models.UUIDField(null=True, blank=True, help_text="Identifies the current lease.")
    lease_until = models.DateTimeField(null=True, blank=True)
    failed_attempt_count = models.PositiveSmallIntegerField(
        default=0, help_text="Attempts lost to infrastructure."
    )
    cancelling = models.BooleanField(default=False)
    server = models.CharField(max_length=300, blank=True, help_text="The host and port of an agent's URL.")
    sent = models.BooleanField(default=False, help_text="The agent may have received messages.")
    is_resend = models.BooleanField(default=False, help_text="It sends a URL a round's data a second time.")
    unreachable_since = models.DateTimeField(
        null=True, blank=True, help_text="When the connection check before a round first failed."
    )
    not_before = models.DateTimeField(null=True, blank=True, help_text="No worker claims it until then.")

    ranked = models.BooleanField(default=False)
    score = models.FloatField(null=True, blank=True, help_text="What the track ranks by, if the run ranks.")
    scoring_rule = models.PositiveSmallIntegerField(null=True, blank=True)
    metrics = models.JSONField(default=dict, help_text="By key, so that a board need not read `result`.")
    effective_users = models.PositiveIntegerField(null=True, blank=True)
    capacity_at_least = models.BooleanField(default=False)
    draws = models.BinaryField(null=True, help_text="The score in each bootstrap draw, as `DRAW_TYPE`.")
    result = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            # This covers a leaderboard's query for each agent's latest run.
            models.Index(
                fields=["track", "split", "submission", "scoring_rule", "score", "void_reason", "state"],
                name="run_board",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "track", "split", "repeat"], condition=Q(replaces=None), name="run_once"
            ),
            models.UniqueConstraint(
                fields=["server"], condition=Q(state="running") & ~Q(server=""), name="one_run_per_server"
            ),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("runs:detail", args=[self.pk])

    @property
    def active(self) -> bool:
        return self.state in UNFINISHED

    @cached_property
    def parsed_result(self) -> Result | None:
        return msgspec.convert(self.result, Result) if self.result else None


def match_kinds(**traits: bool) -> Q:
    """Match the runs of agents whose kind has these `traits`."""
    return Q(submission__kind__in=list_kinds(**traits))
