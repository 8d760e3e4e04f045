from collections import Counter
from typing import Annotated

import msgspec
import pytest

import newsarena
from runner import tune
from runner.references import parse_agent
from runner.scenarios.quality import Quality

QUICK = {"max_views": 300, "deadline_ms": 2000}


def test_the_search_sees_only_the_earlier_part_and_starts_from_the_default(synthetic_log, monkeypatch):
    runs, real_submit = [], tune.ReplayPool.submit

    def submit(pool, dataset, *arguments):
        runs.append(dataset.info)
        return real_submit(pool, dataset, *arguments)

    monkeypatch.setattr(tune.ReplayPool, "submit", submit)
    tuning = newsarena.tune("most_popular", synthetic_log, trials=3, **QUICK)
    assert [info.views for info in runs[:4]] == [3000, 3000, 3000, 2000]
    assert runs[0].end <= runs[-1].start
    assert tuning.trials[0].config == tuning.default.config != tuning.trials[1].config
    assert tuning.winner.config == max(tuning.trials, key=lambda trial: trial.ctr).config
    assert tuning.gain_ci95[0] <= tuning.winner.ctr - tuning.default.ctr <= tuning.gain_ci95[1]


def test_an_interrupted_search_keeps_its_best(synthetic_log):
    def raise_interrupt(trial, best):
        raise KeyboardInterrupt

    tuning = tune.Tuner([parse_agent("most_popular")], Quality(**QUICK), on_trial=raise_interrupt).tune(
        synthetic_log, trials=100
    )
    assert len(tuning.trials) == 1
    assert tuning.winner.ctr > 0


@pytest.mark.serial
def test_the_best_of_several_algorithms_is_found_among_those_that_hold_the_rate(synthetic_log, monkeypatch):
    monkeypatch.setitem(tune.LOAD, "duration_s", 0.5)
    real_run = tune.run

    def run_with_late_most_popular(dataset, scenario, agent, *arguments, **options):
        if scenario.under_load and agent.get_name() == "most_popular":
            scenario = msgspec.structs.replace(scenario, deadline_ms=0.1)
        return real_run(dataset, scenario, agent, *arguments, **options)

    def find_best(**options):
        tuning = newsarena.tune(["random", "most_popular"], synthetic_log, trials=2, **options, **QUICK)
        return tuning.best.config["algorithm"]

    monkeypatch.setattr(tune, "run", run_with_late_most_popular)
    assert (find_best(), find_best(rate=50, hardware="small")) == ("most_popular", "random")


@pytest.mark.serial
def test_a_rate_that_nothing_holds_is_said_so(synthetic_log, monkeypatch):
    monkeypatch.setitem(tune.LOAD, "duration_s", 0.5)
    with pytest.raises(newsarena.InputError, match=r"No config qualified.*did not hold the rate"):
        newsarena.tune("most_popular", synthetic_log, rate=50, trials=1, max_views=300, deadline_ms=0.1)


class Overfitter(newsarena.Recommender):
    """With any `eagerness` it works only before `switch_time`, and with none only after it."""

    class Config(newsarena.BaseConfig):
        switch_time: float = 0
        eagerness: Annotated[int, newsarena.about("", 0, 9, search=(0, 9))] = 0

    def __init__(self, config):
        self.config = config
        self.counts = Counter()

    def on_read(self, read):
        self.counts[read.article] += 1

    def candidates(self, request):
        is_active = (request.time < self.config.switch_time) == bool(self.config.eagerness)
        return [article for article, _ in self.counts.most_common(20)] if is_active else []


def test_a_winner_that_loses_on_the_later_part_is_not_the_answer(synthetic_log):
    switch_time = newsarena.cut(synthetic_log, shares=(tune.EARLIER_SHARE, 1)).info.start / 1000
    params = {"switch_time": switch_time, "fallback": False}
    tuning = newsarena.tune(Overfitter, synthetic_log, params=params, trials=4)
    assert tuning.winner.config["eagerness"] > 0 == tuning.winner.ctr < tuning.default.ctr
    assert tuning.best.config == tuning.default.config
    assert {trial.config["switch_time"] for trial in tuning.trials} == {switch_time}


def test_a_range_bounds_the_search_and_can_add_a_parameter_to_it(synthetic_log):
    ranges = {"window_s": (30, 40), "max_reads": (2, 4)}
    tuning = newsarena.tune("most_popular", synthetic_log, ranges=ranges, trials=6, **QUICK)
    for name, (low, high) in ranges.items():
        values = {trial.config[name] for trial in tuning.trials}
        assert low <= min(values) < max(values) <= high


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"params": {"windows": 1}}, "no parameter 'windows'"),
        ({"params": {"window_s": 60}}, "no parameter to tune"),
        ({"ranges": {"window_s": (60, 30)}}, "lower bound first"),
        ({"ranges": {"window_s": (0, 30)}}, "window_s cannot be 0"),
        ({"ranges": {"fallback": (0, 1)}}, "not a number"),
    ],
)
def test_an_invalid_parameter_or_range_is_refused(synthetic_log, options, cause):
    with pytest.raises(newsarena.InputError, match=cause):
        newsarena.tune("most_popular", synthetic_log, **options)
