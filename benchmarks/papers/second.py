"""Nasraoui and others' scenarios D, M and R: `python -m benchmarks.papers.second`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import newsarena
from benchmarks.figure import QUICK, require_real_log
from benchmarks.papers import save_chart
from runner.compare import Standing

ORDERS = {"D": "drastic"} if QUICK else {"D": "drastic", "M": "natural", "R": "repeated"}
SHARED = {"fallback": False}
KNN = {"algorithm": "knn_streams", "visits": 30, "neighbours": 30}
TECNO = {
    "algorithm": "tecno_streams",
    "cells": 30,
    "tau": 50,
    "min_activation": 0.375,
    "groups": 5,
    "compress_every": 10,
}
AGENTS = {"kNN": KNN | SHARED, "TECNO": TECNO | SHARED}


def main() -> None:
    logs = {"synthetic": newsarena.generate(500 if QUICK else 20_000)}
    if not QUICK:
        paths = {"Globo": "globo/three-hours.csv", "NASA": "nasa"}
        logs = {name: newsarena.open_log(require_real_log(path)) for name, path in paths.items()} | logs
    chart = Figure(figsize=(10, 6.5), layout="constrained")
    grid = chart.subplots(len(logs), len(ORDERS), sharey="row", squeeze=False)
    print("| log | scenario | visits scored | kNN's F1 | TECNO's F1 | TECNO against kNN | paired test |")
    print("|---|---|--:|--:|--:|--:|---|")
    for row, (name, log) in zip(grid, logs.items(), strict=True):
        for axes, (letter, order) in zip(row, ORDERS.items(), strict=True):
            best, runner_up = newsarena.compare(log, AGENTS, "drift", order=order)
            knn, tecno = (best, runner_up) if best.name == "kNN" else (runner_up, best)
            knn_f1, tecno_f1 = knn.summary.median.f1 or 0, tecno.summary.median.f1 or 0
            print(
                f"| {name} | {letter} | {knn.summary.median.scored_requests:,} "
                f"| {knn_f1:.3f} | {tecno_f1:.3f} "
                f"| {tecno_f1 / knn_f1 - 1:+.0%} | {'tied' if runner_up.tied else f'{best.name} leads'} |",
                flush=True,
            )
            _draw_curves(axes, f"{name}, {letter} ({order})", [knn, tecno])
        row[0].set_ylabel("F1")
    for axes in grid[-1]:
        axes.set_xlabel("Scored visit")
    grid[0][0].legend(frameon=False, ncols=2)
    save_chart(chart, "drift.png", dpi=100)


def _draw_curves(axes: Axes, title: str, standings: list[Standing]) -> None:
    for standing in standings:
        if curve := standing.summary.median.drift:
            axes.plot(curve.visit, curve.f1, linewidth=0.8, label=standing.name)
            axes.vlines(
                np.array(curve.changes),
                0,
                1,
                transform=axes.get_xaxis_transform(),
                color="0.85",
                linewidth=0.6,
                zorder=0,
            )
    axes.set_title(title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    main()
