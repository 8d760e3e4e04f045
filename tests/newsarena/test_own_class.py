"""A user's own class is an agent, given as a file, a directory, a config or the class itself."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

import newsarena
from tests.newsarena.running import run_command

EXAMPLE = Path(__file__).parents[2] / "examples" / "trending.py"
SETTINGS = {"deadline_ms": 2000}
HEADER = "from newsarena import Recommender\n"
TEMPLATE = f"""import numpy
{HEADER}class Mine(Recommender):
    def candidates(self, request):
        return {{}}
"""
FAILING = TEMPLATE.format("[1 // 0]").replace("Mine", "Failing")
NOTEBOOK = f"""
{EXAMPLE.read_text()}
import newsarena
log = newsarena.generate(400)
for in_process in (False, True):
    result = newsarena.replay(log, {{"algorithm": Trending, "half_life_s": 90}}, in_process=in_process)
    print(result.agent, result.config["half_life_s"], result.ctr_any_time, result.source_digest)
"""
BOTH_DRIVERS = pytest.mark.parametrize("in_process", [False, True])


@pytest.fixture(scope="module")
def log():
    return newsarena.generate(400)


def write_files(directory, **sources):
    directory.mkdir(exist_ok=True)
    for name, source in sources.items():
        (directory / name.replace("_", ".")).write_text(source)
    return directory


def test_a_file_is_compared_with_a_built_in_and_its_result_can_be_repeated(log):
    printed = run_command("replay", log.path, "--agent", EXAMPLE, "--agent", "random", "--json").stdout
    best, _ = json.loads(printed)["agents"]
    assert (best["agent"], best["config"]["half_life_s"]) == ("Trending", 600)
    assert best["source_digest"] == hashlib.sha256(EXAMPLE.read_bytes()).hexdigest()
    assert best["rss_peak_mb"] < 70
    assert newsarena.replay(log, best["config"], in_process=True).ctr_any_time == best["ctr_any_time"] > 0


def test_a_class_without_a_file_runs_through_both_drivers():
    over_http, in_process = subprocess.check_output([sys.executable, "-c", NOTEBOOK], text=True).splitlines()
    assert over_http == in_process
    assert over_http.startswith("Trending 90.0 0.")


@BOTH_DRIVERS
def test_directories_have_parameters_and_modules_of_their_own(log, tmp_path, in_process):
    main = "from model import Model\n" + "class Mine(Model):\n    pass\n"
    models = {
        "trending": EXAMPLE.read_text().replace("Trending", "Model"),
        "empty": TEMPLATE.format("[]").replace("Mine", "Model"),
    }
    manifest = 'algorithm = "main.py:Mine"\nfallback = false\n'
    agents = {
        name: write_files(tmp_path / name, main_py=main, model_py=model, agent_toml=manifest)
        for name, model in models.items()
    }
    trending, empty = (
        row.summary.median for row in newsarena.compare(log, agents, in_process=in_process, **SETTINGS)
    )
    assert trending.ctr > empty.ctr == 0
    assert trending.source_digest != empty.source_digest


def test_a_directory_can_hold_a_command(log, tmp_path):
    server = EXAMPLE.with_name("agent.py").read_text()
    write_files(tmp_path, server_py=server, agent_toml=f'command = "{sys.executable} server.py {{port}}"')
    result = newsarena.replay(log, tmp_path, **SETTINGS)
    assert (result.ctr > 0, result.fallback_rate) == (True, None)


@BOTH_DRIVERS
@pytest.mark.parametrize(("candidates", "fallback_rate"), [("[]", 1), ("numpy.arange(1000, 1009)", 0)])
def test_a_result_shows_how_much_the_fallback_filled(log, tmp_path, in_process, candidates, fallback_rate):
    source = TEMPLATE.format(candidates)
    result = newsarena.replay(log, write_files(tmp_path, mine_py=source) / "mine.py", in_process=in_process)
    assert (result.fallback_rate, result.error_rate) == (fallback_rate, 0)


@BOTH_DRIVERS
def test_an_exception_ends_only_that_agents_run_with_a_traceback_into_its_file(log, tmp_path, in_process):
    path = write_files(tmp_path, mine_py=FAILING) / "mine.py"
    printed = run_command(
        "replay", log.path, "--agent", path, "--agent", "random", *["--in-process"] * in_process
    ).stdout
    assert f'Traceback (most recent call last):\n  File "{path}", line 5, in candidates' in printed
    assert f"{path} is not ranked" in printed
    assert "best" in printed


def test_tune_writes_a_config_that_names_the_file(log, tmp_path):
    options = (
        "--trials",
        3,
        "--param",
        "max_reads=9",
        "--range",
        "half_life_s=100:200",
        "--set",
        "window_s=30",
    )
    assert run_command("tune", EXAMPLE, log.path, *options, cwd=tmp_path).returncode == 0
    result = newsarena.replay(log, tmp_path / "Trending-tuned.toml", in_process=True)
    assert (result.agent, result.config["max_reads"]) == ("Trending", 9)


def test_check_starts_a_class_and_shows_its_traceback(tmp_path):
    passed, failed = (
        run_command("check", path) for path in (EXAMPLE, write_files(tmp_path, mine_py=FAILING) / "mine.py")
    )
    assert (passed.returncode, failed.returncode) == (0, 1)
    assert "ZeroDivisionError" in failed.stdout


@pytest.mark.parametrize(
    ("source", "suffix", "cause"),
    [
        ("x = 1", "", "defines no subclass"),
        ("def broken(:", "", "(?s)could not be imported.*line 1"),
        (f"{HEADER}class A(Recommender): pass", "", "A has no method candidates"),
        (FAILING + "class Other(Failing): pass", "", "give mine.py:Failing or mine.py:Other"),
        (FAILING, ":Missing", "has no class Missing"),
        (FAILING + "    class Config: pass", "", "must be a subclass of newsarena.BaseConfig"),
    ],
)
def test_a_file_that_has_no_usable_class_is_refused_with_the_cause(log, tmp_path, source, suffix, cause):
    with pytest.raises(newsarena.InputError, match=cause):
        newsarena.replay(log, f"{write_files(tmp_path, mine_py=source)}/mine.py{suffix}")


def test_the_names_that_a_recommender_imports_load_neither_polars_nor_django():
    names = "Article, BaseConfig, Read, Recommender, Request, about"
    code = f"import sys; from newsarena import {names}; print(*sys.modules)"
    assert not {"polars", "django", "numpy"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
