"""Everything that differs between kinds of agent. A new kind is a class here, and a form for its page."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from yarl import URL

from portal.formatting import get_summary
from recommenders import config
from recommenders.errors import InputError
from runner.agents import Agent, BuiltIn, Url

Fields = Mapping[str, Any]
"""An agent's definition, by the field names of `models.Definition`."""


class AgentKind:
    name: str
    """The value of the `kind` column."""
    label = "hosted"
    form_slug: str
    """The form that the agent's Edit button opens."""
    input_names: tuple[str, ...]
    """The arguments of `validate`. The first is required, and identifies the kind."""
    is_hosted = True
    """Whether a worker starts the agent, so that hardware limits apply and its cost is measured."""
    needs_verification = False
    keeps_state = False
    """Whether it can store data between runs. If so, it receives a round once, on the lead track."""
    can_memorise = False
    """Whether it can contain the practice data. If so, it gets private ids and no real lead in practice."""

    def validate(self, *args: Any, **inputs: Any) -> Fields:
        """Return the normalized fields for a user's `inputs`, or raise `InputError`."""
        raise NotImplementedError

    def make_spec(self, fields: Fields) -> Agent:
        """Return the agent as the runner takes it."""
        raise NotImplementedError

    def format_definition(self, fields: Fields) -> str:
        """Return the definition as its team sees it."""
        raise NotImplementedError

    def describe(self, fields: Fields) -> str:
        """Return a public description."""
        return ""

    def get_server(self, fields: Fields) -> str:
        """Return the key of a server that takes one run at a time, or "" if runs do not share one."""
        return ""


class BuiltInKind(AgentKind):
    name, form_slug, input_names = "built_in", "config", ("config",)

    def validate(self, config: Fields) -> Fields:
        return {"config": BuiltIn(dict(config)).resolve().config}

    def make_spec(self, fields: Fields) -> BuiltIn:
        return BuiltIn(fields["config"])

    def format_definition(self, fields: Fields) -> str:
        # The current limits may reject a config that was stored earlier.
        with suppress(InputError):
            return config.dumps(config.resolve(fields["config"]))
        return config.dumps(fields["config"])

    def describe(self, fields: Fields) -> str:
        return get_summary(config.load_algorithm_class(fields["config"]["algorithm"]))


class UrlKind(AgentKind):
    name, label, form_slug, input_names = "url", "own server", "url", ("url", "urls_by_type", "headers")
    is_hosted = False
    needs_verification = keeps_state = can_memorise = True

    def validate(self, url: str, urls_by_type: Any = (), headers: Any = ()) -> Fields:
        fields: Fields = {"url": url.strip(), "urls_by_type": dict(urls_by_type), "headers": dict(headers)}
        # The URL is normalized so that all parsers agree on it and URLs can be compared.
        return {**fields, "url": str(URL(self.make_spec(fields).resolve().url))}

    def make_spec(self, fields: Fields) -> Url:
        """Apply the current `AGENT_NETWORKS`, since the portal may have become public after registration."""
        return Url(fields["url"], fields["urls_by_type"], fields["headers"], settings.AGENT_NETWORKS)

    def format_definition(self, fields: Fields) -> str:
        return str(fields["url"])

    def get_server(self, fields: Fields) -> str:
        """Return `host:port`, since several paths on one server may lead to one agent."""
        parsed = urlsplit(fields["url"])
        host = "127.0.0.1" if parsed.hostname == "localhost" else parsed.hostname
        return f"{host}:{parsed.port or (443 if parsed.scheme == 'https' else 80)}"


KINDS = {kind.name: kind for kind in (BuiltInKind(), UrlKind())}


def list_kinds(**traits: bool) -> list[str]:
    """Return the names of the kinds with these `traits`, for use in a query."""
    return [name for name, kind in KINDS.items() if all(getattr(kind, key) == traits[key] for key in traits)]


def parse_definition(inputs: Fields) -> Fields:
    """Return the kind that takes `inputs`, and its validated fields. A blank input counts as omitted."""
    present = {key for key, value in inputs.items() if value is not None and not _is_blank(value)}
    kinds = [kind for kind in KINDS.values() if kind.input_names[0] in present]
    if len(kinds) != 1 or any(inputs[key] for key in present.difference(kinds[0].input_names)):
        choices = " or ".join(kind.input_names[0] for kind in KINDS.values())
        raise InputError(f"An agent is defined by {choices}: give exactly one of them.")
    arguments = {key: inputs[key] for key in present.intersection(kinds[0].input_names)}
    return {"kind": kinds[0].name, **kinds[0].validate(**arguments)}


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()
