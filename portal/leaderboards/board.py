"""A track's leaderboard, for one split or pooled over the rounds, with its significance tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from django.db.models import Count, Prefetch, QuerySet
from django.http import Http404

from portal.campaigns.models import Campaign, DatasetSplit, Track
from portal.eligibility import get_unranked_reason
from portal.leaderboards.columns import COLUMNS
from portal.leaderboards.rows import Row, compute_standing, load_rankings
from portal.permissions import AnyUser, can_view_scores
from portal.run_queries import get_detail_queryset
from portal.runs.models import DRAW_TYPE, UNFINISHED, Run
from runner import bootstrap
from runner.metrics import Metric
from runner.ranking import Difference, Estimate, PairwiseTests

Status = Literal["practice", "round", "provisional", "final"]

STANDING = "standing"


def query_campaigns() -> QuerySet[Campaign]:
    """Return campaigns with the related rows that a board reads."""
    tracks = Prefetch("tracks", Track.objects.select_related("hardware"))
    return Campaign.objects.select_related("dataset").prefetch_related(tracks, "splits")


class ScoreDifference(NamedTuple):
    """The paired score difference between two rows."""

    ahead: Row
    behind: Row
    difference: Difference

    @property
    def is_real(self) -> bool:
        """Whether the paired test shows a lead that memorising the data cannot explain."""
        is_significant = self.difference.interval is not None and not self.difference.tied
        return is_significant and not self.ahead.may_have_seen_data


@dataclass(eq=False)
class Board:
    campaign: Campaign
    track: Track
    split: DatasetSplit | None
    """`None` for the standing."""
    user: AnyUser

    # `fill_boards` sets these.
    rows: list[Row] = field(default_factory=list)
    weights: dict[int, int] = field(default_factory=dict)
    """In a standing, the scored request count of each pooled split, by id."""
    pending_runs: int = 0

    @classmethod
    def select(cls, campaign: Campaign, user: AnyUser, track: str = "", round: str = "") -> "Board":
        """Select a board. The default is the first track, and its standing if a round is published."""
        named = [candidate for candidate in campaign.tracks.all() if track in ("", candidate.slug)]
        if not named:
            raise Http404(f"{campaign} has no such track.")
        board = cls(campaign, named[0], None, user)
        if board.track.in_rounds and (round == STANDING or (not round and board.published_rounds)):
            return board
        number = "0" if round in ("", "practice", STANDING) else round
        board.split = next((split for split in board.splits if str(split.number) == number), None)
        if not board.split:
            raise Http404(f"{board.track} has no such round.")
        return board

    @cached_property
    def splits(self) -> list[DatasetSplit]:
        in_rounds = self.track.in_rounds
        return [split for split in self.campaign.splits.all() if in_rounds or not split.is_round]

    @cached_property
    def published_rounds(self) -> list[DatasetSplit]:
        """The published rounds. Admins too see only these in the standing."""
        return [split for split in self.splits if split.is_round and split.published]

    @property
    def hidden(self) -> bool:
        return self.split is not None and not can_view_scores(self.user, self.split)

    @property
    def round(self) -> str:
        return str(self.split.number) if self.split else STANDING

    @property
    def label(self) -> str:
        return self.split.label if self.split else "Standing"

    @cached_property
    def metric(self) -> Metric:
        return self.track.ranking_metric

    @property
    def columns(self) -> dict[str, Metric]:
        return {key: metric for key, metric in COLUMNS.items() if key != self.metric.key}

    @property
    def sources(self) -> list[DatasetSplit]:
        return [] if self.hidden else [self.split] if self.split else self.published_rounds

    @cached_property
    def rounds(self) -> list[DatasetSplit]:
        return [split for split in self.splits if split.is_round]

    @property
    def status(self) -> Status:
        if self.split:
            return "round" if self.split.is_round else "practice"
        is_complete = bool(self.rounds) and self.published_rounds == self.rounds and not self.pending_runs
        return "final" if is_complete else "provisional"

    def fill(self) -> "Board":
        return fill_boards([self])[0]

    @cached_property
    def ranked_rows(self) -> list[Row]:
        return [row for row in self.rows if row.ranked]

    @cached_property
    def tests(self) -> PairwiseTests:
        """All of a board's pairs are one family, so no page, filter or selection changes a tie."""
        return PairwiseTests([row.estimate or Estimate(row.score) for row in self.ranked_rows])

    def get_difference(self, ahead: Row, behind: Row) -> ScoreDifference:
        run_ids = [row.run for row in self.ranked_rows]
        difference = self.tests.get_difference(run_ids.index(ahead.run), run_ids.index(behind.run))
        return ScoreDifference(ahead, behind, difference)

    @property
    def lead(self) -> ScoreDifference | None:
        return self.get_difference(*self.ranked_rows[:2]) if len(self.ranked_rows) > 1 else None

    @cached_property
    def tied_with_leader(self) -> list[Row]:
        return [row for index, row in enumerate(self.ranked_rows) if index and self.tests.is_tied(0, index)]


