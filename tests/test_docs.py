"""Runs the README's examples, and checks the links in the docs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def find_examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[0].read_text(), re.DOTALL)


def run_command(*argv, cwd):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.check_output(argv, cwd=cwd, env=os.environ | {"PATH": path}, text=True)


def test_the_readmes_commands_run(tmp_path):
    assert (ROOT / "examples" / "regional.py").read_text() == find_examples("python")[0]
    (tmp_path / "regional.py").write_text(find_examples("python")[0])
    script = "".join(script for script in find_examples("sh") if script.startswith("newsarena"))
    stdout = run_command("bash", "-ec", script, cwd=tmp_path)
    assert re.search(r"1 +item_to_item .* best", stdout)
    assert re.search(r"\d +regional.py +\d", stdout)
    assert "scenario steady" in stdout
    assert (tmp_path / "most_popular-tuned.toml").exists()


def test_the_readmes_python_runs(tmp_path):
    _, program = find_examples("python")
    metrics_line, best, _ = run_command(sys.executable, "-c", program, cwd=tmp_path).splitlines()
    assert float(metrics_line.split()[0]) > 0
    assert best == "1 session_knn None"


def test_the_guide_to_writing_a_class_shows_the_example_and_its_commands_run(tmp_path):
    guide = (ROOT / "docs" / "agents.md").read_text()
    recommender, contract_test = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)[:2]
    assert (ROOT / "examples" / "trending.py").read_text() == recommender
    (tmp_path / "test_trending.py").write_text(contract_test)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    stdout = run_command("bash", "-ec", re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)[0], cwd=tmp_path)
    assert "This agent speaks ORP" in stdout
    assert (tmp_path / "Trending-tuned.toml").exists()
    assert " passed" in run_command("pytest", "-p", "no:django", "-k", "independent", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_target_and_anchor_exists(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
