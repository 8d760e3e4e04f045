"""Charts that compare agents."""

from portal.leaderboards.board import Board
from portal.leaderboards.columns import COSTS
from portal.leaderboards.rows import Row, find_pareto_front
from portal.views.charts import Axis, Chart, Line
from portal.views.runs.charts import CURVES
from runner.result import Result


def make_score_axis(board: Board) -> Axis:
    return Axis(board.metric.label, board.metric.pattern)


def plot_ranking(board: Board, rows: list[Row]) -> Chart:
    lines = [Line(r.label, [r.label], [r.score], r.colour, r.interval or r.spread) for r in rows]
    note = f"Error bars {'span the repeats' if board.metric.key == 'capacity' else 'are 95% intervals'}."
    note = f"{board.metric.description} {note if any(line.interval for line in lines) else ''}"
    title = f"{board.metric.label} by agent"
    return Chart(title, Axis("Agent"), make_score_axis(board), lines, "ranking", note)


def plot_against_cost(board: Board, rows: list[Row], page_rows: list[Row], cost: str) -> Chart:
    """Plot `page_rows` and the Pareto front of all `rows`. Only hosted agents have a cost."""
    key = COSTS[cost].key
    measured = [row for row in rows if row.hosted and row.metrics.get(key) is not None]
    front = find_pareto_front(measured, key)
    run_ids = {row.run for row in (*front, *page_rows)}
    points = [row for row in measured if row.run in run_ids]
    lines = [Line(row.label, [row.metrics[key]], [row.score], row.colour) for row in points]
    names = ", ".join(row.label for row in front)
    costs = [row.metrics[key] for row in points] or [0]
    lines += [Line("Pareto front", [r.metrics[key] for r in front], [r.score for r in front], guide=True)]
    return Chart(
        f"{board.metric.label} against cost",
        Axis.from_metric(key, log=0 < 30 * min(costs) < max(costs)),
        make_score_axis(board),
        lines,
        "scatter",
        f"Up and to the left is better. On the dashed Pareto front, unbeaten on both: {names}.",
    )


def plot_history(board: Board, rows: list[Row]) -> Chart:
    labels = [split.label for split in board.published_rounds]
    lines = [Line(row.label, labels, _get_round_scores(board, row), row.colour) for row in rows]
    note = "Each round is news that no agent had seen, so all scores move from round to round."
    title = f"{board.metric.label} over the rounds"
    return Chart(title, Axis("Round"), make_score_axis(board), lines, note=note)


def _get_round_scores(board: Board, row: Row) -> list[float | None]:
    round_rows = (row.rounds.get(split.pk) for split in board.published_rounds)
    return [round_row.score if round_row else None for round_row in round_rows]


def plot_comparison(results: list[tuple[Row, Result]]) -> list[Chart]:
    """Overlay the agents' curves. Durations differ, so the x axis is the fraction of the run."""
    drift = [Line(row.label, r.drift.visit, r.drift.f1, row.colour) for row, r in results if r.drift]
    changes = next((result.drift.changes for _, result in results if result.drift), [])
    charts = [Chart("F1 over the visits", Axis("Visit"), Axis.from_metric("f1"), drift, marks=changes)]
    if results[0][1].steps:
        return [
            _plot_by_load(results, "Memory by load", "rss_peak_mb", Axis.from_metric("rss_peak_mb")),
            _plot_by_load(results, "Latency by load", "latency_p99_ms", Axis.from_metric("latency_ms.p99")),
        ]
    for column, axis in CURVES.items():
        lines = [
            Line(row.label, [(index + 1) / len(values) for index in range(len(values))], values, row.colour)
            for row, result in results
            if (values := getattr(result.series, column))
        ]
        lengths_differ = len({len(line.x) for line in lines}) > 1
        note = "A longer run has more slices, so its curve swings more." * lengths_differ
        charts.append(Chart(axis.label, Axis("Share of the run", "{:.1%}"), axis, lines, note=note))
    return charts


def _plot_by_load(results: list[tuple[Row, Result]], title: str, field: str, axis: Axis) -> Chart:
    lines = [
        Line(row.label, [step.load for step in steps], [getattr(step, field) for step in steps], row.colour)
        for row, result in results
        if (steps := sorted((step for step in result.steps if step.held), key=lambda step: step.load))
    ]
    load = Axis("Load", f"{{:,.0f}} {results[0][1].capacity_unit}")
    return Chart(title, load, axis, lines, note="Only the loads that each agent held.")
