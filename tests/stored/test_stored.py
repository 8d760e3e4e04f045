"""Data that a released version stored still opens. Samples never change: a new version adds a directory.

The samples tested here are of one synthetic log, and of `most_popular` replayed on it.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import msgspec
import pytest

import newsarena
from tests.servers import Deployment

VERSIONS = sorted(Path(__file__).parent.glob("v*"))
pytestmark = pytest.mark.parametrize("stored", VERSIONS, ids=lambda directory: directory.name)


def test_a_stored_result_can_be_repeated_from_its_stored_dataset(stored):
    old = msgspec.json.decode((stored / "result.json").read_bytes(), type=newsarena.Result)
    new = newsarena.replay(stored / "dataset.parquet", old.config, old.scenario, **old.settings)
    assert (new.dataset.digest, new.dataset.synthetic) == (old.dataset.digest, True)
    assert (new.messages, new.scored_requests) == (old.messages, old.scored_requests)
    assert new.ctr_any_time == old.ctr_any_time > 0


def test_a_stored_portal_starts_with_its_leaderboard(stored, tmp_path):
    with closing(sqlite3.connect(tmp_path / "portal.sqlite3")) as database:
        database.executescript((stored / "portal.sql").read_text())
    with Deployment(tmp_path) as portal:
        portal.start_portal("--no-demo")
        [leader] = httpx.get(f"{portal.url}/api/v1/campaigns/stored/leaderboard").json()["items"]
        assert httpx.get(f"{portal.url}/runs/1/").status_code == 200
    assert leader["agent"] == "most_popular"
    assert leader["ctr"] == json.loads((stored / "result.json").read_text())["ctr"]
