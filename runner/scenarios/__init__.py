"""What is sent and when. A scenario is one file here, with one subclass of `Scenario`, found by its name."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from recommenders.parameters import convert
from recommenders.plugins import load_named_subclasses
from runner.errors import InputError
from runner.scenarios.base import Scenario

__all__ = ["Scenario", "create_scenario", "load_scenarios"]


@cache
def load_scenarios() -> dict[str, type[Scenario]]:
    """Return the scenarios by name, the default first."""
    scenarios = load_named_subclasses(__name__, Scenario)
    return {name: scenarios[name] for name in sorted(scenarios, key=lambda name: (name != "quality", name))}


def create_scenario(name: str, settings: Mapping[str, Any]) -> Scenario:
    if name not in load_scenarios():
        raise InputError(f"There is no scenario {name!r:.60}: use one of {', '.join(load_scenarios())}.")
    return convert(settings, load_scenarios()[name])
