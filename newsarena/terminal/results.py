"""Prints one result, or a comparison, with the score first."""

import re

from rich import box
from rich.columns import Columns
from rich.console import Console
from rich.table import Table

from runner.compare import Standing, Summary
from runner.metrics import METRIC_GROUPS, METRICS, Metric
from runner.result import Result

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
FAULTS_SHOWN = 3
EXCERPT = 300
OUTPUT_CHARACTERS = 2000
COMPARED = ("deadline_miss_rate", "latency_ms.p99", "cpu_ms_per_1k_messages", "rss_peak_mb", "fallback_rate")


def create_console() -> Console:
    """Return a console that prints names and agents' output as text, never as markup."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 140
    return console


def sanitize(text: str) -> str:
    """Remove control characters, so that an agent's output cannot control the terminal."""
    return CONTROL.sub("", text)


def show_result(name: str, summary: Summary, repeats: int) -> None:
    console, result = create_console(), summary.median
    console.print(f"{name} on {_format_setup(result)}", style="dim", soft_wrap=True)
    console.print(f"\n{_format_headline(result)}", style="bold")
    if result.unranked_reason:
        console.print(sanitize(f"Not ranked. {result.unranked_reason}"), style="yellow", soft_wrap=True)
    if repeats > 1:
        console.print(f"The median of {repeats} runs; the least and greatest values are in brackets.")
    console.print()
    tables = [
        _make_group_table(title, metrics, summary, repeats > 1) for title, metrics in METRIC_GROUPS.items()
    ]
    console.print(Columns([table for table in tables if table.rows], padding=(1, 4)))
    if result.steps:
        console.print(_make_steps_table(result))
    if result.hardware:
        console.print(f"\nHardware: {result.hardware.means}", style="dim", soft_wrap=True)
    for fault in result.faults[:FAULTS_SHOWN]:
        console.print(sanitize(f"\n{fault.cause}"), style="yellow", soft_wrap=True)
        for label, text in (("sent", fault.message), ("got ", fault.reply or "nothing")):
            console.print(
                sanitize(f"  {label} {' '.join(text.split())[:EXCERPT]}"), style="dim", soft_wrap=True
            )
    if result.ended != "complete" and result.output:
        console.print(
            sanitize(f"\nThe agent's last output:\n{result.output[-OUTPUT_CHARACTERS:]}"), soft_wrap=True
        )


def show_standings(standings: list[Standing], repeats: int) -> None:
    console, best = create_console(), standings[0].summary.median
    ranking = best.ranking_metric
    shown = [ranking, *(METRICS[key] for key in COMPARED)]
    table = Table("#", "Agent", box=box.SIMPLE_HEAD, pad_edge=False)
    for label in (ranking.label, "Against the best (95%)", *(metric.label for metric in shown[1:])):
        table.add_column(label, justify="right")
    table.columns[1].overflow = "fold"
    for standing in standings:
        first, *rest = (
            _format_cell(metric, standing.summary, repeats > 1 and metric is ranking) for metric in shown
        )
        table.add_row(
            str(standing.rank or "–"), standing.name, first, _format_difference(standing, ranking), *rest
        )
    console.print(
        _format_setup(best) + (f"; medians of {repeats} runs" if repeats > 1 else ""),
        style="dim",
        soft_wrap=True,
    )
    console.print(table)
    if any(standing.difference and standing.difference.has_too_few_users for standing in standings):
        console.print(
            "The scored requests come from too few users for any lead to be significant.", style="yellow"
        )
    for standing in standings:
        if reason := standing.summary.median.unranked_reason:
            console.print(
                sanitize(f"{standing.name} is not ranked. {reason}"), style="yellow", soft_wrap=True
            )
            console.print(sanitize(standing.summary.median.output[-OUTPUT_CHARACTERS:]), soft_wrap=True)


def _format_setup(result: Result) -> str:
    label = " (synthetic)" if result.dataset.synthetic else ""
    return f"{result.dataset.name}{label}, scenario {result.scenario}" + ", in process" * (
        result.driver == "in_process"
    )


def _format_headline(result: Result) -> str:
    metric = result.ranking_metric
    line = f"{metric.label} {result.format_metric(metric)}"
    if interval := getattr(result, f"{metric.key}_ci95", None):
        line += f"  (95% interval {metric.format(interval[0])} to {metric.format(interval[1])})"
    if result.held is not None and result.valid:
        line += ". The load was held." if result.held else ". The load was not held."
    return line


def _format_cell(metric: Metric, summary: Summary, spread: bool) -> str:
    ends = summary.spread.get(metric.key)
    between = (
        f" [{metric.format(ends[0])}, {metric.format(ends[1])}]"
        if spread and ends and ends[0] != ends[1]
        else ""
    )
    return summary.median.format_metric(metric) + between


def _make_group_table(title: str, metrics: tuple[Metric, ...], summary: Summary, spread: bool) -> Table:
    table = Table(title, box=None, pad_edge=False)
    table.add_column(justify="right")
    for metric in metrics:
        if title != "Scenario" or metric.get_value(summary.median) is not None:
            table.add_row(metric.label, _format_cell(metric, summary, spread))
    return table


def _make_steps_table(result: Result) -> Table:
    misses, p99, cpu, memory = (METRICS[key] for key in (*COMPARED[:2], "cpu_percent", "rss_peak_mb"))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for label in (f"Load ({result.capacity_unit})", misses.label, p99.label, cpu.label, memory.label):
        table.add_column(label, justify="right")
    table.add_column("Held")
    for step in sorted(result.steps, key=lambda step: step.load):
        cells = (
            misses.format(step.deadline_miss_rate),
            p99.format(step.latency_p99_ms),
            cpu.format(step.cpu_percent),
        )
        table.add_row(
            f"{step.load:,.0f}",
            *cells,
            memory.format(step.rss_peak_mb),
            sanitize(f"No. {step.why_not}") if step.why_not else "Yes",
        )
    return table


def _format_difference(standing: Standing, metric: Metric) -> str:
    if not standing.behind:
        return "tied" if standing.tied else "best" if standing.rank == 1 else ""
    low, high = map(metric.format, standing.behind)
    return f"{'tied: ' if standing.tied else ''}{low} to {high}"
