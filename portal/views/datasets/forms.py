from datetime import UTC, datetime
from typing import Any

from django import forms
from django.conf import settings
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from portal.datasets.models import Dataset
from portal.formatting import format_time
from portal.services import datasets
from runner import logs

HELP_TEXTS = {
    "time_column": "By name, or by number in a table with no header.",
    "time_format": "Like %d.%m.%Y %H:%M; or s, ms, us, ns or excel.",
    "time_zone": "Of times that name none, like Europe/Oslo.",
}


class ReaderForm(forms.Form):
    """The labels are the command line's options, because import errors refer to those."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name in logs.Options.__struct_fields__:
            help_text = HELP_TEXTS.get(name, "")
            self.fields[name] = forms.CharField(required=False, max_length=200, help_text=help_text)
        formats = [("", "Recognise it"), *((name, name) for name in logs.load_readers())]
        self.fields["format"] = forms.ChoiceField(choices=formats, required=False)
        orders = [("", "Tell from the dates"), (True, "--day-first"), (False, "--month-first")]
        self.fields["day_first"] = forms.NullBooleanField(required=False, widget=forms.Select(choices=orders))
        for name, field in self.fields.items():
            field.label = "Day and month" if name == "day_first" else "--" + name.replace("_", "-")

    def get_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data]


class UploadForm(forms.Form):
    log = FilesField(label="Files", required=False, max_length=200, allow_empty_file=True)
    directory = FilesField(
        label="Or a directory",
        widget=FilesInput({"webkitdirectory": True}),
        required=False,
        max_length=200,
        allow_empty_file=True,
        help_text="Including its subdirectories.",
    )
    name = forms.CharField(max_length=100, required=False, help_text="Everyone sees it. Empty is the file's.")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["log"].help_text = (
            f"One file, several, or an archive; up to {filesizeformat(settings.MAX_UPLOAD_BYTES)} "
            f"and {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files in all."
        )

    def clean(self) -> None:
        if not self.errors and not (self.cleaned_data["log"] or self.cleaned_data["directory"]):
            self.add_error("log", "Choose the log's files, or its directory.")

    def save(self, options: dict[str, Any]) -> Dataset:
        files = self.cleaned_data["log"] + self.cleaned_data["directory"]
        default_name = f"Log of {len(files)} files" if files[1:] else files[0].name[:100]
        name = self.cleaned_data["name"] or default_name
        return datasets.upload_log(name, files, options)


class RenameForm(forms.ModelForm[Dataset]):
    class Meta:
        model = Dataset
        fields = ["name"]


class UtcField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"})

    def to_python(self, value: Any) -> datetime | None:
        with timezone.override(UTC):
            return super().to_python(value)


class CutForm(forms.Form):
    name = forms.CharField(max_length=100)
    start = UtcField(label="From (UTC)", required=False)
    end = UtcField(label="Before (UTC)", required=False)
    publishers = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, required=False, help_text="None ticked is all."
    )

    def __init__(self, source: Dataset, **kwargs: Any) -> None:
        super().__init__(initial={"name": f"{source.name[:90]} (cut)"}, **kwargs)
        self.source = source
        counts = source.publishers.items()
        self.fields["publishers"].choices = [(name, f"{name} ({n:,} views)") for name, n in counts]  # type: ignore[attr-defined]
        if len(counts) == 1:
            del self.fields["publishers"]

    def clean(self) -> None:
        start, end, source = self.cleaned_data.get("start"), self.cleaned_data.get("end"), self.source
        start = max(start or source.start, source.start)
        if start > source.end or (end and end <= start):
            span = f"{format_time(source.start)} to {format_time(source.end)}"
            raise forms.ValidationError(f"That period has no views: choose a period within {span}.")

    def save(self) -> Dataset:
        data = self.cleaned_data
        times = {key: data[key].isoformat() for key in ("start", "end") if data[key]}
        options = times | {"publishers": data.get("publishers")}
        return Dataset.objects.create(name=data["name"], source=self.source, options=options)
