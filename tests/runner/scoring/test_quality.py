"""The vectorised scores against the rule, written out as plain loops."""

import math
from statistics import mean

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.logs.schema import Kind
from runner.records import MessageResults, MessageType, Outcome
from runner.scenarios.quality import Quality
from runner.scoring.evaluation import build_tables, compute_metrics
from runner.scoring.ground_truth import GroundTruth
from runner.scoring.metrics import COMMON_METRICS
from runner.scoring.segment import SegmentStats
from runner.stream.messages import MessageStream, StreamCursor
from tests.runner.factories import make_dataset

LIMIT, WINDOW_MS = 3, 5
articles = st.sampled_from([1, 2, 3, 4, 2**63 - 1])
rows = st.fixed_dictionaries(
    {
        "gap": st.integers(0, 3),
        "kind": st.sampled_from([Kind.VIEW] * 4 + list(Kind)),
        "publisher": st.sampled_from([1, 1, 1, 2]),
        "user": st.sampled_from([0, 1, 1, 2, 2**62]),
        "article": articles | st.just(0),
        "flag": st.sampled_from([0, 0, 1]),
        "reply": st.lists(articles | st.sampled_from([0, -5, 99, 10**30]), max_size=4),
        "late": st.sampled_from([False, False, False, True]),
    }
)


def compute_with_loops(log):
    views = [(at, row) for at, row in enumerate(log) if row["kind"] != Kind.UPDATE]
    tally = {key: [] for key in ("ctr", "ctr_any_time", "hit_rate", "mrr", "ndcg", "user_ctr", "global_ctr")}
    tally |= {key: [] for key in ("global_clicks", "invalid_rate", "bad_item_rate", "short_reply_rate")}
    for at, row in views:
        if row["kind"] not in (Kind.VIEW, Kind.REQUEST):
            continue
        site = [
            (i, other)
            for i, other in enumerate(log)
            if other["publisher"] == row["publisher"] and other["article"]
        ]
        reads = [(i, other) for i, other in site if other["kind"] != Kind.UPDATE]
        flags = {
            other["article"]: other["flag"] for i, other in site if other["kind"] == Kind.UPDATE and i < at
        }
        slots = row["reply"][:LIMIT]
        tally["short_reply_rate"].append(len(slots) < LIMIT)
        tally["bad_item_rate"] += [flags.get(slot) != 0 or slot in slots[:i] for i, slot in enumerate(slots)]
        if not row["user"] or row["time"] + WINDOW_MS > views[-1][1]["time"]:
            continue
        own = [(i, other) for i, other in reads if other["user"] == row["user"]]
        truth = {other["article"] for i, other in own if i > at and other["time"] <= row["time"] + WINDOW_MS}
        truth -= {other["article"] for i, other in own if i <= at}
        ranks = [i + 1 for i, slot in enumerate(slots) if slot in truth and slot not in slots[:i]]
        tally["ctr_any_time"].append(len(ranks) / LIMIT)
        ranks, slots = ([], []) if row["late"] else (ranks, slots)
        tally["ctr"].append(len(ranks) / LIMIT)
        if truth:
            best = sum(1 / math.log2(rank + 2) for rank in range(min(len(truth), LIMIT)))
            tally["hit_rate"].append(bool(ranks))
            tally["mrr"].append(1 / ranks[0] if ranks else 0)
            tally["ndcg"].append(sum(1 / math.log2(rank + 1) for rank in ranks) / best)
        for slot in set(slots):
            later = [other for i, other in reads if i > at and other["article"] == slot]
            tally["user_ctr"].append(any(other["user"] == row["user"] for other in later))
            tally["global_ctr"].append(bool(later))
            tally["global_clicks"].append(len(later))
            tally["invalid_rate"].append(not any(i > at and other["article"] == slot for i, other in site))
    return {key: mean(values) if values else None for key, values in tally.items()}


