"""Scores a segment's replies against the ground truth, giving the request table. Its columns:

| row, group | the request's row in the log, and its user's bootstrap group |
| scheduled_s, latency_ms | when it was due, and the time to its reply or timeout |
| failed, missed | it had no readable reply; it had none within the deadline |
| scored | its user is known and its window ends inside the log |
| limit, filled_slots, bad_slots | articles requested, returned, and unknown, withdrawn or repeated |
| fallback_slots | the articles that came from the fallback; null if the reply does not say |
| relevant | the articles that the user reads for the first time within the window |
| hit_ranks, late_hits | the slots with a hit, from 1; the number of hits that came after the deadline |
| recommended | the distinct articles of a scored reply that came in time |
| read_by_user, read_by_anyone, mentioned | of those, the ones that are read or mentioned later |
| later_reads | all later reads of those articles |
"""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runner.records import EMPTY, MessageResults, Outcome
from runner.scoring.ground_truth import Bools, GroundTruth
from runner.stream.id_remapping import Ints, find_sorted_index

CHUNK_SLOTS = 400_000
TIMED_OUTCOMES = [Outcome.OK, Outcome.BAD_STATUS, Outcome.UNREADABLE, Outcome.TIMEOUT]


class ReplyScorer:
    def __init__(self, results: MessageResults, truth: GroundTruth, deadline_s: float) -> None:
        self.results, self.truth, self.deadline_s = results, truth, deadline_s
        self.recommendation_counts = np.zeros(len(truth.item_keys), np.int64)

    def build_request_table(self) -> pl.DataFrame:
        """Also count each article's recommendations. Chunks keep the temporary arrays small."""
        chunks = self.results.iter_requests(CHUNK_SLOTS // self.results.limit)
        return pl.concat(self._score_chunk(messages, slots) for messages, slots in chunks)

    def _score_chunk(self, messages: Ints, slots: Ints) -> pl.DataFrame:
        results, truth = self.results, self.truth
        copies, rows = np.divmod(results.positions[messages][:, None], truth.rows)
        outcomes, latency_s = (
            results.outcomes[messages],
            results.completed_s[messages] - results.scheduled_s[messages],
        )
        is_in_time = ((outcomes == Outcome.OK) & (latency_s <= self.deadline_s))[:, None]
        is_scored = truth.is_scored(rows)

        is_filled = slots != EMPTY
        is_distinct = is_filled & ~_find_repeats(slots)
        slot_copies, ranks = truth.articles.find_origin(slots)
        items = np.where(is_distinct, truth.find_items(rows, ranks), -1)
        is_allowed = self._check_allowed(messages, items, slot_copies)
        items[slot_copies != copies] = -1

        first_read, last_read = truth.find_own_reads(rows, items)
        is_hit = is_scored & (rows < first_read) & (first_read <= truth.find_window_end(rows))
        if results.is_open_loop:
            # A read that was due before the reply arrived may have been seen by the agent, so it is no hit.
            request = np.nonzero(is_hit)[0]
            read_positions = copies[request, 0] * truth.rows + first_read[is_hit]
            is_hit[is_hit] = self._get_schedule(read_positions) >= results.completed_s[messages[request]]

        is_recommended = is_distinct & is_scored & is_in_time
        is_known = is_recommended & (items >= 0)
        later_reads = np.zeros(slots.shape, np.int64)
        later_reads[is_known] = truth.count_later_reads(
            np.broadcast_to(rows, items.shape)[is_known], items[is_known]
        )
        self.recommendation_counts += np.bincount(items[is_known], minlength=len(truth.item_keys))

        counted_slots = {
            "filled_slots": is_filled,
            "bad_slots": is_filled & ~is_allowed,
            "late_hits": is_hit & ~is_in_time,
            "recommended": is_recommended,
            "read_by_user": is_recommended & (last_read > rows),
            "read_by_anyone": later_reads > 0,
            "mentioned": is_known & (truth.last_mention[items] > rows),
        }
        relevant = truth.count_relevant_articles(rows[:, 0]) * is_scored[:, 0]
        latency_ms = np.where(np.isin(outcomes, TIMED_OUTCOMES), latency_s * 1000, np.nan)
        return pl.DataFrame(
            {
                "row": rows[:, 0].astype(np.int32),
                "group": truth.group[rows[:, 0]],
                "scheduled_s": results.scheduled_s[messages].astype(np.float32),
                "latency_ms": pl.Series(latency_ms.astype(np.float32), nan_to_null=True),
                "failed": outcomes != Outcome.OK,
                "missed": ~is_in_time[:, 0],
                "scored": is_scored[:, 0],
                "limit": np.full(len(messages), results.limit, np.uint8),
                "relevant": np.minimum(relevant, 2**16 - 1).astype(np.uint16),
                "fallback_slots": pl.Series(results.fallback_counts[messages]).replace(0, None) - 1,
                "hit_ranks": _list_ranks(is_hit & is_in_time),
                "later_reads": later_reads.sum(axis=1).astype(np.uint32),
                **{name: flags.sum(axis=1, dtype=np.uint8) for name, flags in counted_slots.items()},
            }
        )

    def _check_allowed(self, messages: Ints, items: Ints, slot_copies: Ints) -> Bools:
        """Return the slots whose article had been announced on this replica, and is not withdrawn."""
        truth, positions = self.truth, self.results.positions[messages][:, None]
        copies, rows = np.divmod(positions, truth.rows)
        is_known = (items >= 0) & ((copies - slot_copies) % truth.stream.replica_count == 0)
        # An article that an earlier loop announced is still known, though nobody reads it again.
        rows = np.where(slot_copies < copies, truth.rows - 1, rows)
        is_allowed: Bools = is_known & (slot_copies <= copies) & truth.can_recommend(rows, items)
        if self.results.is_open_loop:
            # An update that was sent after the request may overtake it on another connection.
            request, slot = np.nonzero(is_known & ~is_allowed)
            update = slot_copies[request, slot] * truth.rows + truth.find_first_update(items[request, slot])
            has_overtaken = self._get_schedule(update) < self.results.completed_s[messages[request]]
            is_allowed[request, slot] = has_overtaken & (update > positions[request, 0])
        return is_allowed

    def _get_schedule(self, positions: Ints) -> NDArray[np.float64]:
        """Return when the first message at each position was due, or infinity if this segment has none."""
        sorted_positions, scheduled_s = self._schedule_by_position
        index = find_sorted_index(sorted_positions, positions)
        return np.where(index < 0, np.inf, scheduled_s[index])

    @cached_property
    def _schedule_by_position(self) -> tuple[Ints, NDArray[np.float64]]:
        positions, scheduled_s = self.results.positions, self.results.scheduled_s
        if np.all(positions[1:] >= positions[:-1]):
            return positions, scheduled_s
        order = np.argsort(positions, kind="stable")
        return positions[order], scheduled_s[order]


def _find_repeats(slots: Ints) -> Bools:
    """Return the slots whose article appears earlier in the same reply."""
    repeats = np.zeros(slots.shape, bool)
    for distance in range(1, slots.shape[1]):
        repeats[:, distance:] |= slots[:, distance:] == slots[:, :-distance]
    return repeats


def _list_ranks(is_hit: Bools) -> pl.Series:
    ranks = is_hit * np.arange(1, is_hit.shape[1] + 1, dtype=np.uint8)
    return pl.Series(ranks).arr.to_list().list.filter(pl.element() > 0)