def fill_boards(boards: Sequence[Board]) -> list[Board]:
    """Load the boards' rows, ties and pending runs. The number of queries does not depend on the boards."""
    tracks = [board.track for board in boards]
    rankings = load_rankings(tracks, [split for board in boards for split in board.sources])
    _load_estimates([row for rows in rankings.values() for row in rows])
    unfinished = Run.objects.filter(state__in=UNFINISHED, track__in=tracks).order_by()
    counts = unfinished.values_list("track", "split").annotate(Count("pk"))
    pending = {(track, split): count for track, split, count in counts}
    for board in boards:
        by_split = [rankings[board.track.pk, split.pk] for split in board.sources]
        if board.split:
            board.rows = by_split[0] if by_split else []
        else:
            board.rows, board.weights = compute_standing(by_split, board.metric.key)
            for row in board.rows:
                _combine_estimates(row, board)
        splits = [board.split] if board.split else board.rounds
        board.pending_runs = sum(pending.get((board.track.pk, split.pk), 0) for split in splits)
        for index, (ahead, behind) in enumerate(pairwise(board.ranked_rows)):
            if board.tests.is_tied(index, index + 1):
                ahead.tied_below, behind.tied_above = behind, ahead
    return list(boards)


def _load_estimates(rows: list[Row]) -> None:
    """Set each row's `estimate`, or its `unranked_reason`."""
    ranked = {row.run: row for row in rows if row.ranked}
    columns = ("pk", "draws", "effective_users", "capacity_at_least")
    for pk, draws, users, is_lower_bound in Run.objects.filter(pk__in=ranked).values_list(*columns):
        row, values = ranked[pk], np.frombuffer(draws, DRAW_TYPE) if draws else None
        row.estimate = Estimate(row.score, values, users or 0, row.spread, is_lower_bound)
    unranked = {row.run: row for row in rows if not row.ranked}
    for run in get_detail_queryset().filter(pk__in=unranked):
        unranked[run.pk].unranked_reason = get_unranked_reason(run) or (
            "Its run has not ended." if run.active else "It was scored under an older rule."
        )


def _combine_estimates(row: Row, board: Board) -> None:
    splits = [split for split in board.published_rounds if split.pk in board.weights]
    row.unranked_reason = " ".join(
        f"{split}: {row.rounds[split.pk].unranked_reason if split.pk in row.rounds else 'It had no run.'}"
        for split in splits
        if split.pk not in row.ranked_rounds
    )
    estimates = {pk: round_row.estimate for pk, round_row in row.rounds.items() if round_row.estimate}
    draws = {pk: estimate.draws for pk, estimate in estimates.items() if estimate.draws is not None}
    if draws:
        by_round = [draws.get(split.pk, np.zeros(bootstrap.DRAWS)) for split in splits]
        # The same users may appear in every round, so the rounds' sample sizes do not add up.
        users = max(estimate.effective_users for estimate in estimates.values())
        pooled_draws = bootstrap.pool_draws(by_round, list(board.weights.values()))
        row.estimate = Estimate(row.score, pooled_draws, users)
