from typing import Any

from django import forms


class RequirementsForm(forms.Form):
    load = forms.IntegerField(label="Load, in messages/s", min_value=1, max_value=1_000_000)
    memory = forms.IntegerField(label="Memory limit, in MiB", min_value=1, max_value=1_048_576)
    track = forms.ChoiceField(label="Machine")

    def __init__(self, data: Any, tracks: dict[str, str]) -> None:
        super().__init__(data)
        self.fields["track"].choices = list(tracks.items())  # type: ignore[attr-defined]
