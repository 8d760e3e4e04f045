"""The charts of one run: the scenario's charts first, then the time series."""

from portal.views.charts import Axis, Chart, Line
from runner.metrics import MIB, MS, RATE
from runner.result import Result
from runner.result_types import DriftCurve

TIME_AXIS = Axis("Time", "{:,.2f} s")
CURVES = {
    "ctr": Axis.from_metric("ctr"),
    "latency_p99_ms": Axis.from_metric("latency_ms.p99"),
    "cpu_percent": Axis.from_metric("cpu_percent"),
    "rss_mb": Axis("Memory", MIB),
}
MISS_COLOUR = 6
"""The index of red in the palette."""


def plot_run(result: Result, colour: int, under_load: bool) -> list[Chart]:
    charts = [_plot_drift(result.drift, colour)] if result.drift else []
    charts += [_plot_cost_by_load(result, colour)] if result.steps else []
    charts += [_plot_offered_load(result)] if under_load else []
    return [chart for chart in (*charts, *_plot_time_series(result, colour)) if chart]


def _plot_time_series(result: Result, colour: int) -> list[Chart]:
    series = result.series

    def plot_column(column: str, note: str) -> Chart:
        axis = CURVES[column]
        line = Line(axis.label, series.time_s, getattr(series, column), colour)
        return Chart(f"{axis.label} over time", TIME_AXIS, axis, [line], note=note)

    latencies = [
        Line("p99", series.time_s, series.latency_p99_ms, colour),
        Line("Median", series.time_s, series.latency_p50_ms, guide=True),
    ]
    deadline = f"The deadline is {result.settings.get('deadline_ms', 0):,g} ms."
    return [
        plot_column("ctr", "Within each slice of the run."),
        Chart("Latency over time", TIME_AXIS, Axis("Latency", MS), latencies, note=deadline),
        plot_column("cpu_percent", "100% is one core."),
        plot_column("rss_mb", "Resident, for the agent's whole process tree."),
    ]


def _plot_offered_load(result: Result) -> Chart:
    series = result.series
    lines = [
        Line("Offered", series.time_s, series.offered_per_second, guide=True),
        Line("Answered", series.time_s, series.answered_per_second, colour=2),
        Line("Deadline misses", series.time_s, series.deadline_miss_rate, MISS_COLOUR, right=True),
    ]
    note = "Messages leave on schedule, whether or not replies came."
    misses = Axis.from_metric("deadline_miss_rate")
    return Chart("Load offered and held", TIME_AXIS, Axis("Messages", RATE), lines, note=note, right=misses)


def _plot_cost_by_load(result: Result, colour: int) -> Chart:
    steps = sorted(result.steps, key=lambda step: step.load)
    loads = [step.load for step in steps]
    memory = Line("Peak memory", loads, [step.rss_peak_mb for step in steps], colour)
    cpu = Line("CPU", loads, [step.cpu_percent for step in steps], guide=True, right=True)
    portals = result.capacity_unit == "portals"
    return Chart(
        "Cost by portals" if portals else "Memory by load",
        Axis("Portals") if portals else Axis("Load", RATE),
        Axis.from_metric("rss_peak_mb"),
        [memory, cpu],
        note="The vertical line is the highest load held." if result.capacity else "",
        right=Axis.from_metric("cpu_percent"),
        marks=[result.capacity] if result.capacity else [],
    )


def _plot_drift(curve: DriftCurve, colour: int) -> Chart:
    lines = [
        Line("F1", curve.visit, curve.f1, colour),
        Line("Precision", curve.visit, curve.precision, colour + 1),
        Line("Recall", curve.visit, curve.recall, colour + 2),
    ]
    note = "Moving averages." + " Vertical lines mark where a new profile begins." * bool(curve.changes)
    score_axis = Axis("Score", "{:.3f}")
    return Chart("F1 over the visits", Axis("Visit"), score_axis, lines, note=note, marks=curve.changes)
