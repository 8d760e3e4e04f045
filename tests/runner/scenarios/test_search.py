import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import newsarena
from runner.result_types import Step
from runner.scenarios.search import iter_loads
from runner.scenarios.short_ram import ShortRam
from runner.stream.id_remapping import IdRemapper
from tests.runner.simulated import simulate

pytestmark = pytest.mark.serial


@given(st.integers(10, 30_000))
def test_a_search_ends_within_a_tenth_of_the_true_capacity(capacity):
    steps = []
    for load in iter_loads(range(1000, 10**6, 1000), steps, min_load=10):
        steps.append(Step(load=load, held=load <= capacity))
    assert capacity / 1.1 <= max(step.load for step in steps if step.held) <= capacity
    assert len({step.load for step in steps}) == len(steps)


def test_a_search_that_meets_the_senders_limit_reports_at_least(synthetic_log):
    # With this `miss_budget`, only the sender can fail a step.
    settings = {"start_rate": 100, "step_rate": 999_900, "step_s": 0.1, "miss_budget": 1, "max_views": 300}
    result = newsarena.replay(synthetic_log, "most_recent", "short_ram", timeout_s=60, **settings)
    assert (result.valid, result.capacity_at_least) == (True, True)
    assert all("sender" in step.why_not for step in result.steps if not step.held)
    assert result.capacity == max(step.load for step in result.steps if step.held)


@pytest.mark.parametrize(("outcome_at_2000", "is_lower_bound"), [("lagging", True), ("late", False)])
def test_a_capacity_is_a_lower_bound_only_if_the_agent_failed_no_load(
    short_log, outcome_at_2000, is_lower_bound
):
    def get_outcome(rate):
        return "held" if rate <= 1500 else outcome_at_2000 if rate == 2000 else "lagging"

    result = simulate(short_log, ShortRam(step_s=0.2, limit=1), get_outcome)
    assert (result.capacity, result.capacity_at_least, result.valid) == (1500, is_lower_bound, True)
    assert (result.driver, result.messages, result.deadline_miss_rate) == ("simulated", 300, 0)


@given(st.sets(st.integers(1, 50) | st.integers(1, 2**63 - 1), min_size=1), st.integers(1, 10**6))
def test_a_copys_ids_are_new_and_lead_back_to_the_logs_own(own, copy):
    ids = IdRemapper(np.array(list(own)))
    fresh = ids.map_to_copy(ids.ids, copy)
    copies, ranks = ids.find_origin(fresh)
    assert fresh.min() > 0
    assert not own & set(fresh.tolist())
    assert (set(copies), ranks.tolist()) == ({copy}, list(range(len(own))))
