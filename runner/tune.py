"""Searches for the best config on the earlier part of a log, and validates it on the later part."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

import numpy as np
import optuna
from msgspec import Struct

from runner.agents import Agent
from runner.drivers.base import Progress
from runner.errors import AgentUnreachable, BenchFault, InputError
from runner.hardware import Hardware
from runner.logs import Dataset, cut
from runner.parallel import ReplayPool
from runner.ranking import Estimate, PairwiseTests, get_sort_key
from runner.result import Result
from runner.run import run, validate_run
from runner.scenarios import Scenario, create_scenario
from runner.search_space import Range, SearchSpace

EARLIER_SHARE = 0.6
DEFAULT_TRIALS = 30
# Most recommenders are slower once they hold data, so the load follows a long warm-up.
LOAD = {"duration_s": 5, "warmup": 0.3}
LOAD_ATTEMPTS = 3


class Trial(Struct):
    config: dict[str, Any]
    ctr: float | None = None
    ruled_out: str | None = None
    draws: list[float] = []
    effective_users: int = 0


class Tuning(Struct):
    best: Trial
    """The answer, with its score on the earlier part: the search's winner, unless that lost to `default`."""
    trials: list[Trial]
    winner: Trial | None = None
    default: Trial | None = None
    """`winner` and `default` are scored on the later part. Both are `None` if that was interrupted."""
    gain_ci95: tuple[float, float] | None = None
    tied: bool = True
    """Whether the paired test cannot tell the winner from the default."""


