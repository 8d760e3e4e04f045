import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from portal.leaderboards.rows import STORED_FIELDS, Row, find_pareto_front
from portal.runs.models import Run
from runner.compare import rank_agents
from tests.portal.factories import add_track, make_campaign
from tests.portal.results import get_board, make_run, publish_rounds


def get_ranking(client, campaign, *keys, **query):
    return [tuple(entry[key] for key in keys) for entry in get_board(client, campaign, **query)]


def test_agents_rank_by_ctr_with_the_interval_of_their_run(client, campaign, team):
    make_run(campaign, "worse", 0.03)
    best = make_run(campaign, "better", 0.05, team=team)
    assert get_ranking(client, campaign, "rank", "agent", "team", "ctr") == [
        (1, "better", "Our team", 0.05),
        (2, "worse", None, 0.03),
    ]
    assert get_ranking(client, campaign, "score_low", "score_high")[0] == tuple(best.result["ctr_ci95"])


def test_ties_come_from_the_paired_test_and_not_from_overlapping_intervals(client, campaign):
    for name, ctr in {"a": 0.052, "b": 0.0501, "c": 0.05}.items():
        make_run(campaign, name, ctr)
    first, second, _ = get_board(client, campaign)
    assert first["score_low"] < second["score_high"]
    assert get_ranking(client, campaign, "tied_above", "tied_below") == [
        (False, False),
        (False, True),
        (True, False),
    ]


def test_a_tie_shows_even_when_the_neighbour_is_filtered_out(client, campaign):
    make_run(campaign, "a", 0.0501)
    make_run(campaign, "b", 0.05)
    assert get_ranking(client, campaign, "rank", "tied_above", q="b") == [(2, True)]


@pytest.mark.parametrize(
    "change",
    [
        lambda run: Run.objects.filter(pk=run.pk).update(void_reason="Cheated"),
        lambda run: run.track.campaign.entries.update(state="disqualified"),
        lambda run: run.track.campaign.submissions.update(withdrawn=True),
    ],
    ids=["void", "disqualified", "withdrawn"],
)
def test_an_ineligible_run_leaves_the_board(client, campaign, team, change):
    run = make_run(campaign, "a", team=team)
    assert get_board(client, campaign)
    change(run)
    assert not get_board(client, campaign)
    assert client.get(f"/api/v1/runs/{run.pk}").json()["score"] is None


def test_a_failed_run_is_not_on_the_board(client, campaign):
    make_run(campaign, "died", ended="died", unranked_reason="It died.")
    make_run(campaign, "invalid", valid=False)
    assert not get_board(client, campaign)


def test_an_agent_stands_with_its_latest_submission_that_ranks(client, campaign):
    make_run(campaign, "a", 0.05)
    make_run(campaign, "a", 0.04)
    make_run(campaign, "a", 0.09, unranked_reason="It died.")
    assert get_ranking(client, campaign, "ctr") == [(0.04,)]


@pytest.mark.parametrize("ctrs", [(0.03, 0.09, 0.04), (0.03, 0.04), (0.03, None, 0.04)])
def test_repeats_show_the_median_run_of_the_terminal_and_their_spread(client, campaign, ctrs):
    runs = []
    for ctr in ctrs:
        unranked = None if ctr else "It died."
        runs.append(
            make_run(campaign, "a", ctr or 0.5, like=runs[0] if runs else None, unranked_reason=unranked)
        )
    median = rank_agents({"a": [run.parsed_result for run in runs]})[0].summary.median
    expected = (median.ctr, len(ctrs), 0.03, max(filter(None, ctrs)))
    assert get_ranking(client, campaign, "ctr", "repeats", "repeats_min", "repeats_max") == [expected]


def test_one_lucky_repeat_does_not_rank_a_submission(client, campaign):
    make_run(campaign, "a", 0.02)
    lucky = make_run(campaign, "a", 0.09)
    for _ in range(2):
        make_run(campaign, "a", like=lucky, unranked_reason="It died.")
    assert get_ranking(client, campaign, "ctr") == [(0.02,)]


