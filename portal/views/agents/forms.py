from typing import Any, NamedTuple

from django import forms
from django.http import Http404, QueryDict
from django.utils.safestring import mark_safe

from portal.agents.models import Agent
from portal.formatting import get_summary
from portal.views.parameters import ParameterForm
from recommenders import config, orp
from recommenders.errors import InputError


class AgentForm(forms.Form):
    """A way to define an agent. Each one in `AGENT_FORMS` gets a tab and its routes."""

    slug: str
    tab_label: str
    page_template = "agents/form.html"
    allows_baseline = True
    name = forms.CharField(max_length=60, help_text="Shown on leaderboards.")

    def __init__(self, agent: Agent, query: QueryDict, **kwargs: Any) -> None:
        super().__init__(initial={"name": agent.name}, **kwargs)
        self.page_context: dict[str, Any] = {}

    def get_inputs(self) -> dict[str, Any]:
        """Return the arguments of `kinds.parse_definition`."""
        raise NotImplementedError


class ConfigForm(AgentForm):
    slug, tab_label, page_template = "config", "Built-in", "agents/by_config.html"

    def __init__(self, agent: Agent, query: QueryDict, **kwargs: Any) -> None:
        super().__init__(agent, query, **kwargs)
        self.algorithm = name = query.get("algorithm") or agent.algorithm or "most_popular"
        if name not in config.NAMES:
            raise Http404
        algorithm = config.load_algorithm_class(name)
        self.initial["name"] = agent.name or name
        stored = agent.config if name == agent.algorithm else {}
        self.values = ParameterForm(algorithm.Config, stored, **kwargs)
        self.page_context = {"values": self.values, "about": get_summary(algorithm), "names": config.NAMES}

    def is_valid(self) -> bool:
        return super().is_valid() and self.values.is_valid()

    def get_inputs(self) -> dict[str, Any]:
        return {"config": {"algorithm": self.algorithm, **self.values.get_values()}}


class ConfigFileForm(AgentForm):
    slug, tab_label = "file", "Config file"
    file = forms.FileField(
        label="Config file",
        help_text=f'TOML or JSON, up to {config.MAX_BYTES // 1024} KB: algorithm = "most_popular", '
        "and that algorithm's parameters beside it.",
    )

    def clean_file(self) -> dict[str, Any]:
        try:
            return config.loads(self.cleaned_data["file"].read(config.MAX_BYTES + 1))
        except InputError as error:
            raise forms.ValidationError(str(error)) from None

    def get_inputs(self) -> dict[str, Any]:
        return {"config": self.cleaned_data["file"]}


class HeaderRow(NamedTuple):
    name: forms.BoundField
    value: forms.BoundField
    retype: forms.BoundField
    """Hidden. Set once a value has been typed, after which an empty value does not keep the stored one."""


class UrlForm(AgentForm):
    slug, tab_label, page_template, allows_baseline = "url", "Own server", "agents/by_url.html", False
    url = forms.CharField(
        label="URL",
        max_length=500,
        widget=forms.URLInput({"placeholder": "https://agent.example.org/"}),
        help_text="Where ORP messages are posted. Other teams and visitors never see it.",
    )

    def __init__(self, agent: Agent, query: QueryDict, **kwargs: Any) -> None:
        super().__init__(agent, query, **kwargs)
        self.initial.update({"url": agent.url} | agent.urls_by_type)
        self.stored_headers = dict(agent.headers)
        self.data = dict(self.data.items())
        self.header_rows: list[HeaderRow] = []
        for stored_name in [*self.stored_headers, ""]:
            self._add_header_row(stored_name)
        # The posted page has more rows than that if a header was deleted after it was rendered.
        while f"header_name_{len(self.header_rows) + 1}" in self.data:
            self._add_header_row("")
        for message_type in orp.TYPES:
            self.fields[message_type] = forms.CharField(label=message_type, max_length=500, required=False)

    def _add_header_row(self, stored_name: str) -> None:
        suffix = f"_{len(self.header_rows) + 1}" if self.header_rows else ""
        name_key, value_key, retype_key = (f"header_{role}{suffix}" for role in ("name", "value", "retype"))
        value_help = "Never shown again." + " Leave it empty to keep the stored one." * bool(stored_name)
        # A POST that omits a row keeps that row's header.
        data: Any = self.data
        data.setdefault(name_key, stored_name)
        # A secret is never echoed, so a page that is rendered again must record that one had been typed.
        if data.get(value_key) or data.get(retype_key):
            data[retype_key] = "1"
            value_help = mark_safe("<strong>Type it again:</strong> it was not saved.")
        self.fields[name_key] = forms.CharField(
            label="Header" if stored_name or not self.stored_headers else "Another header",
            required=False,
            initial=stored_name,
            help_text="Empty the name to delete this header." if stored_name else "Such as Authorization.",
        )
        self.fields[value_key] = forms.CharField(
            label="Secret value",
            required=False,
            widget=forms.PasswordInput({"autocomplete": "new-password"}),
            help_text=value_help,
        )
        self.fields[retype_key] = forms.CharField(required=False, widget=forms.HiddenInput)
        self.header_rows.append(HeaderRow(self[name_key], self[value_key], self[retype_key]))

    def clean(self) -> None:
        headers: dict[str, str] = {}
        for row in self.header_rows:
            name, value = self.cleaned_data.get(row.name.name), self.cleaned_data.get(row.value.name)
            if not name:
                if value:
                    self.add_error(row.name.name, "Name the header that carries the secret.")
            elif name in headers:
                self.add_error(row.name.name, f"The header {name} is listed twice: empty one of the names.")
            elif value or (name in self.stored_headers and not row.retype.value()):
                headers[name] = value or self.stored_headers[name]
            else:
                self.add_error(row.value.name, f"Enter the value of the header {name}.")
        self.cleaned_data["headers"] = headers

    def get_type_fields(self) -> list[forms.BoundField]:
        return [self[message_type] for message_type in orp.TYPES]

    def get_inputs(self) -> dict[str, Any]:
        data = self.cleaned_data
        urls_by_type = {name: data[name] for name in orp.TYPES if data[name]}
        return {"url": data["url"], "urls_by_type": urls_by_type, "headers": data["headers"]}


AGENT_FORMS: list[type[AgentForm]] = [ConfigForm, ConfigFileForm, UrlForm]
