import asyncio

import polars as pl
import pytest

from tests.runner.factories import START, make_click_log, replay_at
from tests.runner.scripted import Agent

# Seconds → the user, the article read, and the reply.
VIEWS = {
    0: (1, 10, [20, 10]),
    10: (2, 10, [30, 20]),
    60: (1, 20, [30, 30]),
    70: (None, 30, [10, 20]),
    100: (2, 20, [10, 30]),
    200: (1, 10, [30, 20]),
    300: (1, 30, [10, 20]),
    500: (2, 30, [10, 20]),
}
LATE = 200


class Example(Agent):
    async def recommend(self, message):
        at = (message.body["timestamp"] - START) // 1000
        await asyncio.sleep(0.6 if at == LATE else 0)
        return VIEWS[at][2]


def replay_example(**options):
    log = make_click_log((at, user, article) for at, (user, article, _) in VIEWS.items())
    return replay_at(Example(), log, limit=2, warmup=0, deadline_ms=500, **options)


def test_the_worked_example_scores_as_by_hand():
    result = replay_example()
    assert (result.scored_requests, result.requests, result.messages) == (5, 8, 19)
    assert (result.ctr, result.ctr_any_time, result.hit_rate, result.mrr) == (0.3, 0.4, 0.75, 0.625)
    assert result.ndcg == pytest.approx(0.5610, abs=5e-5)
    assert (result.deadline_miss_rate, result.error_rate) == (1 / 8, 0)
    assert result.latency_ms.p50 < 500 < result.latency_ms.max
    assert result.ctr_ci95[0] <= result.ctr <= result.ctr_ci95[1]
    assert result.cpu_percent is result.rss_peak_mb is result.hardware is None


def test_the_record_has_each_requests_fate(tmp_path):
    replay_example(record=tmp_path / "record.parquet")
    record = pl.read_parquet(tmp_path / "record.parquet")
    assert record["recommended"].to_list() == [reply for *_, reply in VIEWS.values()]
    assert record["hits"].to_list() == [1, 1, 1, 0, 0, 0, 0, 0]
    assert record["truth_size"].to_list() == [2, 1, 1, 0, 0, 1, 0, 0]
    assert record["missed"].to_list() == [at == LATE for at in VIEWS]
    assert [path.name for path in tmp_path.iterdir()] == ["record.parquet"]
