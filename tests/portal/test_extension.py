"""A new kind of agent, and a scenario with a new ranking metric, need no other change to the portal."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from portal.agents.kinds import KINDS, AgentKind
from portal.runs.models import Run
from portal.services.agents import register_agent
from portal.services.submissions import submit_agent
from runner.agents import Command
from tests.portal.contest import QUICK_SETTINGS, read_page, run_worker
from tests.portal.factories import add_track, make_campaign, make_due
from tests.portal.results import get_board, get_text
from tests.servers import Deployment


class CommandKind(AgentKind):
    name, label, form_slug, input_names = "command", "hosted command", "config", ("line",)
    can_memorise = True

    def validate(self, line):
        return {"config": {"line": line}}

    def make_spec(self, fields):
        return Command(fields["config"]["line"])

    def format_definition(self, fields):
        return fields["config"]["line"]


@pytest.mark.django_db(transaction=True)
def test_a_new_kind_is_submitted_run_and_ranked(monkeypatch, client, login_as, dataset, team, owner):
    monkeypatch.setitem(KINDS, "command", CommandKind())
    campaign = make_campaign(dataset, rounds=1)
    add_track(campaign, "quality", "second")
    campaign.tracks.update(settings=QUICK_SETTINGS)
    argv = [sys.executable, "-m", "recommenders", '{"algorithm": "most_popular"}']
    agent = register_agent(team, owner, "Ours", line=shlex.join(argv) + " --port {port}")
    assert (agent.kind, agent.is_verified, agent.can_be_submitted) == ("command", False, True)

    submit_agent(campaign, agent, owner)
    make_due(campaign, 1)
    run_worker()
    [row] = get_board(client, campaign)
    assert (row["hosted"], row["may_have_seen_data"]) == (True, True)
    assert row["ctr"] > 0 < row["rss_peak_mb"]
    assert Run.objects.filter(split__number=1, ranked=True).count() == 2
    assert "Ours" in read_page(client, "leaderboards:overview", campaign)
    own, public = (get_text(viewer.get(agent.get_absolute_url())) for viewer in (login_as(owner), client))
    assert "hosted command" in public
    assert ("--port" in own, "--port" in public) == (True, False)


SCENARIO = """
from runner.scenarios.base import Scenario
from runner.scoring.metrics import HITS, IS_SCORED, Metric, Ratio

class Hits(Scenario, frozen=True, kw_only=True):
    name = "hits"
    ranking_metric = Metric("mean_hits", "Mean hits", "{:.3f}", "Per request.", Ratio(HITS, where=IS_SCORED))
"""
RANK_BY_NEW_METRIC = """
import json, sys
import runner.scenarios
runner.scenarios.__path__.append(sys.argv[1])
runner.scenarios.load_scenarios.cache_clear()

import portal
portal.setup()
from django.core.management import call_command
from django.test import Client
from portal.datasets.models import Dataset
from portal.services.queue import enqueue_runs
from portal.worker.imports import store_dataset_file
from runner import logs
from runner.run import run
from tests.portal import factories, results

call_command("migrate", verbosity=0)
store_dataset_file(Dataset.objects.create(name="Synthetic log"), logs.generate(2000))
campaign = factories.make_campaign(Dataset.objects.get(), rounds=1)
track = factories.add_track(campaign, "hits", max_views=300, window_s=60)
submission, split = results.make_submission(campaign, "a", algorithm="most_popular"), campaign.splits.last()
result = run(split.dataset.open(), track.create_scenario(), submission.get_spec())
stored = results.store_result(enqueue_runs(submission, track, split)[0], result)
results.publish_rounds(campaign, 1)

client, query = Client(SERVER_NAME="localhost"), {"track": "hits", "round": "standing"}
[row] = results.get_board(client, campaign, **query)
paths = ["/campaigns/contest/leaderboard/", "/campaigns/contest/leaderboard.csv", stored.get_absolute_url()]
print(json.dumps([result.mean_hits, row, [results.get_text(client.get(path, query)) for path in paths]]))
"""


def test_a_new_ranking_metric_reaches_the_standing_the_pages_and_the_exports(tmp_path):
    (scenario_directory := tmp_path / "scenarios").mkdir()
    (scenario_directory / "hits.py").write_text(SCENARIO)
    with Deployment(tmp_path / "home", PYTHONPATH=str(Path(__file__).parents[2])) as portal:
        process = portal.start(sys.executable, "-c", RANK_BY_NEW_METRIC, str(scenario_directory))
        assert process.wait() == 0, portal.read_output(process)
        expected, row, (board, export, run_page) = json.loads(portal.read_output(process).splitlines()[-1])
    assert row["ranks_by"] == "mean_hits"
    assert row["score_low"] < row["score"] == row["mean_hits"] == pytest.approx(expected)
    assert f"a leads: Mean hits {expected:.3f}" in board
    assert ",mean_hits," in export
    assert f"Mean hits{expected:.3f}" in run_page
