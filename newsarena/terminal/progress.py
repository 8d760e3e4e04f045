"""Progress on standard error: a bar in a terminal, and a line for each stage in a log."""

import sys
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


class ProgressBar:
    def __init__(self, every_stage: bool = True) -> None:
        self.prefix = self.stage = ""
        self.every_stage = every_stage
        self.console = Console(stderr=True, markup=False, highlight=False)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        # A refresh thread would take the GIL from the sender at unpredictable times, so there is none.
        self.bar = Progress(
            *columns,
            console=self.console,
            auto_refresh=False,
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self.task = self.bar.add_task("", total=1)

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def __call__(self, stage: str, fraction: float) -> None:
        stage = self.prefix + stage
        if stage != self.stage:
            self.stage = stage
            self.bar.reset(self.task, description=stage)
            if self.bar.disable and self.every_stage:
                self.print_line(stage)
        self.bar.update(self.task, completed=fraction, refresh=True)

    def print_line(self, line: str) -> None:
        self.console.print(line, soft_wrap=True)