def compute_vectorized(log, count=None, reply=None, under_load=False):
    """Each message leaves a second after the last, and is answered in half that, or late in twice that."""
    stored = [
        {key: row.get(key, 0) for key in ("time", "kind", "publisher", "user", "article", "flag")}
        for row in log
    ]
    stream = MessageStream(make_dataset(stored, block_rows=7), Quality(warmup=0))
    messages = pl.concat(StreamCursor(stream).take(count or stream.messages_past_warmup))
    types, positions = messages["type"].to_numpy(), messages["position"].to_numpy()
    record = MessageResults(
        types, positions, np.arange(len(types), dtype=float), LIMIT, is_open_loop=under_load
    )
    record.outcomes[:], record.completed_s[:] = Outcome.OK, record.scheduled_s + 0.5
    for message in reversed(np.flatnonzero(types == MessageType.REQUEST).tolist()):
        row = log[positions[message] % len(log)]
        record.add_reply(message, reply(messages, message) if reply else row["reply"])
        record.completed_s[message] += 1.5 * row.get("late", 0) + row.get("slow", 0)
    truth = GroundTruth(stream, WINDOW_MS)
    segment = SegmentStats.from_results(record, truth, 100 if under_load else 1)
    return compute_metrics(COMMON_METRICS.values(), build_tables([segment], truth), seed=0)[0]


@settings(max_examples=150)
@given(st.lists(rows, min_size=8, max_size=40))
def test_every_measure_is_what_the_rule_says(log):
    log = [row for row in log if row["article"] or row["kind"] != Kind.UPDATE]
    log.append({"gap": 1, "kind": Kind.IMPRESSION, "publisher": 1, "user": 0, "article": 0})
    log = [row | {"time": sum(other["gap"] for other in log[: at + 1])} for at, row in enumerate(log)]
    actual, expected = compute_vectorized(log), compute_with_loops(log)
    assert {key: actual.get(key) for key in expected} == pytest.approx(expected)


def make_two_reads(**first):
    update, view = (
        {"time": 0, "kind": Kind.UPDATE, "publisher": 1},
        {"kind": Kind.VIEW, "publisher": 1, "user": 7},
    )
    return [
        update | {"article": 10},
        update | {"article": 20},
        view | {"time": 0, "article": 10, "reply": [20]} | first,
        view | {"time": 2, "article": 20, "reply": [20]},
        view | {"time": 6, "article": 10, "reply": [20]},
    ]


@pytest.mark.parametrize(("slow", "hits"), [(1.4, 1), (1.6, 0)])
def test_under_load_a_read_that_was_due_before_the_reply_is_no_hit(slow, hits):
    assert compute_vectorized(make_two_reads(slow=slow), under_load=True)["ctr"] == hits / LIMIT


def test_each_loop_is_scored_as_a_log_of_its_own():
    def get_loop_articles(messages, at):
        return [messages["article"][at // 8 * 8 + 1]]

    looped = compute_vectorized(make_two_reads(), count=24, reply=get_loop_articles)
    assert (looped["scored_requests"], looped["ctr"], looped["bad_item_rate"]) == (3, 1 / LIMIT, 0)


def test_an_earlier_loops_article_is_known_but_never_read_again():
    looped = compute_vectorized(make_two_reads(), count=24)
    assert (looped["ctr"], looped["bad_item_rate"]) == (1 / LIMIT / 3, 0)


def test_a_later_loops_article_is_unknown():
    assert (
        compute_vectorized(make_two_reads(), count=16, reply=lambda messages, _: [messages["article"][9]])[
            "bad_item_rate"
        ]
        == 0.5
    )


@pytest.mark.parametrize(("slow", "bad"), [(1.4, 1), (1.6, 0)])
def test_under_load_an_article_announced_before_the_reply_is_known(slow, bad):
    announce, other, read, *rest = make_two_reads(slow=slow)
    log = [announce, read, other, *(view | {"reply": []} for view in rest)]
    assert compute_vectorized(log, under_load=True)["bad_item_rate"] == bad
