import hashlib
from typing import Any

import msgspec
from django import forms
from django.db.models import QuerySet

from portal.agents.models import Agent
from portal.campaigns.models import Campaign, HardwareProfile, ModerationAction, Track
from portal.teams.models import Team
from recommenders.errors import InputError
from runner.hosts import load_backends, parse_hardware


class EnterForm(forms.Form):
    accept = forms.BooleanField(label="I accept these terms for my team")
    terms_digest = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, campaign: Campaign, teams: QuerySet[Team], *, require_choice: bool = False, **kwargs: Any
    ) -> None:
        """With `require_choice`, the select does not default to the first of `teams`."""
        super().__init__(**kwargs)
        self.fields["team"] = forms.ModelChoiceField(
            teams,
            empty_label="Choose a team" if require_choice or self.is_bound else None,
            help_text="One person competes for one team in a campaign.",
        )
        self.order_fields(["team"])
        self.initial["terms_digest"] = hashlib.sha256(campaign.terms.encode()).hexdigest()
        if not campaign.terms:
            del self.fields["accept"]

    def has_stale_terms(self) -> bool:
        """Whether the posted page showed other terms than the campaign's. A script posts no digest."""
        return self.data.get("terms_digest") not in (None, self.initial["terms_digest"])


class SubmitForm(forms.Form):
    def __init__(
        self, agents: QuerySet[Agent], *, require_choice: bool, show_teams: bool, **kwargs: Any
    ) -> None:
        """With `require_choice`, and after a POST, the select does not default to the newest of `agents`."""
        super().__init__(**kwargs)
        field: Any = forms.ModelChoiceField(
            agents.select_related("team").order_by("-pk"),
            empty_label="Choose an agent" if require_choice or self.is_bound else None,
            error_messages={"invalid_choice": "Nothing was submitted: choose one of these agents."},
        )
        if show_teams:
            field.label_from_instance = lambda agent: f"{agent} ({agent.team})"
        self.fields["agent"] = field


class TrackForm(forms.ModelForm[Track]):
    class Meta:
        model = Track
        fields = ["name", "hardware", "repeats"]
        help_texts = {"hardware": "What hosted agents run on.", "repeats": "Boards show their median."}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        HardwareProfile.create_defaults()
        hardware: Any = self.fields["hardware"]
        hardware.empty_label = "No limits"
        hardware.label_from_instance = lambda profile: f"{profile} ({profile.inline})"

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if self.instance.campaign.tracks.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("The campaign has a track of that name.")
        return name


class TrackHardwareForm(forms.Form):
    hardware = forms.ModelChoiceField(HardwareProfile.objects.all(), required=False, empty_label="No limits")


class HardwareForm(forms.ModelForm[HardwareProfile]):
    """The limit fields have the names of the `--hardware` keys, and `parse_hardware` validates them."""

    cores = forms.CharField(required=False, help_text="Empty is no limit.")
    cpu_share = forms.CharField(label="CPU share", required=False, help_text="Of each core, such as 50%.")
    memory = forms.CharField(required=False, help_text="Such as 512MB or 2GB. Empty is no limit.")
    backend = forms.ChoiceField(choices=lambda: [(name, name) for name in load_backends()])
    packages = forms.CharField(required=False, help_text="More Debian packages for a VM, space-separated.")

    class Meta:
        model = HardwareProfile
        fields = ["name"]

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.initial.update(dict(word.split("=", 1) for word in self.instance.inline.split(",")))

    def clean(self) -> None:
        super().clean()
        limits = [f"{key}={value}" for key, value in self.cleaned_data.items() if value and key != "name"]
        try:
            self.instance.limits = msgspec.to_builtins(parse_hardware(",".join(limits)))
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=ModerationAction._meta.get_field("reason").max_length,
        help_text="It is kept, and the team sees it.",
    )


class GrantForm(ReasonForm):
    submissions = forms.IntegerField(
        min_value=1, max_value=1000, initial=1, help_text="Used once a day's quota is; they do not expire."
    )
