"""Campaign configuration: hardware profiles, campaigns, tracks and dataset splits."""

import secrets
import shlex
from datetime import datetime, time, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

import msgspec
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from portal.agents.models import Agent
from portal.datasets.models import Dataset
from portal.formatting import get_summary
from portal.slugs import make_unique_slug
from recommenders.parameters import get_parameters
from runner.hosts import PROFILES, Hardware
from runner.metrics import Metric
from runner.scenarios import Scenario, create_scenario


class HardwareProfile(models.Model):
    name = models.CharField(max_length=60, unique=True)
    limits = models.JSONField(default=dict)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_limits(self) -> Hardware:
        return msgspec.convert(self.limits, Hardware)

    @property
    def inline(self) -> str:
        """The limits in the syntax of `--hardware`."""
        limits = self.get_limits()
        values = {
            "cores": limits.cores,
            "cpu_share": limits.cpu_share < 1 and limits.cpu_share,
            "memory": limits.memory_mb and f"{limits.memory_mb}MB",
            "backend": limits.backend,
            "packages": " ".join(limits.packages),
        }
        return ",".join(f"{key}={value}" for key, value in values.items() if value)

    @classmethod
    def create_defaults(cls) -> None:
        """Create the command line's named profiles if the table is empty."""
        if not cls.objects.exists():
            for name, limits in PROFILES.items():
                cls.objects.get_or_create(name=name, defaults={"limits": msgspec.to_builtins(limits)})


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def filter_open(self) -> Self:
        now = timezone.now()
        return self.filter(opens_at__lte=now).exclude(closes_at__lte=now)


class Campaign(models.Model):
    name = models.CharField(max_length=80)
    slug = models.SlugField(unique=True, editable=False)
    description = models.TextField(blank=True, max_length=10_000)
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="campaigns")
    baselines = models.ManyToManyField(Agent, blank=True, related_name="baseline_in")
    baselines_pending = models.BooleanField(default=True, editable=False, help_text="Some need queuing.")

    time_zone = models.CharField(max_length=64, default="UTC")
    opens_at = models.DateTimeField(default=timezone.now)
    closes_at = models.DateTimeField(null=True, blank=True)
    has_rounds = models.BooleanField(default=True)
    schedule = models.CharField(max_length=100, blank=True)
    practice_percent = models.PositiveSmallIntegerField(
        default=40, validators=[MinValueValidator(1), MaxValueValidator(99)]
    )

    open_to_all = models.BooleanField(default=False)
    terms = models.TextField(blank=True, max_length=20_000)
    daily_quota = models.PositiveSmallIntegerField(default=5, validators=[MaxValueValidator(10_000)])
    practice_download = models.BooleanField(default=False)
    user_key = models.CharField(max_length=64, editable=False)

    objects = CampaignQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        taken = Campaign.objects.values_list("slug", flat=True)
        self.slug = self.slug or make_unique_slug(self.name, taken, "campaign")
        self.user_key = self.user_key or secrets.token_hex(16)
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("campaigns:detail", args=[self.slug])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def phase(self) -> str:
        now = timezone.now()
        if now < self.opens_at:
            return "upcoming"
        return "closed" if self.closes_at and self.closes_at <= now else "open"

    @property
    def practice(self) -> "DatasetSplit":
        return self.splits.select_related("dataset").get(number=0)

    @property
    def practice_share(self) -> float:
        return self.practice_percent / 100 if self.has_rounds else 1

    @property
    def practice_file(self) -> str:
        return f"{self.slug}-practice.parquet"

    @property
    def lead_track(self) -> "Track | None":
        """The track that selects a team's best submission, and the only one that sends a URL a round."""
        tracks = [track for track in self.tracks.all() if track.in_rounds]
        return min(tracks, key=lambda track: track.scenario != "quality", default=None)

    @property
    def enters_automatically(self) -> bool:
        """Whether a team's first submission enters it, because there are no terms and no approval."""
        return self.open_to_all and not self.terms

    @property
    def is_data_exposed(self) -> bool:
        """Whether a team may have seen the practice split, which can then never become a round."""
        return self.splits.filter(downloaded=True).exists() or self.submissions.exclude(team=None).exists()

    def get_day_start(self) -> datetime:
        """Return the last midnight in the campaign's time zone, when the daily quota was reset."""
        return datetime.combine(timezone.localdate(timezone=self.zone), time.min, self.zone)


