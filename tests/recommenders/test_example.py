import shlex
import sys
from pathlib import Path

from runner.agents import Command
from runner.logs import generate
from runner.run import run
from runner.scenarios import create_scenario

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "agent.py"


def test_the_example_agent_gets_clicks_with_no_errors():
    agent = Command(shlex.join([sys.executable, str(EXAMPLE)]) + " {port}")
    result = run(generate(1000), create_scenario("quality", {"deadline_ms": 4000}), agent)
    assert (result.ended, result.error_rate, result.bad_item_rate) == ("complete", 0, 0)
    assert result.ctr > 0.01


def test_the_docs_show_the_example_verbatim():
    assert EXAMPLE.read_text() in (ROOT / "docs" / "agents.md").read_text()
