"""The `quality` scenario against nginx on the other core.

Our rate is every message sent, the warm-up's too, over the wall time of the whole command: starting,
importing the CSV, encoding and scoring included. `wrk -c1` sends a message of median length. The two
alternate, and the medians are compared.
"""

from collections.abc import Iterator
from statistics import median

from benchmarks.commands import run_replay
from benchmarks.figure import QUICK, Figure, require_real_log
from benchmarks.peers import SENDER_CORE, get_median_body, run_wrk, start_nginx
from runner.logs import open_log
from runner.scenarios.quality import Quality
from runner.stream.messages import MessageStream


def main() -> Iterator[Figure]:
    log = require_real_log("plista" if QUICK else "globo/one-day.csv")
    dataset = open_log(log)
    warmup = MessageStream(dataset, Quality()).warmup_rows
    wrk_rates, replay_rates = [], []
    with start_nginx(dataset) as url:
        for _ in range(1 if QUICK else 3):
            wrk_rates.append(
                run_wrk(url, get_median_body(dataset), connections=1, seconds=1 if QUICK else 5).rate
            )
            result = run_replay(log, url, core=SENDER_CORE)
            replay_rates.append((result.report["messages"] + warmup) / result.seconds)
    ratio = median(replay_rates) / median(wrk_rates)
    yield Figure("`wrk -c1`", median(wrk_rates), "messages/s")
    yield Figure(f"`newsarena replay {log.name}`, the whole command", median(replay_rates), "messages/s")
    yield Figure("Ours, as a share of `wrk -c1`", ratio, "×", "0.7", ratio >= 0.7)
