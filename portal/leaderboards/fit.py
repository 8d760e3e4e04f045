"""Which agents held a load within a memory limit. Only what was measured counts: nothing is extrapolated."""

from math import inf
from typing import NamedTuple

import msgspec

from portal.campaigns.models import Track
from portal.leaderboards.board import Board
from portal.leaderboards.rows import Row
from portal.runs.models import Run
from runner.result_types import Step


class Fit(NamedTuple):
    row: Row
    """The agent's row on the quality board."""
    track: Track
    run: int
    rate: float
    memory_mb: float


def get_machine_size(board: Board) -> tuple[float, float]:
    """Return the cores and the memory of the board's track, as a sort key."""
    if not board.track.hardware:
        return inf, inf
    limits = board.track.hardware.get_limits()
    return (limits.cores or inf) * limits.cpu_share, limits.memory_mb or inf


def describe_machine(track: Track) -> str:
    if not track.hardware:
        return "a worker with no limits"
    limits = track.hardware.get_limits()
    cores = f"{limits.cores} core{'s' * (limits.cores > 1)}" if limits.cores else "all cores"
    return f"{track.hardware} ({cores}{f' at {limits.cpu_share:.0%}' * (limits.cpu_share < 1)})"


def find_fits(quality: Board, under_load: list[Board], load: float, memory_mb: float) -> list[Fit]:
    """Return the agents that fit, by descending CTR, each with its run that used the least memory."""
    hosted = [(board.track, row) for board in under_load for row in board.rows if row.hosted]
    candidates = [(track, row) for track, row in hosted if row.get_metric("held_rate") >= load]
    runs = Run.objects.filter(pk__in=[row.run for _, row in candidates])
    steps = dict(runs.values_list("pk", "result__steps"))
    # Quality and load must come from one submission, since an agent's config may change.
    quality_rows = {row.submission: row for row in quality.rows}
    fits = [
        Fit(quality_rows[row.submission], track, row.run, rate, memory)
        for track, row in candidates
        for rate, memory in _get_held_loads(row, msgspec.convert(steps[row.run], list[Step]))
        if row.submission in quality_rows and rate and memory and rate >= load and memory <= memory_mb
    ]
    smallest = {fit.row.agent_id: fit for fit in sorted(fits, key=lambda fit: -fit.memory_mb)}
    return sorted(smallest.values(), key=lambda fit: (-fit.row.get_metric("ctr"), fit.memory_mb))


def _get_held_loads(row: Row, steps: list[Step]) -> list[tuple[float | None, float | None]]:
    """Return each rate that the run held, with the peak memory at that rate."""
    held = [step for step in steps if step.held]
    if not held:
        return [(row.metrics.get("held_rate"), row.metrics.get("rss_peak_mb"))]
    # A step's load is in messages/s or portals. In both cases the highest one equals `held_rate`.
    per_unit = row.get_metric("held_rate") / max(step.load for step in held)
    return [(step.load * per_unit, step.rss_peak_mb) for step in held]
