from collections.abc import Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from portal.agents.models import Agent
from portal.campaigns.models import Campaign, DatasetSplit, Track
from portal.datasets.models import Dataset
from portal.formatting import get_summary
from portal.services import planning
from portal.services.agents import get_built_in_baselines
from recommenders.errors import InputError
from runner.scenarios import create_scenario, load_scenarios

ZONES = sorted(available_timezones() - {"localtime", "Factory"})


class LocalTimeField(forms.DateTimeField):
    """A local time in `zone`. Text that equals `stored` in that zone keeps its seconds and its DST fold."""

    widget = forms.DateTimeInput({"type": "datetime-local"})
    stored: datetime | None = None
    zone = ZoneInfo("UTC")

    def format_stored(self) -> str:
        return f"{self.stored.astimezone(self.zone):%Y-%m-%dT%H:%M}" if self.stored else ""

    def to_python(self, value: Any) -> datetime | None:
        if self.disabled or value == self.format_stored():
            return self.stored
        with timezone.override(self.zone):
            return super().to_python(value)


class CampaignForm(forms.ModelForm[Campaign]):
    time_zone = forms.ChoiceField(
        choices=[(zone, zone) for zone in ZONES],
        help_text="For the times that you type, the schedule and the quota's day.",
    )
    opens_at = LocalTimeField(label="Opens", required=False, help_text="Empty is now.")
    closes_at = LocalTimeField(label="Closes", required=False, help_text="Empty is when you press Close now.")
    scenarios = forms.MultipleChoiceField(
        label="Tracks",
        widget=forms.CheckboxSelectMultiple,
        initial=["quality"],
        help_text="With default settings and no hardware limits. You can edit them, and add more, next.",
    )
    shares_data = forms.BooleanField(label="Continue: the logs differ, or it does not matter", required=False)

    class Meta:
        model = Campaign
        fields = [
            *("name", "description", "dataset", "baselines", "time_zone", "opens_at", "closes_at"),
            *("has_rounds", "schedule", "practice_percent"),
            *("open_to_all", "terms", "daily_quota", "practice_download"),
        ]
        widgets = {
            "baselines": forms.CheckboxSelectMultiple,
            "description": forms.Textarea({"rows": 2}),
            "terms": forms.Textarea({"rows": 3}),
            "schedule": forms.TextInput({"placeholder": "0 12 * * MON"}),
        }
        labels = {
            "has_rounds": "Hold rounds on unseen data",
            "practice_percent": "Practice share (%)",
            "open_to_all": "Admit every team without approval",
            "practice_download": "Let admitted teams download the practice split",
        }
        help_texts = {
            "has_rounds": "Rounds decide the standing. Without them, the whole log is for practice.",
            "schedule": "In cron's five fields. The last round is at the close; empty is that one only.",
            "practice_percent": "Of the log's views. The rounds share the rest equally.",
            "open_to_all": "An agent behind a URL receives the log, with user ids hashed.",
            "terms": "What a team must accept to enter, such as the dataset's licence.",
            "daily_quota": "Submissions a day for each team.",
        }

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        campaign, fields = self.instance, dict[str, Any](self.fields)
        self.splits: list[DatasetSplit] = []
        self.overlap = ""
        built_ins = get_built_in_baselines()
        current_baselines = campaign.baselines.all() if campaign.pk else []
        selectable = Q(retired=False) | Q(pk__in=current_baselines)
        fields["baselines"].queryset = Agent.objects.filter(selectable, team=None)
        fields["baselines"].label_from_instance = lambda agent: agent.name + " (removed)" * agent.retired
        fields["dataset"].queryset = Dataset.filter_usable()
        fields["scenarios"].choices = [
            (name, f"{name}: {get_summary(scenario)}") for name, scenario in load_scenarios().items()
        ]
        for name in ("opens_at", "closes_at"):
            self._set_up_time_field(name, fields[name])
        if not campaign.pk:
            self.initial["time_zone"] = settings.TIME_ZONE
            self.initial["baselines"] = [built_ins["most_popular"], built_ins["random"]]
            return
        del self.fields["scenarios"]
        started = campaign.splits.exclude(started_at=None)
        if started or campaign.is_data_exposed:
            self._disable_fields("Locked: the log is in use.", "dataset", "has_rounds", "practice_percent")
        if started.filter(share_to=1):
            self._disable_fields("Locked: the last round has begun.", "closes_at", "schedule")

    def _set_up_time_field(self, name: str, field: LocalTimeField) -> None:
        posted_zone = self.data.get("time_zone", "")
        field.zone = ZoneInfo(posted_zone) if posted_zone in ZONES else self.instance.zone
        field.stored = getattr(self.instance, name) if self.instance.pk else None
        self.initial[name] = stored_text = field.format_stored()
        if field.stored and self.data.get(name, stored_text) == stored_text:
            # time_zone.js rewrites the inputs that have this attribute when the zone changes.
            field.widget.attrs["data-instant"] = field.stored.isoformat(timespec="seconds")

    def _disable_fields(self, help_text: str, *names: str) -> None:
        for name in names:
            self.fields[name].disabled, self.fields[name].help_text = True, help_text

    def clean_opens_at(self) -> datetime:
        return self.cleaned_data["opens_at"] or timezone.now()

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if data.get("closes_at") and "opens_at" in data and data["closes_at"] <= data["opens_at"]:
            self.add_error("closes_at", "The campaign must close after it opens.")
        if data.get("schedule") and not data["has_rounds"]:
            self.add_error("schedule", "A schedule needs rounds: tick “Hold rounds”, or empty it.")

    def full_clean(self) -> None:
        """Plan the splits once the instance has the values. `name` is not required, to allow previews."""
        super().full_clean()
        if not self.is_bound or self.errors.keys() - {"name"}:
            return
        try:
            self.splits = planning.plan_splits(self.instance)
        except InputError as error:
            self.add_error(None, str(error))
        # An overlap needs confirmation only when the fields that cause it are new or changed.
        needs_confirmation = not self.instance.pk or {"dataset", "has_rounds"} & set(self.changed_data)
        if needs_confirmation and (other := planning.find_overlapping_campaign(self.instance)):
            self.overlap = (
                f"The log of {other} covers some of the same time, so a round may not be unseen: "
                "use a log, or a cut, of another period."
            )
            if not self.cleaned_data["shares_data"]:
                self.add_error("shares_data", self.overlap)

    def get_tracks(self) -> list[Track]:
        if self.instance.pk:
            return list(self.instance.tracks.all())
        return [
            Track(
                campaign=self.instance,
                name=name,
                scenario=name,
                settings=create_scenario(name, {}).get_settings(),
            )
            for name in load_scenarios()
            if name in self.cleaned_data["scenarios"]
        ]

    def estimate_durations(self) -> Iterator[tuple[DatasetSplit, float]]:
        """Yield each split with the estimated duration of one agent's runs on it, in seconds."""
        all_tracks = self.get_tracks()
        for split in self.splits:
            tracks = [track for track in all_tracks if track.in_rounds or not split.is_round]
            scenarios = [track.create_scenario() for track in tracks for _ in range(track.repeats)]
            yield split, sum(scenario.estimate_duration_s(split.views) for scenario in scenarios)

    def get_short_split_warning(self) -> str:
        return planning.get_short_split_warning(self.splits, self.get_tracks())

    @transaction.atomic
    def save_campaign(self) -> Campaign:
        new_tracks = [track for track in self.get_tracks() if not track.pk]
        planning.save_campaign(self.save())
        for track in new_tracks:
            track.save()
        return self.instance
