"""The experiments of the two papers. Each prints its table, and saves its chart in `docs/`."""

from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.figure import QUICK


def save_chart(chart: Figure, file_name: str, dpi: int) -> None:
    """With `--quick`, render the chart and discard it."""
    output = BytesIO() if QUICK else Path(__file__).parents[2] / "docs" / file_name
    chart.savefig(output, format="png", dpi=dpi, metadata={"Software": None})
