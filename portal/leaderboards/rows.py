"""Loading runs as ranked rows. No query here reads a run's `result`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import F, Max, Q, QuerySet
from msgspec import Struct, structs

from portal.campaigns.models import DatasetSplit, Entry, Track
from portal.eligibility import match_eligible, match_entered
from portal.formatting import get_agent_colour
from portal.runs.models import Run, match_kinds
from runner import bootstrap, ranking


class Row(Struct):
    """An agent on a board: the median run of its latest submission that ranks.

    In a round, a submission that does not rank has a row too, with a score of 0.
    """

    run: int
    track: int
    split: int
    submission: int
    repeat: int
    agent_id: int
    agent: str
    team_slug: str | None
    team: str | None
    hosted: bool
    state: str
    void_reason: str
    infrastructure_failed: bool
    may_have_seen_data: bool
    scoring_rule: int | None
    ranked: bool
    score: float
    metrics: dict[str, Any]
    """By metric key. A metric that was declared after the run has no entry."""

    rank: int = 0
    repeats: int = 1
    spread: tuple[float, float] | None = None
    rounds: "dict[int, Row]" = {}
    """In a standing, the pooled rows by split id."""

    # `board.fill_boards` sets these.
    estimate: ranking.Estimate | None = None
    unranked_reason: str = ""
    tied_above: "Row | None" = None
    tied_below: "Row | None" = None

    def get_metric(self, key: str) -> float:
        """Return the metric's value, or 0 if it was not measured."""
        return self.metrics.get(key) or 0

    @property
    def interval(self) -> ranking.Interval | None:
        draws = self.estimate.draws if self.estimate else None
        return None if draws is None else bootstrap.compute_interval(draws)

    @property
    def at_least(self) -> bool:
        return self.estimate is not None and self.estimate.is_lower_bound

    @property
    def tied_with(self) -> "list[Row]":
        return [row for row in (self.tied_above, self.tied_below) if row]

    @property
    def ranked_rounds(self) -> "dict[int, Row]":
        return {split_id: row for split_id, row in self.rounds.items() if row.ranked}

    @property
    def colour(self) -> int:
        return get_agent_colour(self.agent_id)

    @property
    def label(self) -> str:
        """The agent's name with its team's, since names are unique only within a team."""
        return f"{self.agent} ({self.team})" if self.team else self.agent


STORED_FIELDS = Row.__struct_fields__[: Row.__struct_fields__.index("rank")]


def load_rankings(tracks: list[Track], splits: list[DatasetSplit]) -> dict[tuple[int, int], list[Row]]:
    """Return the ranked rows by track id and split id. The caller checks that `splits` may be viewed."""
    ranks_by = {track.pk: track.ranks_by for track in tracks}
    runs = Run.objects.filter(match_entered(), track__in=ranks_by).order_by()
    in_practice = runs.filter(split__in=[split for split in splits if not split.is_round])
    in_rounds = runs.filter(split__in=[split for split in splits if split.is_round])
    boards: dict[tuple[int, int], dict[int, Row]] = defaultdict(dict)
    for row in (*_load_latest_ranked(in_practice), *_select_medians(_load_rows(in_rounds))):
        if not row.ranked:
            row.spread = None
            row.metrics = {"scored_requests": row.metrics.get("scored_requests"), ranks_by[row.track]: 0.0}
        boards[row.track, row.split][row.agent_id] = row
    return defaultdict(list, {key: rank_rows(rows.values()) for key, rows in boards.items()})


def find_best_submission(entry: Entry, submission_ids: Sequence[int]) -> int | None:
    """Return the one of `submission_ids` that would rank highest in practice on the lead track."""
    runs = Run.objects.filter(track=entry.campaign.lead_track, split__number=0).order_by()
    rule = runs.filter(match_eligible(), ranked=True).aggregate(rule=Max("scoring_rule", default=0))["rule"]
    rows = _select_medians(_load_rows(runs.filter(submission__in=submission_ids)), rule)
    ranked = [(row.score, row.submission) for row in rows if row.ranked]
    return max(ranked)[1] if ranked else None


def _load_rows(runs: QuerySet[Run]) -> list[Row]:
    runs = runs.annotate(
        run=F("id"),
        agent_id=F("submission__agent"),
        agent=F("submission__agent__name"),
        team_slug=F("submission__team__slug"),
        team=F("submission__team__name"),
        hosted=match_kinds(is_hosted=True),
        may_have_seen_data=match_kinds(can_memorise=True) & (Q(split__number=0) | Q(is_resend=True)),
    )
    return [Row(*values) for values in runs.values_list(*STORED_FIELDS)]


