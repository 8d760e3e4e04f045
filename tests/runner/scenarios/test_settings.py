import pytest

from runner.errors import InputError
from runner.scenarios import create_scenario, load_scenarios
from runner.scenarios.quality import Quality


@pytest.mark.parametrize("name", load_scenarios())
def test_a_scenarios_own_settings_make_it_again(name):
    scenario = create_scenario(name, {"limit": "3"})
    assert create_scenario(name, scenario.get_settings()) == scenario
    assert scenario.limit == 3
    assert 0 < scenario.estimate_duration_s(1000) < scenario.estimate_duration_s(1_000_000)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("fast", {}, "use one of quality, drift"),
        ("quality", {"rate": 5}, "no parameter 'rate'"),
        ("quality", {"warmup": "1"}, "warmup cannot be"),
        ("quality", {"window_s": "nan"}, "window_s cannot be"),
        ("quality", {"deadline_ms": 6000}, "raise timeout_s"),
        ("steady", {"rate": 2_000_000}, "up to 1,000,000"),
        ("steady", {"rate": 1_000_000, "duration_s": 21}, "the limit is 20,000,000"),
        ("steady", {"duration_s": 4000}, "max_run_s"),
        ("rush_hour", {"peak_rate": 10}, "below base_rate"),
        ("many_portals", {"rate": 100_000}, "the limit is 1,000,000"),
        ("drift", {"window_s": 60}, "window_s=60 has no effect in drift"),
        ("drift", {"request_share": 0.5}, "request_share=0.5 has no effect in drift"),
        ("drift", {"order": "sideways"}, "one of"),
    ],
)
def test_a_setting_past_its_limits_is_refused_by_name(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        create_scenario(name, settings)


def test_settings_given_in_python_are_checked_too():
    with pytest.raises(InputError, match="limit cannot be 0"):
        Quality(limit=0)


def test_the_warmup_is_the_floor_of_its_share_as_written():
    assert Quality(warmup=0.29).count_sent_views(100) == (100, 29)