def test_only_the_newest_scoring_rule_is_on_a_board(client, campaign):
    make_run(campaign, "new", 0.01, scoring_rule=2)
    make_run(campaign, "old", 0.09, scoring_rule=1)
    assert get_ranking(client, campaign, "agent", "scoring_rule") == [("new", 2)]


def test_an_own_server_ranks_on_quality_but_not_on_capacity(client, campaign, team):
    load = add_track(campaign, "short_ram")
    own = make_run(campaign, "own", team=team, url="http://127.0.0.1:9/")
    make_run(campaign, "own", like=own, track=load, capacity=9000)
    for name, capacity in {"a": 2000, "b": 2000, "c": 1000}.items():
        make_run(campaign, name, track=load, capacity=capacity, capacity_at_least=name == "a")
    assert get_ranking(client, campaign, "agent", "hosted") == [("own", False)]
    assert get_ranking(client, campaign, "rank", "agent", "tied_below", "at_least", track=load.slug) == [
        (1, "a", True, True),
        (1, "b", False, False),
        (3, "c", False, False),
    ]


def test_a_capacity_that_is_only_a_lower_bound_is_not_beaten(client, campaign):
    load = add_track(campaign, "short_ram")
    make_run(campaign, "found", track=load, capacity=2000)
    make_run(campaign, "bounded", track=load, capacity=1000, capacity_at_least=True)
    assert get_ranking(client, campaign, "tied_above", track=load.slug) == [(False,), (True,)]


def test_the_standing_pools_each_teams_published_rounds_by_their_requests(client, dataset, team, other_team):
    campaign = make_campaign(dataset, rounds=3)
    make_run(campaign, "first", 0.04, team=team, round=1, scored_requests=1000)
    make_run(campaign, "second", 0.08, team=team, round=2, scored_requests=3000)
    make_run(campaign, "skipped a round", 0.09, team=other_team, round=2, scored_requests=3000)
    make_run(campaign, "skipped a round", 0.9, team=other_team, round=3)
    publish_rounds(campaign, 1, 2)
    ours, theirs = get_board(client, campaign, round="standing")
    assert (ours["agent"], ours["ctr"], ours["scored_requests"]) == ("second", pytest.approx(0.07), 4000)
    assert theirs["score"] == pytest.approx(0.0675)
    for entry in (ours, theirs):
        assert entry["score"] - 0.006 < entry["score_low"] < entry["score"] < entry["score_high"]


def test_sorting_and_filters_keep_the_ranks(client, campaign, team):
    make_run(campaign, "Zeta", 0.05, rss_peak_mb=90)
    make_run(campaign, "own", 0.04, team=team, url="http://127.0.0.1:9/", rss_peak_mb=None)
    make_run(campaign, "alpha", 0.03, rss_peak_mb=10)
    for query, ranks in [
        ({"sort": "rss_peak_mb"}, [3, 1, 2]),
        ({"sort": "-rss_peak_mb"}, [1, 3, 2]),
        ({"sort": "agent"}, [3, 2, 1]),
        ({"kind": "baselines"}, [1, 3]),
        ({"kind": "own"}, [2]),
        ({"q": "OUR TEAM"}, [2]),
        ({"offset": 1, "limit": 1}, [2]),
    ]:
        assert [entry["rank"] for entry in get_board(client, campaign, **query)] == ranks, query


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_the_pareto_front_is_what_nothing_beats_on_both_counts(points):
    blank = Row(*[0] * len(STORED_FIELDS))
    rows = [msgspec.structs.replace(blank, metrics={"cost": cost}, score=score) for cost, score in points]
    unbeaten = {a for a in points if not any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in points)}
    assert [(row.metrics["cost"], row.score) for row in find_pareto_front(rows, "cost")] == sorted(unbeaten)
