"""CPU cost and latency of each built-in recommender over HTTP.

The `quality` scenario replays globo/three-hours.csv at each. Its messages per CPU second are given as a share
of those of the same aiohttp server when it only reads the body and sends a fixed reply.
"""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import QUICK, Figure, require_real_log
from benchmarks.peers import build_fixed_reply
from runner.agents import Agent, BuiltIn, Command
from runner.logs import open_log
from runner.run import run
from runner.scenarios import create_scenario

TARGET_SHARES = {
    "most_popular": 0.6,
    "reddit": 0.6,
    "most_recent": 0.6,
    "item_to_item": 0.5,
    "user_based": 0.25,
    "session_knn": 0.2,
    "blend": 0.2,
}
ALGORITHMS = ["most_popular"] if QUICK else list(TARGET_SHARES)


def main() -> Iterator[Figure]:
    dataset = open_log(require_real_log("globo/three-hours.csv"))
    scenario = create_scenario("quality", {"max_views": 2000} if QUICK else {})

    def measure(agent: Agent) -> tuple[float, float]:
        result = run(dataset, scenario, agent)
        if not (result.cpu_ms_per_1k_messages and result.latency_ms):
            raise RuntimeError(result.unranked_reason)
        return 1e6 / result.cpu_ms_per_1k_messages, result.latency_ms.p99

    command = shlex.join([sys.executable, str(Path(__file__).with_name("_fixed_agent.py"))])
    baseline, _ = measure(Command(f"{command} {{port}} {shlex.quote(build_fixed_reply(dataset))}"))
    yield Figure("a fixed reply", baseline, "messages per CPU second")
    for name in ALGORITHMS:
        rate, p99 = measure(BuiltIn({"algorithm": name}))
        share, target = rate / baseline, TARGET_SHARES[name]
        yield Figure(
            f"{name}, messages per CPU second", share, "× a fixed reply", f"≥ {target}", share >= target
        )
        yield Figure(f"{name}, p99", p99, "ms", "< 5", p99 < 5)
