import csv
import io

import pytest
from django.urls import reverse

from portal.campaigns.models import HardwareProfile
from portal.runs.models import Run
from portal.services import queue
from portal.teams.models import Team
from runner.result_types import Step
from tests.portal.factories import add_track, make_campaign
from tests.portal.results import get_board, get_charts, get_text, make_run, make_submission, publish_rounds


@pytest.fixture
def page(client):
    def get(name, campaign, *more, **query):
        return client.get(reverse(f"leaderboards:{name}", args=[campaign.slug, *more]), query)

    return get


def test_the_board_says_who_leads_and_whether_the_lead_is_real(page, campaign):
    make_run(campaign, "second", 0.04)
    make_run(campaign, "first", 0.05)
    text = get_text(page("board", campaign))
    assert "first leads: CTR 5.000%, 1.000 points ahead of second. The lead is real" in text
    assert "synthetic data" in text
    make_run(campaign, "close", 0.0499)
    assert "first and close are tied for the lead" in get_text(page("board", campaign))


def test_the_home_page_and_the_overview_mark_ties_too(client, page, campaign):
    for name, ctr in [("first", 0.05), ("close", 0.0499), ("far", 0.03)]:
        make_run(campaign, name, ctr)
    home, overview = get_text(client.get("/")), get_text(page("overview", campaign))
    assert "first and close are tied for the lead" in home
    assert "tied with close" in overview
    for text in (home, overview):
        assert (text.count("tied with 2"), text.count("tied with 1"), text.count("tied with 3")) == (1, 1, 0)


def test_a_lead_over_the_second_is_not_real_while_the_third_may_be_as_good(page, campaign):
    make_run(campaign, "first", 0.05)
    make_run(campaign, "second", 0.049)
    make_run(campaign, "noisy", 0.048, draws={"ctr": [0.028, 0.068] * 500})
    assert "first and noisy are tied for the lead" in get_text(page("board", campaign))


@pytest.mark.parametrize("path", ["/", "/campaigns/contest/leaderboard/", "/campaigns/contest/overview/"])
def test_a_page_that_waits_for_runs_is_redrawn_when_one_has_ended(client, campaign, path):
    make_run(campaign, "ranked")
    queue.enqueue_runs(make_submission(campaign, "coming"), campaign.tracks.get(), campaign.practice)
    waiting = client.get(path)
    assert '{"X-Pending": "1"}' in waiting.text
    assert "X-Pending" in waiting["Vary"]
    assert client.get(path, headers={"X-Pending": "1"}).status_code == 204
    Run.objects.filter(state="queued").update(state="cancelled")
    ended = client.get(path, headers={"X-Pending": "1"})
    assert (ended.status_code, "hx-get" in ended.text) == (200, False)


def test_what_was_not_measured_is_not_shown_as_zero(page, campaign, team):
    make_run(
        campaign, "own", team=team, url="http://127.0.0.1:9/", rss_peak_mb=None, cpu_ms_per_1k_messages=None
    )
    text = get_text(page("board", campaign))
    assert "own server" in text
    assert text.count("not measured") == 2


def test_the_cost_chart_has_the_hosted_agents_and_their_front(page, campaign, team):
    make_run(campaign, "lean", 0.03, rss_peak_mb=10)
    make_run(campaign, "wasteful", 0.02, rss_peak_mb=50)
    make_run(campaign, "rich", 0.05, rss_peak_mb=90)
    make_run(campaign, "own", 0.09, team=team, url="http://127.0.0.1:9/")
    drawn = get_charts(page("board", campaign, cost="rss_peak_mb"))
    *points, front = drawn["CTR against cost"]["lines"]
    assert (front["x"], front["y"]) == ([10, 90], [0.03, 0.05])
    colours = {line["label"]: line["colour"] for line in drawn["CTR by agent"]["lines"][1:]}
    assert {point["label"]: point["colour"] for point in points} == colours


@pytest.mark.parametrize("name", ["board", "overview", "compare", "history", "hardware"])
def test_an_empty_page_says_what_to_do_next(page, campaign, name):
    response = page(name, campaign)
    assert "<a " in response.text.split('class="empty"')[1].split("</div>")[0]