@dataclass
class Tuner:
    """Trials run in process on every core. With `hardware` or a `rate` to hold, they run over HTTP."""

    agents: Sequence[Agent]
    scenario: Scenario
    hardware: Hardware | None = None
    rate: float | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    ranges: Mapping[str, Range] = field(default_factory=dict)
    progress: Progress | None = None
    on_trial: Callable[[Trial, Trial | None], None] = lambda trial, best: None
    """Called with each trial and the best one so far."""
    trials: list[Trial] = field(default_factory=list)

    def __post_init__(self) -> None:
        spaces = [SearchSpace(agent, self.fixed, self.ranges) for agent in self.agents]
        self.spaces = {_get_config(space.agent)["algorithm"]: space for space in spaces}
        known = dict.fromkeys(name for space in spaces for name in space.parameters)
        if unknown := (self.fixed.keys() | self.ranges.keys()) - known.keys():
            raise InputError(f"There is no parameter {min(unknown)!r}: use {', '.join(known)}.")
        if both := self.fixed.keys() & self.ranges.keys():
            raise InputError(f"{min(both)} has both a value and a range: give --param or --range.")
        if len(spaces) == 1 and not spaces[0].ranges:
            raise InputError(f"{self.agents[0].get_name()} has no parameter to tune: give one a --range.")
        settings = {**self.scenario.get_settings(), **LOAD, "rate": self.rate}
        self.load = None if self.rate is None else create_scenario("steady", settings)
        for agent in self.agents:
            validate_run(self.scenario, agent, self.hardware, in_process=False)

    def tune(self, dataset: Dataset, trials: int | None = None, seconds: float | None = None) -> Tuning:
        """Ctrl-C ends the search with its best so far; a second one skips the later part."""
        earlier, later = cut(dataset, shares=(0, EARLIER_SHARE)), cut(dataset, shares=(EARLIER_SHARE, 1))
        with nullcontext() if self.hardware or self.load else ReplayPool() as self.pool:
            try:
                self._search(earlier, trials or (inf if seconds else DEFAULT_TRIALS), seconds or inf)
            except KeyboardInterrupt:
                if not self.best:
                    raise
            if not self.best:
                advice = (
                    f" with rate={self.rate:g}: lower --rate, or use a larger --hardware" if self.rate else ""
                )
                raise InputError(
                    f"No config qualified in {len(self.trials)} trials{advice}. "
                    f"The last failure: {self.trials[-1].ruled_out}"
                )
            tuning = Tuning(self.best, self.trials)
            with suppress(KeyboardInterrupt):
                self._validate(tuning, later)
        return tuning

    @property
    def best(self) -> Trial | None:
        scored = (trial for trial in self.trials if trial.ctr is not None)
        return max(scored, key=lambda trial: trial.ctr or 0, default=None)

    def _search(self, dataset: Dataset, trial_count: float, seconds: float) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=self.scenario.seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for name, space in self.spaces.items():
            start = {f"{name}.{key}": value for key, value in space.get_start_values().items()}
            study.enqueue_trial({"algorithm": name} | start)
        # Trials are reported in the order that they began, so a seed and a core count fix the search.
        running: deque[tuple[optuna.Trial, Callable[[], Trial]]] = deque()
        started: dict[str, Callable[[], Trial]] = {}
        deadline = time.monotonic() + seconds
        while True:
            count = len(self.trials) + len(running)
            can_start = count < trial_count and (not count or time.monotonic() < deadline)
            if can_start and len(running) < (self.pool.worker_count if self.pool else 1):
                optuna_trial = study.ask()
                space = self.spaces[name := optuna_trial.suggest_categorical("algorithm", list(self.spaces))]
                agent = space.make_agent(space.sample_values(optuna_trial, f"{name}."))
                if (key := repr(agent.get_config())) not in started:
                    started[key] = self._start_trial(agent, dataset)
                running.append((optuna_trial, started[key]))
            elif running:
                optuna_trial, get_trial = running.popleft()
                trial = get_trial()
                study.tell(optuna_trial, trial.ctr or 0.0)
                self.trials.append(Trial(trial.config, trial.ctr, trial.ruled_out))
                self.on_trial(self.trials[-1], self.best)
            else:
                return

    def _validate(self, tuning: Tuning, dataset: Dataset) -> None:
        values = dict(tuning.best.config)
        space = self.spaces[values.pop("algorithm")]
        get_winner = self._start_trial(space.make_agent(values), dataset)
        get_default = (
            get_winner if values == space.defaults else self._start_trial(space.make_agent({}), dataset)
        )
        tuning.winner, tuning.default = winner, default = get_winner(), get_default()
        if get_sort_key(winner.ctr) < get_sort_key(default.ctr):
            tuning.best = next(
                (trial for trial in self.trials if trial.config == default.config), Trial(default.config)
            )
        if winner.draws and default.draws:
            estimates = [
                Estimate(trial.ctr or 0, np.array(trial.draws), trial.effective_users)
                for trial in (winner, default)
            ]
            gain = PairwiseTests(estimates).get_difference(0, 1)
            tuning.gain_ci95, tuning.tied = gain.interval, gain.tied

    def _start_trial(self, agent: Agent, dataset: Dataset) -> Callable[[], Trial]:
        """Return a function that waits for the trial."""
        if self.pool:
            return partial(_wait_for_trial, agent, self.pool.submit(dataset, self.scenario, agent))
        trial = self._run_over_http(agent, dataset)
        return lambda: trial

    def _run_over_http(self, agent: Agent, dataset: Dataset) -> Trial:
        try:
            if self.load and not (loaded := self._run_under_load(self.load, agent, dataset)).held:
                missed = f"It did not hold the rate: {loaded.deadline_miss_rate or 0:.1%} were late."
                return Trial(_get_config(agent), ruled_out=loaded.ended_reason or missed)
            return _make_trial(
                agent, run(dataset, self.scenario, agent, self.hardware, progress=self.progress)
            )
        except AgentUnreachable as error:
            return Trial(_get_config(agent), ruled_out=str(error))

    def _run_under_load(self, load: Scenario, agent: Agent, dataset: Dataset) -> Result:
        for _ in range(LOAD_ATTEMPTS):
            result = run(dataset, load, agent, self.hardware, progress=self.progress)
            if result.valid:
                return result
        raise BenchFault(str(result.invalid_reason))


def _get_config(agent: Agent) -> dict[str, Any]:
    return agent.get_config() or {}


def _wait_for_trial(agent: Agent, future: Future[Result]) -> Trial:
    return _make_trial(agent, future.result())


def _make_trial(agent: Agent, result: Result) -> Trial:
    if result.unscored_reason:
        raise InputError(
            f"The log is cut in two for tuning, and a part cannot be scored. {result.unscored_reason}"
        )
    if result.unranked_reason:
        return Trial(_get_config(agent), ruled_out=f"{result.unranked_reason}\n{result.output}".strip())
    return Trial(_get_config(agent), result.ctr, None, result.draws["ctr"], result.effective_users or 0)
