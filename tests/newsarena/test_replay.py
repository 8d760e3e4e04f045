import asyncio
import csv
import json
import signal
import subprocess

import polars as pl
import pytest

import newsarena as api
from recommenders import config
from runner.hosts import cores
from tests.newsarena.running import NEWSARENA, run_command
from tests.prerequisites import require_real_log
from tests.runner.factories import make_command
from tests.runner.scripted import Agent, make_response, serve_agent

PATIENT = ("--set", "deadline_ms=2000")


@pytest.fixture(scope="module")
def log():
    dataset = api.generate(1500)
    yield dataset.path  # noqa: PT022


def test_a_result_can_be_read_at_a_glance_and_django_is_never_loaded(log):
    done = run_command("replay", log, "--agent", "most_popular", python=["-X", "importtime"])
    assert done.stdout.splitlines()[0].endswith("(synthetic), scenario quality")
    assert done.stdout.splitlines()[2].startswith("CTR ")
    assert "polars" in done.stderr
    assert "django" not in done.stderr


def test_json_holds_all_that_is_needed_to_repeat_the_run(log, tmp_path):
    (tmp_path / "mine.toml").write_text('algorithm = "most_popular"\nwindow_s = 900')
    first = json.loads(
        run_command("replay", log, "--agent", tmp_path / "mine.toml", "--json", *PATIENT).stdout
    )
    again = api.replay(log, first["config"], first["scenario"], **first["settings"])
    assert (first["config"]["window_s"], first["dataset"]["digest"]) == (900, again.dataset.digest)
    assert (first["ctr"], tuple(first["ctr_ci95"])) == (again.ctr, again.ctr_ci95)
    assert first["rss_peak_mb"] >= first["rss_mean_mb"] > 10


def test_several_agents_make_one_table_with_paired_intervals(log, tmp_path):
    (tmp_path / "=twin.toml").write_text('algorithm = "most_popular"')
    agents = ("--agent", "random", "--agent", "most_popular", "--agent", "=twin.toml")
    best, twin, worst = csv.DictReader(
        run_command("replay", log, *agents, "--csv", *PATIENT, cwd=tmp_path).stdout.split("\n")
    )
    assert [(row["rank"], row["agent"]) for row in (best, twin, worst)] == [
        ("1", "most_popular"),
        ("1", "'=twin.toml"),
        ("3", "random"),
    ]
    assert (twin["tied_with_best"], worst["tied_with_best"]) == ("True", "False")
    assert (
        float(worst["behind_low"])
        < float(worst["ctr"]) - float(best["ctr"])
        < float(worst["behind_high"])
        < 0
    )


def test_a_comparison_records_every_run_of_every_agent(log, tmp_path):
    path = tmp_path / "record.parquet"
    best, _ = api.compare(log, ["random", "most_popular"], repeats=2, record=path, max_views=200)
    counts = pl.read_parquet(path).group_by("agent", "repeat").len().sort("agent", "repeat").rows()
    requests = best.summary.median.requests
    assert counts == [(name, repeat, requests) for name in ("most_popular", "random") for repeat in (1, 2)]


def test_an_agent_that_fails_to_start_does_not_discard_the_other_results(log):
    agents = ("--agent", "most_popular", "--command", "exit 3 # {port}")
    ranked, failed = json.loads(run_command("replay", log, *agents, "--json", *PATIENT).stdout)["agents"]
    assert (ranked["rank"], failed["rank"], failed["ended"]) == (1, None, "died")
    assert ranked["ctr"] > 0
    assert "ended before it opened its port" in failed["unranked_reason"]


def test_repeats_give_the_median_and_the_spread(log):
    done = run_command(
        "replay", log, "--agent", "most_recent", "--repeats", 3, "--set", "max_views=200", "--json"
    )
    report = json.loads(done.stdout)
    rates = [item["messages_per_second"] for item in report["repeats"]]
    assert report["spread"]["messages_per_second"] == [min(rates), max(rates)]
    assert report["ctr"] == sorted(item["ctr"] for item in report["repeats"])[1]


def test_a_run_that_went_badly_still_exits_0_and_says_why(log):
    done = run_command("replay", log, "--command", make_command("Dies").line)
    assert done.returncode == 0
    assert "Not ranked. The agent's process ended." in done.stdout
    assert "giving up" in done.stdout


def test_an_agents_words_cannot_control_the_terminal(log):
    class Sly(Agent):
        async def send_reply(self, articles, writer):
            writer.write(make_response(b"\x1b[2J[red]boo"))

    with serve_agent(Sly()) as url:
        done = run_command("replay", log, "--agent", url, "--set", "max_views=5")
    assert " [2J[red]boo" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "There is no agent"),
        (("--agent", "most_populr"), "most_popular"),
        (("--agent", "random", "--set", "limit"), "has no value"),
        (("--agent", "random", "--hardware", "huge"), "is unknown"),
        (("--agent", "http://localhost:1/", "--hardware", "small"), "behind a URL"),
        (("--agent", "random", "--record", "nowhere/record.parquet"), "directory that exists"),
        (("--command", "exit 3 # {port}"), "ended before it opened its port"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_traceback(log, arguments, cause):
    done = run_command("replay", log, *arguments, "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_check_exits_by_what_it_finds():
    class Wrong(Agent):
        async def send_reply(self, articles, writer):
            writer.write(make_response(b"hello"))

    with serve_agent(Agent()) as good, serve_agent(Wrong()) as bad:
        passed, failed = run_command("check", good), run_command("check", bad)
    assert (passed.returncode, failed.returncode, run_command("check", good).returncode) == (0, 1, 1)
    assert "not ORP's JSON" in failed.stdout


def test_tune_writes_a_config_and_keeps_the_last_one(log, tmp_path):
    (tmp_path / "most_popular-tuned.toml").write_text("kept")
    done = run_command("tune", "most_popular", log, "--trials", 2, "--set", "max_views=300", cwd=tmp_path)
    assert "which the search never saw" in done.stdout
    assert config.load(str(tmp_path / "most_popular-tuned-2.toml"))["algorithm"] == "most_popular"
    assert (tmp_path / "most_popular-tuned.toml").read_text() == "kept"


def test_help_loads_no_command():
    done = run_command("--help", python=["-X", "importtime"])
    assert "Replay a log at an agent" in done.stdout
    assert not any(heavy in done.stderr for heavy in ("polars", "numpy", "django", "aiohttp"))


def test_jupyter_can_compare_agents_inside_its_event_loop(log):
    async def run_cell():
        return api.compare(log, ["random", "most_popular"], max_views=500, deadline_ms=2000)

    assert [(item.rank, item.name) for item in asyncio.run(run_cell())] == [
        (1, "most_popular"),
        (2, "random"),
    ]


def test_three_hours_of_globo_score_as_published():
    result = api.replay(require_real_log("globo/three-hours.csv"), "most_popular", in_process=True)
    assert result.scored_requests == 37_649
    assert result.ctr_any_time == pytest.approx(0.052, abs=0.001)


def test_a_log_that_is_too_short_says_what_to_set():
    done = run_command("replay", require_real_log("plista"), "--agent", "most_popular")
    assert done.returncode == 0
    assert "too short to score" in done.stdout
    assert "warmup=0 and window_s=30" in done.stdout


def test_ctrl_c_ends_a_replay_that_waits_for_another(log):
    argv = [*NEWSARENA, "replay", log, "--agent", "random"]
    with cores.lock_cores(), subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as waiting:
        assert any("Waiting for another timed run" in line for line in waiting.stderr)
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(30) == 130
