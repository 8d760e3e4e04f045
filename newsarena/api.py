"""The Python API: the commands as functions."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from runner.agents import Command, Url
from runner.check import CheckReport, check_agent
from runner.compare import Standing, rank_agents, run_agents
from runner.drivers.base import Progress
from runner.errors import AgentUnreachable, BenchFault, InputError
from runner.hosts import Hardware, parse_hardware
from runner.logs import Dataset, cut, generate, import_log, open_log
from runner.references import AgentReference, name_agents, parse_agent
from runner.result import Result
from runner.scenarios import create_scenario

if TYPE_CHECKING:
    from runner.tune import Tuning

__all__ = ["AgentUnreachable", "BenchFault", "Command", "Dataset", "InputError", "Result", "Url"]
__all__ += ["check", "compare", "cut", "generate", "import_log", "open_log", "replay", "tune"]

T = TypeVar("T")
Log = Dataset | str | Path | Sequence[str | Path]


def replay(
    log: Log,
    agent: AgentReference,
    scenario: str = "quality",
    *,
    hardware: Hardware | str | None = None,
    record: str | Path | None = None,
    progress: Progress | None = None,
    in_process: bool = False,
    **settings: Any,
) -> Result:
    """Replay a log at an agent: a class, a file, a built-in's name, a config, a URL or a `Command`."""
    results = _run_agents(
        log,
        {"": agent},
        scenario,
        1,
        hardware=hardware,
        record=record,
        progress=progress,
        in_process=in_process,
        **settings,
    )
    return results[""][0]


def compare(
    log: Log,
    agents: Mapping[str, AgentReference] | Sequence[AgentReference],
    scenario: str = "quality",
    *,
    repeats: int = 1,
    **options: Any,
) -> list[Standing]:
    """Replay at each agent with `replay`'s options. Best first, with paired tests against the best."""
    named = agents if isinstance(agents, Mapping) else name_agents(agents)
    if not named or repeats < 1:
        raise InputError("There is nothing to compare: give an agent, and repeats of 1 or more.")
    return rank_agents(_run_agents(log, named, scenario, repeats, **options))


def tune(
    algorithms: AgentReference | Sequence[AgentReference],
    log: Log,
    *,
    params: Mapping[str, Any] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    hardware: Hardware | str | None = None,
    rate: float | None = None,
    trials: int | None = None,
    seconds: float | None = None,
    **settings: Any,
) -> "Tuning":
    """Find the best config of these recommenders; with `rate`, of those that hold so many messages a second.

    `params` fixes values, and `ranges` sets the bounds of the search.
    """
    from runner.tune import Tuner

    is_several = isinstance(algorithms, Sequence) and not isinstance(algorithms, str)
    references = cast(Sequence[AgentReference], algorithms if is_several else [algorithms])
    agents, scenario = (
        [parse_agent(reference) for reference in references],
        create_scenario("quality", settings),
    )
    tuner = Tuner(agents, scenario, _parse_hardware(hardware), rate, params or {}, ranges or {})
    dataset = _open_dataset(log)
    return _call_outside_event_loop(lambda: tuner.tune(dataset, trials, seconds))


def check(agent: AgentReference) -> CheckReport:
    """Send one message of each type, and diagnose each response."""
    return _call_outside_event_loop(lambda: check_agent(parse_agent(agent)))


def _run_agents(
    log: Log,
    agents: Mapping[str, AgentReference],
    scenario: str,
    repeats: int,
    /,
    *,
    hardware: Hardware | str | None = None,
    record: str | Path | None = None,
    progress: Progress | None = None,
    in_process: bool = False,
    **settings: Any,
) -> dict[str, list[Result]]:
    chosen, profile = create_scenario(scenario, settings), _parse_hardware(hardware)
    specs = {name: parse_agent(agent) for name, agent in agents.items()}
    dataset, path = _open_dataset(log), Path(record) if record else None
    return _call_outside_event_loop(
        lambda: run_agents(
            dataset,
            chosen,
            specs,
            profile,
            repeats=repeats,
            record=path,
            progress=progress,
            in_process=in_process,
        )
    )


def _open_dataset(log: Log) -> Dataset:
    return log if isinstance(log, Dataset) else open_log(log)


def _parse_hardware(hardware: Hardware | str | None) -> Hardware | None:
    return parse_hardware(hardware) if isinstance(hardware, str) else hardware


def _call_outside_event_loop(work: Callable[[], T]) -> T:
    """Jupyter's main thread already runs an event loop, and the sender needs its own."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    return work()
