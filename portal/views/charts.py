"""Python describes a chart; `chart.html` and `static/portal/charts.js` draw it, with its table."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import msgspec
from msgspec import Struct

from runner.metrics import METRICS, NOT_MEASURED


class Axis(Struct):
    label: str
    pattern: str = "{:,.0f}"
    """A format string with the unit, such as `{:,.1f} ms` or `{:.2%}`. Strings are not formatted."""
    log: bool = False

    @classmethod
    def from_metric(cls, key: str, log: bool = False) -> Self:
        return cls(METRICS[key].label, METRICS[key].pattern, log)

    def format_value(self, value: float | str | None) -> str:
        if value is None:
            return NOT_MEASURED
        return value if isinstance(value, str) else self.pattern.format(value)


class Line(Struct):
    """One series. Its `x` are numbers, or text for categories."""

    label: str
    x: Sequence[float | str]
    y: Sequence[float | None]
    colour: int | None = None
    """An index into the palette. By default, the line's own index."""
    interval: tuple[float, float] | None = None
    """The error bar, in a ranking chart."""
    guide: bool = False
    """Whether to draw it as a dashed grey reference line."""
    right: bool = False
    """Whether to plot it against the right-hand axis."""


class Chart(Struct):
    """`ranking` and `scatter` take a series of one point for each agent."""

    title: str
    x: Axis
    y: Axis
    lines: list[Line]
    kind: Literal["line", "bar", "ranking", "scatter"] = "line"
    note: str = ""
    right: Axis | None = None
    marks: Sequence[float] = ()
    """The x values to mark with a vertical line."""

    def __bool__(self) -> bool:
        return any(y is not None for line in self.lines for y in line.y)

    def to_builtins(self) -> Any:
        return msgspec.to_builtins(self)

    def to_table(self) -> list[list[str]]:
        """Return the chart's values as rows of text, with the header first."""
        if self.kind == "scatter":
            points = [
                (a.label, self.x.format_value(a.x[0]), self.y.format_value(a.y[0]))
                for a in self.lines
                if not a.guide
            ]
            return [["Agent", self.x.label, self.y.label], *map(list, points)]
        columns = [
            (self.right if line.right and self.right else self.y, dict(zip(line.x, line.y, strict=True)))
            for line in self.lines
        ]
        x_values: list[Any] = list(dict.fromkeys(x for line in self.lines for x in line.x))
        if not isinstance(x_values[0], str):
            x_values.sort()
        rows = [
            [self.x.format_value(x), *(axis.format_value(ys[x]) if x in ys else "" for axis, ys in columns)]
            for x in x_values
        ]
        return [[self.x.label, *(line.label for line in self.lines)], *rows]
