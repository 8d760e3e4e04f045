"""Form fields for a typed config: an algorithm's parameters, or a scenario's settings."""

import inspect
from collections.abc import Mapping
from typing import Any

from django import forms
from msgspec import Struct

from recommenders.parameters import Parameter, get_parameters
from runner.settings import Settings


class ParameterForm(forms.Form):
    """Field names are the keys of configs and `--set`. An empty field selects the default."""

    def __init__(self, struct: type[Struct], values: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(prefix="set", initial=dict(values), **kwargs)
        parameters = struct.list_parameters() if issubclass(struct, Settings) else get_parameters(struct)
        self.fields.update({parameter.name: _make_field(parameter) for parameter in parameters})
        # The struct's own parameters come before the inherited ones.
        self.order_fields(list(inspect.get_annotations(struct)))

    def get_values(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}


def _make_field(parameter: Parameter) -> forms.Field:
    common: dict[str, Any] = {
        "label": parameter.name,
        "help_text": parameter.description,
        "initial": parameter.default,
        "required": False,
    }
    if parameter.choices:
        return forms.ChoiceField(choices=[(choice, choice) for choice in parameter.choices], **common)
    if parameter.type in (int, float):
        common |= {"min_value": parameter.low, "max_value": parameter.high}
        return forms.IntegerField(**common) if parameter.type is int else forms.FloatField(**common)
    return forms.BooleanField(**common) if parameter.type is bool else forms.CharField(**common)