class Track(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="tracks")
    name = models.CharField(max_length=60)
    slug = models.SlugField(editable=False)
    scenario = models.CharField(max_length=40)
    settings = models.JSONField(default=dict)
    hardware = models.ForeignKey(
        HardwareProfile, models.PROTECT, null=True, blank=True, related_name="tracks"
    )
    repeats = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(9)]
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["campaign", "slug"], name="track_slug")]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        taken = self.campaign.tracks.values_list("slug", flat=True)
        self.slug = self.slug or make_unique_slug(self.name, taken, "track")
        super().save(*args, **kwargs)
        Campaign.objects.filter(pk=self.campaign_id).update(baselines_pending=True)

    def create_scenario(self) -> Scenario:
        return create_scenario(self.scenario, self.settings)

    @property
    def ranking_metric(self) -> Metric:
        return self.create_scenario().ranking_metric

    @property
    def ranks_by(self) -> str:
        return self.ranking_metric.key

    @property
    def under_load(self) -> bool:
        return self.create_scenario().under_load

    @property
    def in_rounds(self) -> bool:
        """Load tracks always use the practice split, so they do not run in rounds."""
        return not self.under_load

    @property
    def about(self) -> str:
        return get_summary(type(self.create_scenario()))

    @property
    def practice_s(self) -> float:
        view_count = round(self.campaign.practice_share * self.campaign.dataset.views)
        return self.create_scenario().estimate_duration_s(view_count)

    def format_command(self) -> str:
        """Return the `newsarena replay` command that reproduces this track's practice run."""
        argv = ["newsarena", "replay", self.campaign.practice_file, "--agent", "AGENT"]
        argv += ["--scenario", self.scenario]
        for key, value in self.get_changed_settings().items():
            argv += ["--set", f"{key}={value}"]
        if self.hardware:
            argv += ["--hardware", self.hardware.inline]
        if self.repeats > 1:
            argv += ["--repeats", str(self.repeats)]
        return shlex.join(argv)

    def get_changed_settings(self) -> dict[str, Any]:
        scenario = self.create_scenario()
        defaults = {parameter.name: parameter.default for parameter in get_parameters(type(scenario))}
        return {key: value for key, value in scenario.get_settings().items() if value != defaults[key]}


class DatasetSplit(models.Model):
    """A time slice of the campaign's dataset. Number 0 is for practice, and each other is for one round."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="splits")
    number = models.PositiveSmallIntegerField()
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="splits")
    share_from = models.FloatField(default=0)
    share_to = models.FloatField(default=1)
    due_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    published_at = models.DateTimeField(null=True, blank=True)
    downloaded = models.BooleanField(default=False, help_text="By a user who is not an admin.")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["campaign", "number"], name="split_number")]

    def __str__(self) -> str:
        return self.label

    @property
    def is_round(self) -> bool:
        return self.number > 0

    @property
    def label(self) -> str:
        return f"Round {self.number}" if self.is_round else "Practice"

    @property
    def published(self) -> bool:
        return not self.is_round or self.published_at is not None

    @property
    def views(self) -> int:
        """The view count, which is known before the split's dataset has been cut."""
        total = self.campaign.dataset.views
        return round(self.share_to * total) - round(self.share_from * total)

    @property
    def span(self) -> timedelta:
        """The time from the first view to the last, estimated from the mean traffic until it is cut."""
        if self.pk and self.dataset.ready:
            return self.dataset.end - self.dataset.start
        source = self.campaign.dataset
        return (source.end - source.start) * (self.share_to - self.share_from)
