"""Results for programs: JSON and CSV."""

import csv
import sys
from typing import Any

import msgspec

from runner.compare import Standing, escape_formula
from runner.metrics import METRICS
from runner.result import Result


def format_json(standings: list[Standing], runs: dict[str, list[Result]]) -> str:
    """One agent's result; for several agents, `{"agents": [...]}`, best first."""
    entries = []
    for standing in standings:
        entry = _to_record(standing.summary.median)
        if len(runs[standing.name]) > 1:
            entry |= {
                "spread": standing.summary.spread,
                "repeats": [_to_record(result) for result in runs[standing.name]],
            }
        if len(standings) > 1:
            entry |= {
                "name": standing.name,
                "rank": standing.rank,
                "behind_ci95": standing.behind,
                "p_value": standing.difference and standing.difference.p_value,
                "tied": standing.tied,
            }
        entries.append(entry)
    return msgspec.json.encode(entries[0] if len(entries) == 1 else {"agents": entries}).decode()


def _to_record(result: Result) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(result).items() if key != "draws"}


def write_csv(standings: list[Standing]) -> None:
    rows = [_make_row(standing) for standing in standings]
    writer = csv.DictWriter(sys.stdout, list(rows[0]))
    writer.writeheader()
    writer.writerows({key: escape_formula(cell) for key, cell in row.items()} for row in rows)


def _make_row(standing: Standing) -> dict[str, Any]:
    result = standing.summary.median
    intervals = {"ctr": result.ctr_ci95, "behind": standing.behind}
    return {
        "rank": standing.rank,
        "agent": standing.name,
        **{key: measure.get_value(result) for key, measure in METRICS.items()},
        **{
            f"{name}_{end}": value
            for name, interval in intervals.items()
            for end, value in zip(("low", "high"), interval or (None, None), strict=True)
        },
        "tied_with_best": standing.tied,
        "capacity_at_least": result.capacity_at_least,
        "unranked_reason": result.unranked_reason,
        "dataset": result.dataset.name,
        "synthetic": result.dataset.synthetic,
        "scenario": result.scenario,
    }