def test_invalid_values_in_the_url_break_nothing(page, campaign):
    make_run(campaign, "a")
    assert "a leads" in get_text(page("board", campaign, sort="url", kind="x", page="-1", cost="x", q="\0"))
    assert (
        page("board", campaign, track="x").status_code
        == page("board", campaign, round="9").status_code
        == 404
    )


def test_the_board_opens_on_the_standing_once_there_is_one(page, dataset):
    campaign = make_campaign(dataset, rounds=2)
    make_run(campaign, "practised")
    make_run(campaign, "played", round=1)
    assert "practised leads" in get_text(page("board", campaign))
    publish_rounds(campaign, 1)
    assert "played leads" in get_text(page("board", campaign))


def test_an_agent_that_memorised_practice_does_not_top_the_overview(page, dataset):
    campaign = make_campaign(dataset, rounds=1)
    for name, in_practice, in_the_round in [("memoriser", 0.9, 0.01), ("honest", 0.05, 0.05)]:
        make_run(campaign, name, in_the_round, like=make_run(campaign, name, in_practice), round=1)
    publish_rounds(campaign, 1)
    assert "quality, standing: CTR5.000%honest" in get_text(page("overview", campaign))
    assert "quality, practice: CTR90.000%memoriser" in get_text(page("overview", campaign, round=0))


def test_history_opens_on_a_track_that_has_rounds(page, dataset):
    campaign = make_campaign(dataset, rounds=1)
    campaign.tracks.all().delete()
    add_track(campaign, "steady")
    make_run(campaign, "a", track=add_track(campaign, "quality"), round=1)
    publish_rounds(campaign, 1)
    assert "a leads" in get_text(page("history", campaign))


def test_history_follows_each_agent_over_the_rounds(page, dataset):
    campaign = make_campaign(dataset, rounds=3)
    make_run(campaign, "a", 0.06, like=make_run(campaign, "a", 0.02, round=1), round=2)
    publish_rounds(campaign, 1, 2)
    response = page("history", campaign)
    (line,) = get_charts(response)["CTR over the rounds"]["lines"]
    assert (line["x"], line["y"]) == (["Round 1", "Round 2"], [0.02, 0.06])
    assert "a leads: CTR 4.000%" in get_text(response)


def test_the_overview_has_every_agent_on_every_track(page, campaign):
    load = add_track(campaign, "many_portals")
    make_run(
        campaign,
        "both",
        like=make_run(campaign, "both", 0.05),
        track=load,
        capacity=16,
        capacity_at_least=True,
    )
    make_run(campaign, "one", 0.06)
    single, both = get_text(page("overview", campaign)).split("baseline")[1:]
    assert "6.000% #1" in single
    assert "not ranked" in single
    assert "5.000% #2" in both
    assert "at least 16 portals #1" in both


def test_two_to_five_agents_are_compared_pair_by_pair(page, campaign):
    ids = [
        make_run(campaign, f"a{index}", 0.05 - index / 100 + (index == 1) * 0.0099).submission.agent_id
        for index in range(6)
    ]
    response = page("compare", campaign, agent=ids[:3])
    differences = [
        (pair.ahead.agent, pair.behind.agent, pair.difference.tied)
        for pair in response.context["differences"]
    ]
    assert differences == [("a0", "a1", True), ("a0", "a2", False), ("a1", "a2", False)]
    assert "2.000 points" in get_text(response)
    assert [line["label"] for line in get_charts(response)["CTR"]["lines"]] == ["a0", "a1", "a2"]
    for wrong in (ids[:1], ids):
        assert "Tick two to five" in get_text(page("compare", campaign, agent=wrong))


