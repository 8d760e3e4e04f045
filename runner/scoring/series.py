"""A run's metrics over time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from runner.result_types import Series
from runner.scoring.evaluation import compute_value
from runner.scoring.metrics import COMMON_METRICS
from runner.scoring.segment import HISTOGRAM_BINS, Floats, SegmentStats, concatenate_requests

MAX_SLICES, MIN_SLICES = 120, 10
MIN_SLICE_S = 0.2
REQUESTS_PER_SLICE = 50
REQUEST_CURVES = {
    "ctr": "ctr",
    "latency_p50_ms": "latency_ms.p50",
    "latency_p99_ms": "latency_ms.p99",
    "deadline_miss_rate": "deadline_miss_rate",
}
"""The columns of `Series` that are a metric of each slice's requests."""


def compute_series(segments: Sequence[SegmentStats]) -> Series:
    # A request that was due after its segment ended early has no time on the clock.
    segments = [
        replace(segment, requests=segment.requests.filter(pl.col("scheduled_s") <= segment.duration_s))
        for segment in segments
        if segment.duration_s
    ]
    if not segments:
        return Series()
    requests = concatenate_requests(segments)
    starts = np.cumsum([0, *(segment.duration_s for segment in segments)])
    slice_count = min(starts[-1] / MIN_SLICE_S, len(requests) / REQUESTS_PER_SLICE)
    edges = np.linspace(0, starts[-1], int(np.clip(slice_count, MIN_SLICES, MAX_SLICES)) + 1)
    bin_ends = np.concatenate([np.linspace(*span, HISTOGRAM_BINS + 1)[1:] for span in pairwise(starts)])

    def compute_rates(times: Floats, amounts: list[Floats]) -> Floats:
        totals = np.interp(edges, np.append(0, times), np.append(0, np.cumsum(np.concatenate(amounts))))
        rates: Floats = np.diff(totals) / edges[1]
        return rates

    # Each request counts in the slice in which it was due.
    bounds = np.searchsorted(requests["scheduled_s"].to_numpy(), edges.astype(np.float32)).tolist()
    slices = [requests[start:stop] for start, stop in pairwise(bounds)]
    columns: dict[str, ArrayLike] = {
        name: [compute_value(COMMON_METRICS[key].formula, {"requests": rows}) for rows in slices]
        for name, key in REQUEST_CURVES.items()
    }
    columns["offered_per_second"] = compute_rates(bin_ends, [segment.offered for segment in segments])
    columns["answered_per_second"] = compute_rates(bin_ends, [segment.answered for segment in segments])
    samples = [segment.samples for segment in segments]
    times = np.concatenate([start + rows[:, 0] for start, rows in zip(starts, samples, strict=False)])
    if len(times):
        cpu_s = [np.diff(rows[:, 1], prepend=rows[:1, 1]) for rows in samples]
        columns["cpu_percent"] = 100 * compute_rates(times, cpu_s)
        columns["rss_mb"] = np.interp(edges[1:], times, np.concatenate(samples)[:, 2])
    rounded = {
        name: pl.Series(values=np.asarray(values, float), nan_to_null=True).round(5).to_list()
        for name, values in columns.items()
    }
    return Series(time_s=edges[1:].round(4).tolist(), **rounded)
