"""Leaderboard entries, which are the same in CSV, JSON and the API."""

import csv
from typing import Any

from django.http import HttpResponse, JsonResponse
from msgspec import structs
from ninja import Field, Schema
from pydantic import create_model

from portal.leaderboards.board import Board, Status
from portal.leaderboards.columns import EXPORTED
from portal.leaderboards.rows import Row
from runner.compare import escape_formula


class _ScoreFields(Schema):
    rank: int
    agent: str
    team: str | None = Field(description="Null for a baseline.")
    hosted: bool
    ranks_by: str
    score: float = Field(description="The value of `ranks_by`: the median run's, or the rounds' pooled.")
    score_low: float | None = Field(description="The 95% interval's ends. A capacity has none.")
    score_high: float | None
    at_least: bool = Field(description="The capacity search ended before the agent's limit.")
    tied_above: bool = Field(description="A paired test cannot tell it from the agent above.")
    tied_below: bool
    repeats: int
    repeats_min: float | None
    repeats_max: float | None


_METRIC_TYPES: dict[str, Any] = dict.fromkeys(EXPORTED, (float | None, ...))
_MetricFields: Any = create_model("_MetricFields", __base__=_ScoreFields, **_METRIC_TYPES)


class LeaderboardEntry(_MetricFields):  # type: ignore[misc]
    scored_requests: int | None
    track: str
    round: str
    synthetic: bool
    scoring_rule: int | None
    agent_id: int
    submission: int
    run: int
    unranked_reason: str = Field(description="Why a round counts as 0 for it. Empty if none does.")
    may_have_seen_data: bool = Field(description="It could have had the data before, so no lead is real.")
    status: Status
    pooled_rounds: str = Field(description="In a standing: its rounds' numbers, separated by spaces.")
    pending_runs: int = Field(description="Queued and running runs that may change the board.")


def make_entries(board: Board, rows: list[Row]) -> list[LeaderboardEntry]:
    pooled_rounds = [] if board.split else board.published_rounds
    board_fields = {
        "ranks_by": board.metric.key,
        "track": board.track.slug,
        "round": board.round,
        "synthetic": board.campaign.dataset.synthetic,
        "status": board.status,
        "pooled_rounds": " ".join(str(split.number) for split in pooled_rounds),
        "pending_runs": board.pending_runs,
    }
    return [LeaderboardEntry.model_validate(_get_row_fields(row) | board_fields) for row in rows]


def _get_row_fields(row: Row) -> dict[str, Any]:
    fields = structs.asdict(row) | {name: row.metrics.get(metric.key) for name, metric in EXPORTED.items()}
    fields["score_low"], fields["score_high"] = row.interval or (None, None)
    fields["repeats_min"], fields["repeats_max"] = row.spread or (None, None)
    fields["tied_above"], fields["tied_below"] = bool(row.tied_above), bool(row.tied_below)
    return fields | {"at_least": row.at_least, "scored_requests": row.metrics.get("scored_requests")}


def export_board(board: Board, rows: list[Row], suffix: str) -> HttpResponse:
    records = [entry.model_dump() for entry in make_entries(board, rows)]
    response: HttpResponse
    if suffix == "json":
        response = JsonResponse({"items": records, "count": len(records)})
    else:
        # The byte order mark makes a spreadsheet read names as UTF-8.
        response = HttpResponse("\ufeff", content_type="text/csv; charset=utf-8")
        cells = (map(escape_formula, record.values()) for record in records)
        csv.writer(response).writerows([LeaderboardEntry.model_fields, *cells])
    name = f"{board.campaign.slug}-{board.track.slug}-{board.round}.{suffix}"
    response["Content-Disposition"] = f'attachment; filename="{name}"'
    return response
