"""The parameters of one recommender that a search varies, and the values that it fixes."""

from collections.abc import Mapping
from typing import Any

import msgspec
import optuna

from recommenders.parameters import convert, get_parameters, validate_values
from runner.agents import Agent
from runner.errors import InputError

Range = tuple[float, float]


class SearchSpace:
    """`fixed` and `ranges` may also name parameters of other recommenders, which it ignores."""

    def __init__(self, agent: Agent, fixed: Mapping[str, Any], ranges: Mapping[str, Range]) -> None:
        config = agent.create_recommender().config
        self.agent, self.config_class = agent, type(config)
        self.parameters = {parameter.name: parameter for parameter in get_parameters(self.config_class)}
        own_fixed = {name: value for name, value in fixed.items() if name in self.parameters}
        self.defaults = msgspec.structs.asdict(config) | validate_values(own_fixed, self.config_class)
        # The default is tried first, so a declared range is widened to include it.
        self.ranges = {
            name: (min(*parameter.search, self.defaults[name]), max(*parameter.search, self.defaults[name]))
            for name, parameter in self.parameters.items()
            if parameter.search and name not in fixed
        } | {
            name: self._validate_range(name, ends) for name, ends in ranges.items() if name in self.parameters
        }

    def make_agent(self, values: Mapping[str, Any]) -> Agent:
        config = convert(self.defaults | dict(values), self.config_class)
        return self.agent.replace_parameters(msgspec.structs.asdict(config))

    def get_start_values(self) -> dict[str, Any]:
        """Return the default of each searched parameter, or the nearest value in its range."""
        return {name: min(max(self.defaults[name], low), high) for name, (low, high) in self.ranges.items()}

    def sample_values(self, trial: optuna.Trial, prefix: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, (low, high) in self.ranges.items():
            if self.parameters[name].type is int:
                values[name] = trial.suggest_int(prefix + name, int(low), int(high), log=low > 0)
            else:
                value = trial.suggest_float(prefix + name, low, high, log=low > 0)
                rounded = min(max(float(f"{value:.3g}"), low), high)
                values[name] = value if value == self.defaults[name] else rounded
        return values

    def _validate_range(self, name: str, ends: Range) -> Range:
        if self.parameters[name].type not in (int, float):
            raise InputError(f"{name} is not a number, so it has no range: fix it with --param.")
        low, high = (validate_values({name: end}, self.config_class)[name] for end in ends)
        if low >= high:
            raise InputError(f"The range of {name} is {low:g}:{high:g}: give the lower bound first.")
        return low, high
