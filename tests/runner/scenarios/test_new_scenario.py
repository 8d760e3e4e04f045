"""One new file adds a scenario that ranks by a new metric."""

import json
import os
import subprocess
import sys

import pytest

SCENARIO = '''
import polars as pl

from runner.scenarios.quality import Quality
from runner.scoring.metrics import HAS_RELEVANT, SHARE, Metric, Ratio


class FirstSlot(Quality, frozen=True, kw_only=True):
    """Only the first slot counts."""

    name = "first_slot"
    ranking_metric = Metric(
        "top_hit_rate", "Top hit rate", SHARE, "Hits in slot 1.",
        Ratio(pl.col("hit_ranks").list.contains(1), where=HAS_RELEVANT),
    )

    def run(self, session):
        return super().run(session) | {"undeclared": 7}
'''
MAIN = """
import os
import runner.scenarios
runner.scenarios.__path__.append(os.getcwd())
from newsarena.cli import main
main()
"""


@pytest.fixture
def replay(short_log, tmp_path):
    (tmp_path / "first_slot.py").write_text(SCENARIO)
    argv = [sys.executable, "-c", MAIN, "replay", os.fspath(short_log.path), "--scenario=first_slot"]
    agents = ["--agent=random", "--agent=most_popular", "--set=deadline_ms=2000"]
    return lambda *options: subprocess.check_output([*argv, *agents, *options], cwd=tmp_path, text=True)


def test_the_metric_gets_a_value_an_interval_and_a_paired_test_and_other_keys_are_kept(replay):
    best, worst = json.loads(replay("--json"))["agents"]
    assert best["top_hit_rate_ci95"][0] < best["top_hit_rate"] < best["hit_rate"]
    assert worst["behind_ci95"][0] < worst["top_hit_rate"] - best["top_hit_rate"] < worst["behind_ci95"][1]
    assert best["extra"] == {"undeclared": 7}


def test_the_metric_is_in_the_table_and_in_the_export(replay):
    assert "Top hit rate" in replay()
    assert "top_hit_rate" in replay("--csv").splitlines()[0].split(",")
