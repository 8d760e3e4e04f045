"""Small logs, and agents to replay them at."""

import shlex
import sys
import tempfile
from pathlib import Path

import polars as pl

import newsarena
from runner.logs import Dataset, Info
from runner.logs.dataset import write_dataset
from runner.logs.schema import Kind
from tests.runner import scripted

START = 1_700_000_000_000


def make_click_log(views):
    """From (seconds, user, article) rows."""
    lines = [f"{START + round(at * 1000)},{user or ''},{article}" for at, user, article in views]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "log.csv").write_text("\n".join(["timestamp,user,item", *lines]))
        return newsarena.open_log(Path(directory, "log.csv"))


def make_dataset(rows, block_rows=1000):
    """From rows as they are stored, each a dict with the columns that matter."""
    defaults = {"kind": Kind.VIEW, "publisher": 1, "user": 0}
    table = pl.DataFrame(
        [defaults | row | {"time": START + row["time"]} for row in rows], infer_schema_length=None
    )
    directory = tempfile.TemporaryDirectory()
    write_dataset(
        iter([table.cast({"kind": pl.UInt8})]), Info(block_rows=block_rows), Path(directory.name, "log")
    )
    dataset = Dataset(Path(directory.name, "log"))
    dataset.scratch_directory = directory
    return dataset


def make_command(behaviour):
    return newsarena.Command(f"{shlex.join([sys.executable, scripted.__file__])} {{port}} {behaviour}")


def replay_at(agent, log, scenario="quality", **settings):
    """At a scripted agent. Deadlines are generous, unless the test is about them."""
    with scripted.serve_agent(agent) as url:
        return newsarena.replay(log, url, scenario, **{"deadline_ms": 2000} | settings)


def replay_until_valid(*arguments, **settings):
    """A hiccup of the machine makes a run under load invalid, as it should; then it is run again."""
    for _ in range(4):
        result = newsarena.replay(*arguments, **settings)
        if result.valid and not any("sender" in (step.why_not or "") for step in result.steps):
            break
    return result
