"""True numbers under load, against real processes whose behaviour is known."""

import resource
import subprocess
import sys

import numpy as np
import pytest

import newsarena
from runner.scenarios.rush_hour import RushHour
from tests.runner.factories import make_click_log, make_command, replay_at, replay_until_valid
from tests.runner.scripted import EVENT, UPDATE, Agent

pytestmark = pytest.mark.serial

SMALL = {"max_views": 1000}


@pytest.mark.parametrize("connections", [1024, 2])
def test_one_stall_makes_every_request_that_it_held_up_late(synthetic_log, connections):
    settings = {"rate": 400, "duration_s": 6, "connections": connections}
    result = replay_until_valid(synthetic_log, make_command("Stalls"), "steady", **settings, **SMALL)
    assert (result.valid, result.ended, result.held, result.error_rate) == (True, "complete", False, 0)
    assert result.deadline_miss_rate == pytest.approx(0.15, abs=0.04)
    assert 950 < result.latency_ms.max < 1300


def test_a_load_that_is_held_is_sent_at_its_rate(synthetic_log):
    result = replay_until_valid(
        synthetic_log, make_command("Prompt"), "steady", rate=500, duration_s=2, deadline_ms=500, **SMALL
    )
    assert (result.held, result.held_rate, result.messages) == (True, 500, 1000)
    assert result.messages_per_second == pytest.approx(500, rel=0.1)
    assert np.median(result.series.offered_per_second) == pytest.approx(500, rel=0.1)
    assert result.ctr > 0 < result.cpu_percent


def test_two_milliseconds_a_message_is_a_capacity_of_about_500(synthetic_log):
    result = replay_until_valid(
        synthetic_log, make_command("Spends2ms"), "short_ram", start_rate=700, step_s=2, **SMALL
    )
    assert (result.ended, result.unranked_reason, result.capacity_at_least) == ("complete", None, False)
    assert 430 <= result.capacity <= 525
    assert [step.held for step in result.steps[:2]] == [False, True]


