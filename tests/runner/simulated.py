"""A driver with no agent behind it, whose latency and failures a test decides."""

import numpy as np
import polars as pl

from runner.agents import BuiltIn
from runner.drivers.base import Driver
from runner.records import MessageResults, MessageType, Outcome
from runner.run import describe_run, run_scenario
from runner.scenarios.session import ReplaySession
from runner.scoring.ground_truth import GroundTruth
from runner.stream.messages import MessageStream


class SimulatedDriver(Driver):
    """It replies with the last article that was announced. `get_outcome(rate)` is held, late or lagging."""

    name = "simulated"

    def __init__(self, get_outcome):
        super().__init__()
        self.get_outcome, self.newest_article = get_outcome, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def run_closed_loop(self, blocks, message_count, stage):
        if message_count:
            yield self.make_results(blocks, np.arange(message_count) / 1000, latency_s=0.001)

    def run_open_loop(self, blocks, scheduled_s, stage):
        outcome = self.get_outcome(round(1 / scheduled_s[1]))
        self.platform_error = "The sender lagged." if outcome == "lagging" else None
        return self.make_results(blocks, scheduled_s, latency_s=0.5 if outcome == "late" else 0.001)

    def prepare_next_load(self):
        self.clear_failure_state()
        return True

    def clear_failure_state(self):
        self.platform_error = None

    def make_results(self, blocks, scheduled_s, latency_s):
        messages = pl.concat(blocks)
        types, positions = messages["type"].to_numpy(), messages["position"].to_numpy()
        results = MessageResults(types, positions, scheduled_s, limit=1, is_open_loop=False)
        results.outcomes[:], results.completed_s[:] = Outcome.OK, scheduled_s + latency_s
        for index, (type_, article) in enumerate(messages.select("type", "article").iter_rows()):
            if type_ == MessageType.UPDATE:
                self.newest_article = article
            elif type_ == MessageType.REQUEST:
                results.add_reply(index, [self.newest_article])
        return results


def simulate(log, scenario, get_outcome=None):
    truth = GroundTruth(MessageStream(log, scenario), scenario.window_ms)
    session = ReplaySession(SimulatedDriver(get_outcome), scenario, truth, lambda stage, fraction: None)
    return run_scenario(scenario, session, describe_run(log, scenario, BuiltIn({"algorithm": "most_recent"})))