def _load_latest_ranked(runs: QuerySet[Run]) -> list[Row]:
    """Return a row for at least each agent's latest submission that ranks, older submissions first."""
    scored = runs.filter(score__isnull=False, void_reason="")
    rejected: set[int] = set()
    while True:
        group_by = ("track", "split", "scoring_rule", "submission__agent")
        latest = scored.exclude(pk__in=rejected).values(*group_by).annotate(latest=Max("submission"))
        loaded = _load_rows(runs.filter(submission__in=latest.values("latest")))
        newest_rule = max((row.scoring_rule or 0 for row in loaded if row.ranked), default=0)
        candidates = [row for row in loaded if row.ranked and row.scoring_rule == newest_rule]
        medians = _select_medians(loaded)
        # A submission with a scored repeat may still not rank. Then the query is repeated without it.
        unranked = {(row.submission, row.track) for row in medians if not row.ranked}
        run_ids = {row.run for row in candidates if (row.submission, row.track) in unranked}
        if run_ids <= rejected:
            return [row for row in medians if row.ranked]
        rejected |= run_ids


def _select_medians(runs: list[Row], scoring_rule: int | None = None) -> list[Row]:
    """Return one row for each submission, track and split. By default, each track's newest rule applies."""
    # A rerun replaces the run before it only with a result, or if that has none.
    has_result = {run.run for run in runs if run.state == Run.State.FINISHED and not run.void_reason}
    ordered = sorted(runs, key=lambda run: (run.run in has_result, run.run))
    current = {(run.track, run.submission, run.split, run.repeat): run for run in ordered}
    repeats = [
        ranking.Repeat(
            run, run.score, run.scoring_rule, is_valid=not (run.void_reason or run.infrastructure_failed)
        )
        for _, run in sorted(current.items())
    ]
    rows = []
    for _, on_track in groupby(repeats, attrgetter("run.track")):
        track_repeats = list(on_track)
        rule = scoring_rule or ranking.get_newest_rule(track_repeats)
        for _, group in groupby(track_repeats, attrgetter("run.submission", "run.split")):
            row, score, repeat_count, spread = ranking.select_median(list(group), rule)
            row.ranked, row.score = score is not None, score or 0
            row.repeats, row.spread = repeat_count, spread
            rows.append(row)
    return rows


def rank_rows(rows: Iterable[Row]) -> list[Row]:
    """Sort by descending score and set each `rank`. Equal scores share a rank."""
    ordered = sorted(rows, key=lambda r: (-r.score, not r.ranked, -r.get_metric("ctr"), r.submission))
    for row, rank in zip(ordered, ranking.assign_ranks([row.score for row in ordered]), strict=True):
        row.rank = rank
    return ordered


def compute_standing(rounds: list[list[Row]], ranks_by: str) -> tuple[list[Row], dict[int, int]]:
    """Return the rows pooled over `rounds`, and the weight of each split.

    A team may change its submission between rounds, so rows are pooled by team, and baselines by agent. A
    round without a ranked run counts as 0, so that failing a difficult round is no advantage.
    """
    counts = {rows[0].split: [row.get_metric("scored_requests") for row in rows] for rows in rounds if rows}
    weights = {split: int(max(split_counts)) for split, split_counts in counts.items()}
    by_competitor: dict[str | int, dict[int, Row]] = defaultdict(dict)
    for rows in rounds:
        for row in rows:
            by_competitor[row.team_slug or row.agent_id].setdefault(row.split, row)

    def combine_rounds(round_rows: dict[int, Row]) -> Row:
        *_, last = [row for row in round_rows.values() if row.ranked] or round_rows.values()
        metrics = last.metrics | {"scored_requests": total}
        for key in ("ctr", ranks_by):
            weighted = (weights[split] * row.get_metric(key) for split, row in round_rows.items())
            metrics[key] = sum(weighted) / (total or 1)
        may_have_seen_data = any(row.may_have_seen_data and row.ranked for row in round_rows.values())
        pooled = structs.replace(last, rounds=round_rows, spread=None, repeats=1, metrics=metrics)
        return structs.replace(pooled, score=metrics[ranks_by], may_have_seen_data=may_have_seen_data)

    total = sum(weights.values())
    return rank_rows(map(combine_rounds, by_competitor.values())), weights


def find_pareto_front(rows: Iterable[Row], cost_key: str) -> list[Row]:
    """Return the rows that no other row dominates on score and `cost_key`, by ascending cost."""
    front: list[Row] = []
    for row in sorted(rows, key=lambda row: (row.metrics[cost_key], -row.score)):
        if not front or row.score > front[-1].score:
            front.append(row)
    return front