def test_best_for_my_hardware_goes_by_the_memory_at_that_load(page, campaign):
    load = add_track(campaign, "short_ram")
    for name, ctr, memory in [("rich", 0.06, [100, 300]), ("lean", 0.03, [40, 50, 60])]:
        steps = [Step(load=1000 * index, held=True, rss_peak_mb=mb) for index, mb in enumerate(memory, 1)]
        top = steps[-1].load
        steps.append(Step(load=9000, held=False, rss_peak_mb=10))
        measured = {"capacity": top, "held_rate": top, "steps": steps, "rss_peak_mb": 999}
        make_run(campaign, name, 0.001, like=make_run(campaign, name, ctr), track=load, **measured)

    def get_fitting_agents(load, memory):
        return [fit.row.agent for fit in page("hardware", campaign, load=load, memory=memory).context["fits"]]

    assert get_fitting_agents(1000, 128) == ["rich", "lean"]
    assert get_fitting_agents(1001, 128) == get_fitting_agents(2500, 512) == ["lean"]
    assert get_fitting_agents(3001, 512) == get_fitting_agents(1000, 39) == []
    answer = get_text(page("hardware", campaign, load=1, memory=100))
    assert "rich is the best that fits on a worker with no limits: CTR 6.000%" in answer


def test_best_for_my_hardware_answers_for_one_machine_and_by_default_the_smallest(page, campaign):
    HardwareProfile.create_defaults()
    tracks = {name: add_track(campaign, "steady", name) for name in ("large", "tiny")}
    for name, track in tracks.items():
        campaign.tracks.filter(pk=track.pk).update(hardware=HardwareProfile.objects.get(name=name))
    for name, ctr, held_rates in [("heavy", 0.06, (1000, None)), ("light", 0.03, (1000, 1000))]:
        quality_run = make_run(campaign, name, ctr)
        for track, held_rate in zip(tracks.values(), held_rates, strict=True):
            make_run(campaign, name, like=quality_run, track=track, held_rate=held_rate)
    needs = {"load": 1000, "memory": 100}
    assert "light is the best that fits on tiny (1 core at 25%)" in get_text(
        page("hardware", campaign, **needs)
    )
    assert "heavy is the best that fits on large" in get_text(
        page("hardware", campaign, track="large", **needs)
    )


def test_exports_hold_the_rows_of_the_api_with_the_filters_of_the_page(page, client, campaign, team):
    make_run(campaign, 'Ünï, "code"', 0.05, team=team)
    make_run(campaign, "baseline", 0.04)
    assert page("export", campaign, "json").json()["items"] == get_board(client, campaign)
    exported = page("export", campaign, "csv", kind="teams").content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(exported))
    assert (row["agent"], row["ctr"], row["synthetic"], row["f1"]) == ('Ünï, "code"', "0.05", "True", "")


@pytest.mark.parametrize(
    ("path", "queries"),
    [
        ("/", 6),
        ("/campaigns/contest/leaderboard/", 6),
        ("/campaigns/contest/leaderboard/?round=0", 6),
        ("/campaigns/contest/leaderboard.csv", 6),
        ("/campaigns/contest/overview/", 7),
        ("/campaigns/contest/history/", 6),
        ("/campaigns/contest/compare/", 7),
        ("/campaigns/contest/best-for-my-hardware/?load=1&memory=99", 7),
        ("/runs/", 2),
        ("/api/v1/campaigns/contest/leaderboard", 6),
        ("/api/v1/campaigns/contest/submissions", 4),
        ("/api/v1/campaigns", 4),
        ("/api/v1/agents", 2),
        ("/api/v1/runs", 2),
    ],
)
def test_a_pages_queries_do_not_grow_with_its_rows(
    client, dataset, settings, django_assert_num_queries, path, queries
):
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
    campaign = make_campaign(dataset, rounds=2)
    for batch in range(2):
        load = add_track(campaign, "steady", f"load {batch}")
        publish_rounds(campaign, batch + 1)
        for index in range(3):
            team = Team.objects.create(name=f"Team {batch} {index}")
            first = make_run(campaign, "a", team=team)
            make_run(campaign, "a", like=first, track=load, held_rate=100)
            make_run(campaign, "a", like=first, round=batch + 1)
        with django_assert_num_queries(queries):
            assert client.get(path).status_code == 200
    assert Run.objects.count() == 18


def test_the_csv_has_the_released_metric_columns_in_their_order(page, campaign):
    metrics = "ctr,capacity,f1,held_rate,deadline_miss_rate,latency_p99_ms,cpu_ms_per_1k_messages,rss_peak_mb"
    assert f",repeats_max,{metrics},scored_requests,track," in page("export", campaign, "csv").text
