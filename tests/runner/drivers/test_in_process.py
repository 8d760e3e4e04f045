import polars as pl
import pytest

import newsarena
from recommenders import config
from tests.prerequisites import require_real_log


def replay_through_both_drivers(log, agent, directory, scenario="quality", **settings):
    """Return each driver's lists and score."""
    outputs = []
    for in_process in (False, True):
        record = directory / f"{in_process}.parquet"
        result = newsarena.replay(log, agent, scenario, in_process=in_process, record=record, **settings)
        assert (result.driver, result.ended) == ("in_process" if in_process else "http", "complete")
        outputs.append(
            (pl.read_parquet(record)["recommended"].to_list(), result.ctr_any_time, result.fallback_rate)
        )
    assert any(outputs[0][0])
    return outputs


@pytest.mark.parametrize("name", config.NAMES)
def test_every_built_in_gives_the_same_lists_as_over_http(synthetic_log, tmp_path, name):
    over_http, in_process = replay_through_both_drivers(synthetic_log, name, tmp_path, max_views=1000)
    assert over_http == in_process


def test_drift_gives_the_same_lists_as_over_http(short_log, tmp_path):
    over_http, in_process = replay_through_both_drivers(short_log, "knn_streams", tmp_path, "drift")
    assert over_http == in_process


@pytest.mark.parametrize("name", ["most_recent", "item_to_item"])
def test_an_orp_log_gives_the_same_lists_as_over_http(tmp_path, name):
    log = require_real_log("plista")
    over_http, in_process = replay_through_both_drivers(log, name, tmp_path, warmup=0, window_s=30)
    assert over_http == in_process


def test_a_run_that_exceeds_max_run_s_ends_as_too_slow(synthetic_log):
    result = newsarena.replay(synthetic_log, "blend", in_process=True, max_run_s=0.1)
    assert (result.ended, result.score) == ("too_slow", None)


@pytest.mark.parametrize(
    ("agent", "options", "cause"),
    [
        ("random", {"hardware": "small"}, "cannot limit hardware"),
        ("random", {"scenario": "steady"}, "under load"),
        ("http://127.0.0.1:9/", {}, "only over HTTP"),
    ],
)
def test_what_needs_a_server_is_refused(short_log, agent, options, cause):
    with pytest.raises(newsarena.InputError, match=cause):
        newsarena.replay(short_log, agent, in_process=True, **options)