def test_stalling_to_see_the_next_read_earns_nothing():
    log = make_click_log([(at, at // 4 + 1, at % 50 + 1) for at in range(2000)])
    result = replay_until_valid(
        log, make_command("Peeks"), "steady", rate=200, duration_s=2, deadline_ms=400, warmup=0
    )
    assert result.deadline_miss_rate < 0.5 < result.user_ctr
    assert result.ctr == 0 == result.ctr_any_time


@pytest.mark.parametrize(
    ("behaviour", "ended", "cause"),
    [
        ("Dies", "died", "process ended"),
        ("StopsAccepting", "died", "stopped taking connections"),
        ("Leaks", "out_of_memory", "at a load of"),
    ],
)
def test_an_agent_that_fails_under_load_ends_the_run_with_the_cause(synthetic_log, behaviour, ended, cause):
    settings = {"rate": 300, "duration_s": 100, "hardware": "memory=100MB"}
    result = replay_until_valid(synthetic_log, make_command(behaviour), "steady", **settings, **SMALL)
    assert (result.valid, result.ended, result.held, result.messages) == (True, ended, False, 30_000)
    assert cause in result.unranked_reason
    assert 0.9 < result.error_rate < 1
    assert result.duration_s < 20
    assert result.latency_ms.p50 > 0 < result.rss_peak_mb


def test_more_than_the_sender_can_produce_is_an_invalid_run(synthetic_log):
    result = newsarena.replay(synthetic_log, "most_recent", "steady", rate=1_000_000, duration_s=0.3, **SMALL)
    assert not result.valid
    assert "sender cannot keep this rate" in result.unranked_reason


def test_a_search_that_reaches_its_top_reports_at_least(synthetic_log):
    settings = {"start_rate": 100, "step_rate": 100, "max_rate": 250, "step_s": 0.5, "deadline_ms": 500}
    result = replay_until_valid(synthetic_log, make_command("Prompt"), "short_ram", **settings, **SMALL)
    assert [step.load for step in result.steps] == [100, 200, 250]
    assert (result.capacity, result.capacity_at_least, result.unranked_reason) == (250, True, None)


def test_a_killed_agent_is_started_and_warmed_again(synthetic_log):
    settings = {
        "start_rate": 1000,
        "step_s": 0.5,
        "hardware": "memory=64MB",
        "deadline_ms": 500,
        "max_views": 300,
    }
    result = replay_until_valid(synthetic_log, make_command("Leaks"), "short_ram", **settings)
    assert "memory cap" in result.steps[0].why_not
    assert (result.ended, result.valid) == ("complete", True)
    assert 0 < result.capacity < 500


def test_a_search_measures_each_load_in_a_new_process_and_reports_the_load_that_was_held(synthetic_log):
    settings = {"start_rate": 1000, "step_s": 1, "max_views": 300}
    result = replay_until_valid(synthetic_log, make_command("GrowsUnderOverload"), "short_ram", **settings)
    overload, *later_steps = result.steps
    at_capacity = next(step for step in later_steps if step.load == result.capacity)
    assert overload.rss_peak_mb > 100 > 50 > max(step.rss_peak_mb for step in later_steps if step.held)
    assert result.rss_peak_mb == pytest.approx(at_capacity.rss_peak_mb, abs=2)
    assert result.latency_ms.p99 == pytest.approx(at_capacity.latency_p99_ms, abs=0.01)
    assert result.deadline_miss_rate == at_capacity.deadline_miss_rate <= 0.01 < overload.deadline_miss_rate


def test_a_capacity_reached_with_empty_replies_does_not_rank(synthetic_log):
    settings = {"start_rate": 100, "max_rate": 100, "step_s": 0.5, "deadline_ms": 500}
    result = replay_until_valid(synthetic_log, make_command("Mute"), "short_ram", **settings, **SMALL)
    assert result.capacity == 100
    assert "short or had bad articles" in result.unranked_reason


def test_portals_are_copies_of_the_log_that_share_nothing(synthetic_log):
    settings = {"rate": 100, "max_portals": 4, "step_s": 1, "deadline_ms": 500, "hardware": "small"}
    result = replay_until_valid(synthetic_log, "most_popular", "many_portals", **settings, **SMALL)
    assert [(step.load, step.held) for step in result.steps] == [(1, True), (2, True), (4, True)]
    assert (result.capacity, result.capacity_unit, result.held_rate) == (4, "portals", 400)
    assert (result.messages, result.bad_item_rate) == (400, 0)
    assert result.rss_per_portal_mb >= 0 < result.ctr


def test_a_short_log_loops_with_fresh_ids_and_a_rising_clock():
    log = make_click_log([(0, 1, 10), (5, None, 20)])
    replay_at(agent := Agent(), log, "steady", rate=18, duration_s=1, connections=1)
    impressions = agent.get_messages(EVENT)
    assert [message.user for message in impressions] == [1, 0, 2, 0, 3, 0]
    assert [message.article for message in impressions] == [10, 20, 21, 22, 23, 24]
    assert [message.body["id"] for message in agent.get_messages(UPDATE)] == [10, 20, 21, 22, 23, 24]
    assert np.diff([message.body["timestamp"] for message in impressions]).tolist() == [5000, 1000] * 2 + [
        5000
    ]


def test_rush_hour_rises_from_its_base_to_bursts_at_its_peak_and_falls_back():
    due = RushHour(base_rate=100, peak_rate=1000, duration_s=100).make_schedule()
    per_second = np.bincount(due.astype(int))
    assert np.all(np.diff(due) > 0)
    assert per_second[:15] == pytest.approx(100, abs=1) == per_second[66:100]
    assert per_second.max() == pytest.approx(1000, abs=1)
    assert np.median(per_second[35:60]) == pytest.approx(730, abs=1)


def test_rush_hour_tells_how_long_the_agent_took_to_recover(synthetic_log):
    settings = {"base_rate": 100, "peak_rate": 700, "duration_s": 5}
    result = replay_until_valid(synthetic_log, make_command("Spends2ms"), "rush_hour", **settings, **SMALL)
    assert result.held is False
    assert 0.1 < result.recovery_s < 1.9
    assert result.series.deadline_miss_rate[0] == 0 == result.series.deadline_miss_rate[-1]


def test_running_out_of_file_descriptors_is_the_benchs_fault(synthetic_log):
    done = subprocess.run(
        [
            *(sys.executable, "-m", "newsarena", "replay", synthetic_log.path, "--json", "--scenario=steady"),
            *("--command", make_command("Peeks").line, "--set=rate=800", "--set=max_views=1000"),
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        capture_output=True,
        text=True,
        check=True,
    )
    assert '"valid":false,"invalid_reason":"The bench ran out of file descriptors' in done.stdout
