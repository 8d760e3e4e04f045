"""Runs several agents on one dataset, and ranks their results."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from runner import ranking
from runner.agents import Agent
from runner.drivers.base import Progress
from runner.errors import AgentUnreachable, BenchFault
from runner.hosts import Hardware
from runner.logs import Dataset
from runner.metrics import METRICS
from runner.parallel import ReplayPool
from runner.result import Result
from runner.run import describe_run, run, validate_run
from runner.scenarios import Scenario
from runner.scoring.request_writer import RequestTableWriter


class Summary(NamedTuple):
    median: Result
    """The repeat that `ranking.select_median` selects."""
    spread: dict[str, tuple[float, float]]
    """Each metric's least and greatest value."""


class Standing(NamedTuple):
    name: str
    summary: Summary
    rank: int | None
    difference: ranking.Difference | None
    """This agent's score minus the best one's. `None` for the best agent, and for one that does not rank."""

    @property
    def behind(self) -> tuple[float, float] | None:
        """The paired 95% interval of `difference`."""
        return self.difference.interval if self.difference else None

    @property
    def tied(self) -> bool:
        return self.difference is not None and self.difference.tied


def run_agents(
    dataset: Dataset,
    scenario: Scenario,
    agents: Mapping[str, Agent],
    hardware: Hardware | None = None,
    *,
    repeats: int = 1,
    in_process: bool = False,
    record: Path | None = None,
    progress: Progress | None = None,
    on_start: Callable[[str, int], None] = lambda name, repeat: None,
) -> dict[str, list[Result]]:
    """Return each agent's results. `record` gets the requests of all runs.

    A run that cannot start gives an unranked result, so that the others are kept. If no run starts, the first
    error is raised.
    """
    for agent in agents.values():
        # This is checked first, so that no time is spent on the other agents of a comparison that fails.
        validate_run(scenario, agent, hardware, in_process)
    run_count = len(agents) * repeats
    if in_process and run_count > 1 and not record:
        with ReplayPool(run_count) as pool:
            futures = {
                name: [pool.submit(dataset, scenario, agent) for _ in range(repeats)]
                for name, agent in agents.items()
            }
            for done_count, _ in enumerate(as_completed(chain.from_iterable(futures.values())), 1):
                if progress:
                    progress("Replaying", done_count / run_count)
            return {name: [future.result() for future in runs] for name, runs in futures.items()}
    results: dict[str, list[Result]] = {name: [] for name in agents}
    errors: list[Exception] = []
    with RequestTableWriter(record) as request_writer:
        # Agents alternate, so that a temporary slowdown of the machine does not affect only one of them.
        for repeat in range(1, repeats + 1):
            for name, agent in agents.items():
                on_start(name, repeat)
                request_writer.labels = {"agent": name, "repeat": repeat} if run_count > 1 else {}
                try:
                    result = run(
                        dataset,
                        scenario,
                        agent,
                        hardware,
                        progress=progress,
                        request_writer=request_writer,
                        in_process=in_process,
                    )
                except (AgentUnreachable, BenchFault) as error:
                    errors.append(error)
                    result = _mark_failed(describe_run(dataset, scenario, agent), error)
                results[name].append(result)
        if len(errors) == run_count:
            raise errors[0]
    return results


def _mark_failed(result: Result, error: AgentUnreachable | BenchFault) -> Result:
    result.unranked_reason = str(error)
    if isinstance(error, BenchFault):
        result.valid, result.invalid_reason = False, str(error)
    else:
        result.ended, result.ended_reason = "died", str(error)
    return result


def make_estimate(result: Result, spread: ranking.Interval | None = None) -> ranking.Estimate:
    draws = result.draws.get(result.ranking_metric.key)
    return ranking.Estimate(
        result.score or 0,
        np.array(draws) if draws else None,
        result.effective_users or 0,
        spread,
        result.capacity_at_least,
    )


def rank_agents(agents: Mapping[str, Sequence[Result]]) -> list[Standing]:
    """Return the best first. Every result must be of the same dataset, scenario and settings."""
    repeats = {
        name: [ranking.Repeat(run, run.score, run.scoring_rule, run.valid) for run in results]
        for name, results in agents.items()
    }
    rule = ranking.get_newest_rule(repeat for runs in repeats.values() for repeat in runs)
    medians = {name: ranking.select_median(runs, rule) for name, runs in repeats.items()}
    names = sorted(medians, key=lambda name: -ranking.get_sort_key(medians[name].score))
    ranked = [medians[name] for name in names if medians[name].score is not None]
    tests = ranking.PairwiseTests([make_estimate(median.run, median.spread) for median in ranked])
    ranks = ranking.assign_ranks([estimate.score for estimate in tests.estimates])
    return [
        Standing(
            name,
            Summary(medians[name].run, _get_spreads(agents[name])),
            ranks[index] if index < len(ranked) else None,
            tests.get_difference(index, 0) if 0 < index < len(ranked) else None,
        )
        for index, name in enumerate(names)
    ]


def _get_spreads(results: Sequence[Result]) -> dict[str, tuple[float, float]]:
    results = [result for result in results if result.valid] or results
    values = {
        key: [value for result in results if (value := metric.get_value(result)) is not None]
        for key, metric in METRICS.items()
    }
    return {key: (min(measured), max(measured)) for key, measured in values.items() if measured}


def escape_formula(cell: Any) -> Any:
    """Prefix a text that a spreadsheet would evaluate as a formula."""
    risky = isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in ("\t", "\r"))
    return f"'{cell}" if risky else cell
