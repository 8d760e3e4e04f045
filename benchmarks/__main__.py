"""`python -m benchmarks [--quick] [NAME...]` prints a Markdown table for each benchmark.

A crash fails the command, and so does a missing prerequisite under `CI=true`. A missed target does not.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.figure import QUICK, Figure, MissingPrerequisite

# At full size these overwrite the charts in docs/, so only `--quick` includes them by default.
PAPERS = ["papers.first", "papers.second"]


def format_row(figure: Figure) -> str:
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
    status = {True: ": met", False: ": **missed**", None: ""}[figure.met]
    return f"| {figure.label} | {f'{value} {figure.unit}'.strip()} | {figure.target}{status} |"


def run_benchmark(name: str) -> None:
    module = import_module(f"benchmarks.{name}")
    if name in PAPERS:
        module.main()
        return
    print("| | measured | target |\n|---|--:|---|", flush=True)
    for figure in module.main():
        print(format_row(figure), flush=True)


if __name__ == "__main__":
    paths = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    benchmarks = [path.stem for path in paths if "\ndef main(" in path.read_text()]
    available = benchmarks + PAPERS
    requested = [argument for argument in sys.argv[1:] if argument != "--quick"]
    for name in requested or (available if QUICK else benchmarks):
        if name not in available:
            sys.exit(f"Unknown benchmark {name!r}; choose from {', '.join(available)}.")
        print(f"\n## {name}\n", flush=True)
        try:
            run_benchmark(name)
        except MissingPrerequisite as error:
            if os.environ.get("CI") == "true":
                sys.exit(f"Benchmark {name} cannot run under CI=true: {error}.")
            print(f"\nNot run: {error}.")
