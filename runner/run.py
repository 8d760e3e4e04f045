"""The runner's entry point: the terminal, the portal's worker and the tuner all call `run`."""

import platform
import re
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from runner import bootstrap
from runner.agents import Agent
from runner.drivers.base import Progress
from runner.drivers.http.driver import HttpDriver
from runner.drivers.in_process import InProcessDriver
from runner.errors import InputError
from runner.hardware import Hardware
from runner.hosts import create_host
from runner.logs import Dataset
from runner.logs.schema import Kind
from runner.records import Termination
from runner.result import Result
from runner.result_types import DatasetRef, Latency
from runner.scenarios import Scenario
from runner.scenarios.base import ResultFields
from runner.scenarios.session import ReplaySession
from runner.scoring.evaluation import build_tables, compute_metrics
from runner.scoring.ground_truth import GroundTruth
from runner.scoring.metrics import COMMON_METRICS, CTR
from runner.scoring.request_writer import RequestTableWriter
from runner.scoring.segment import concatenate_requests
from runner.scoring.series import compute_series
from runner.stream.messages import MessageStream


def run(
    dataset: Dataset,
    scenario: Scenario,
    agent: Agent,
    hardware: Hardware | None = None,
    *,
    progress: Progress | None = None,
    request_writer: RequestTableWriter | None = None,
    in_process: bool = False,
    truth: GroundTruth | None = None,
    private_ids: bool = False,
    on_sending: Callable[[], None] = lambda: None,
) -> Result:
    """Replay a dataset at an agent. However badly the agent does, there is a result.

    `truth` is an index of the dataset from an earlier run of the same scenario.
    With `private_ids`, the agent sees ids that no other run uses. `on_sending` is called before messages
    leave. Raises `InputError` where the run cannot begin, and `BenchFault` where the platform fails.
    """
    progress = progress or (lambda stage, fraction: None)
    description = describe_run(dataset, scenario, agent)
    validate_run(scenario, agent, hardware, in_process)
    progress("Reading the log", 0)
    truth = truth or GroundTruth(
        MessageStream(dataset, scenario, private_ids=private_ids), scenario.window_ms
    )
    driver = (
        InProcessDriver(agent.create_recommender(), scenario, progress)
        if in_process
        else HttpDriver(create_host(agent, hardware), scenario, truth, progress, on_sending)
    )
    session = ReplaySession(driver, scenario, truth, progress, request_writer)
    return run_scenario(scenario, session, description)


def validate_run(scenario: Scenario, agent: Agent, hardware: Hardware | None, in_process: bool) -> None:
    """Raise `InputError` if the agent can never run this way."""
    if not in_process:
        create_host(agent, hardware)
    elif hardware:
        raise InputError("--in-process cannot limit hardware: leave out --hardware or --in-process.")
    elif scenario.under_load:
        raise InputError(f"{scenario.name} measures a server under load, so it cannot run with --in-process.")
    elif not agent.is_recommender:
        raise InputError(f"{agent.resolve().get_name()} is reached only over HTTP: leave out --in-process.")


def describe_run(dataset: Dataset, scenario: Scenario, agent: Agent) -> Result:
    """Return a result with all that is known before the run. Raises `InputError` for an invalid agent."""
    agent, model = agent.resolve(), re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return Result(
        agent=agent.get_name(),
        config=agent.get_config(),
        source_digest=agent.get_source_digest(),
        dataset=DatasetRef(dataset.info.name, dataset.digest, dataset.info.synthetic),
        scenario=scenario.name,
        settings=scenario.get_settings(),
        version=version("newsarena"),
        cpu_model=model[1] if model else platform.machine(),
    )


def run_scenario(scenario: Scenario, session: ReplaySession, description: Result) -> Result:
    """Run the scenario through the session's driver, and return `description` with all that was measured."""
    with session.driver as driver:
        scenario_fields = scenario.run(session)
    fields = {
        "driver": driver.name,
        "hardware": driver.limits,
        "valid": driver.platform_error is None,
        "invalid_reason": driver.platform_error,
        "faults": driver.faults,
        "output": driver.output,
        **_compute_metric_fields(scenario, session, scenario_fields),
        **scenario_fields,
    }
    extra = {key: fields.pop(key) for key in fields.keys() - set(Result.__struct_fields__)}
    result = msgspec.structs.replace(description, **fields, extra=extra)
    _add_end_reasons(result, session)
    return result


def _compute_metric_fields(
    scenario: Scenario, session: ReplaySession, fields: ResultFields
) -> dict[str, Any]:
    segments = [session.reported_segment] if session.reported_segment else session.segments
    if not segments:
        return {}
    tables = build_tables(segments, session.truth, fields.get("steps", ()))
    metrics = COMMON_METRICS | {metric.key: metric for metric in (*scenario.metrics, scenario.ranking_metric)}
    values, draws = compute_metrics(metrics.values(), tables, scenario.seed)
    latencies = [values.pop(f"latency_ms.{name}") for name in Latency.__struct_fields__]
    groups = tables["requests"]["group"].filter(tables["requests"]["scored"]).to_numpy()
    return values | {
        "latency_ms": None if None in latencies else Latency(*latencies),
        "draws": {key: draws[key] for key in (CTR.key, scenario.ranks_by) if key in draws},
        "effective_users": bootstrap.count_effective_users(groups) if len(groups) else None,
        "series": compute_series(session.segments),
    }


def _add_end_reasons(result: Result, session: ReplaySession) -> None:
    """Set how the run ended, and why it has no score or no rank."""
    if termination := session.driver.termination:
        result.ended, result.ended_reason = termination.how, _describe_termination(termination, result)
    elif result.ctr is None:
        result.unscored_reason = result.unscored_reason or _get_unscored_reason(result, session)
    unscored_reason = result.unscored_reason if result.ranking_metric.get_value(result) is None else None
    result.unranked_reason = (
        result.invalid_reason or result.ended_reason or unscored_reason or result.unranked_reason
    )


def _describe_termination(termination: Termination, result: Result) -> str:
    if termination.how != "out_of_memory":
        return termination.reason
    offered = [rate for rate in result.series.offered_per_second if rate]
    when = f"at a load of {offered[-1]:,.0f} messages a second" if offered else "during the warm-up"
    return f"{termination.reason.removesuffix('.')} {when}."


def _get_unscored_reason(result: Result, session: ReplaySession) -> str:
    truth = session.truth
    if not result.requests:
        return (
            "No request was sent: the log has none past the warm-up, so lower warmup or raise request_share."
        )
    if (truth.reader[concatenate_requests(session.segments)["row"].to_numpy()] < 0).all():
        return "No request has a known user, so none can be scored: use a log with user ids."
    span_s = float(truth.end_ms - truth.time[truth.stream.kinds != Kind.UPDATE][0]) / 1000
    return (
        f"The log is too short to score: it spans {span_s:,.0f} s, and a request needs "
        f"{session.settings.window_s:g} s of log after it. Set warmup=0 and "
        f"window_s={max(1, int(span_s / 5))}, or use a longer log."
    )
