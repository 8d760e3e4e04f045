import pytest

from portal.campaigns.models import HardwareProfile
from portal.runs.models import Run, Worker
from portal.services import queue
from runner.hardware import Limits
from runner.result_types import DriftCurve, Fault, Step
from tests.portal.factories import add_track, make_campaign
from tests.portal.results import get_charts, get_text, make_run, make_submission

POLL = {"HX-Request": "true"}


@pytest.fixture
def queued(campaign, team):
    return queue.enqueue_runs(make_submission(campaign, "a", team), campaign.tracks.get(), campaign.practice)[
        0
    ]


def test_a_queued_run_shows_its_position_and_what_it_waits_for(client, campaign, team, queued):
    (second,) = queue.enqueue_runs(make_submission(campaign, "b", team), queued.track, queued.split)
    assert "number 2 in the queue. No worker is alive" in get_text(client.get(second.get_absolute_url()))
    Worker.objects.create(name="worker")
    assert "it is next. A worker is alive" in get_text(client.get(queued.get_absolute_url()))
    campaign.tracks.update(hardware=HardwareProfile.objects.create(name="huge"))
    assert "can provide the hardware huge" in get_text(client.get(queued.get_absolute_url()))


def test_the_page_follows_a_run_and_reloads_when_it_ends(client, queued):
    Run.objects.update(state="running", stage="replaying", progress=0.42)
    assert get_text(client.get(queued.get_absolute_url(), headers=POLL)) == "Replaying: 42%"
    assert "HX-Request" in client.get(queued.get_absolute_url(), headers=POLL)["Vary"]
    Run.objects.update(state="cancelled")
    assert client.get(queued.get_absolute_url(), headers=POLL)["HX-Refresh"] == "true"


def test_a_team_cancels_its_run_and_runs_it_again(login_as, member, queued):
    browser, url = login_as(member), queued.get_absolute_url()
    assert "cannot be run again" in get_text(browser.post(f"{url}again/", follow=True))
    assert "It was cancelled" in get_text(browser.post(f"{url}cancel/", follow=True))
    assert "Queued" in get_text(browser.post(f"{url}again/", follow=True))
    assert [run.state for run in Run.objects.all()] == ["cancelled", "queued"]


def test_a_team_cannot_avoid_a_round_by_cancelling(login_as, member, team, dataset):
    campaign = make_campaign(dataset, rounds=1)
    (run,) = queue.enqueue_runs(
        make_submission(campaign, "a", team), campaign.tracks.get(), campaign.splits.last()
    )
    assert login_as(member).post(f"{run.get_absolute_url()}cancel/").status_code == 404


def test_the_page_explains_a_run_to_its_team(login_as, member, team, campaign):
    fields = {
        "ctr_any_time": 0.06,
        "ended": "died",
        "unranked_reason": "It exited with status 3.",
        "faults": [Fault("status 500", "the message", "the reply")],
        "output": "Traceback",
        "hardware": Limits(backend="sandbox", cores=1, memory_mb=512, means="A watchdog held the memory."),
    }
    response = login_as(member).get(make_run(campaign, "a", 0.05, team=team, **fields).get_absolute_url())
    for expected in (
        "Not ranked. It exited with status 3.",
        "Late replies cost 1.000 points of CTR",
        "Status 500",
        "the message",
        "the reply",
        "Traceback",
        "Sandbox: 1 core, 512 MiB. A watchdog held the memory.",
        "synthetic data",
    ):
        assert expected in get_text(response)
    assert [*get_charts(response)] == [
        "CTR over time",
        "Latency over time",
        "CPU over time",
        "Memory over time",
    ]


def test_the_page_names_the_errors_that_cost_clicks(client, campaign):
    faulty = make_run(campaign, "faulty", error_rate=0.25, deadline_miss_rate=0.25, bad_item_rate=0.04)
    text = get_text(client.get(faulty.get_absolute_url()))
    assert "25.00% of the requests failed" in text
    assert "4.00% of the slots named an unknown" in text
    assert "fewer articles than were asked for" not in text
    assert "Clicks were lost" not in get_text(client.get(make_run(campaign, "sound").get_absolute_url()))


def test_the_page_says_where_its_agent_stands_and_by_which_run(client, campaign):
    make_run(campaign, "first", 0.05)
    earlier, latest = make_run(campaign, "a", 0.09), make_run(campaign, "a", 0.0499)
    assert "It ranks 2 of 2, tied with first." in get_text(client.get(latest.get_absolute_url()))
    assert f"stands with run {latest.pk}, from its latest" in get_text(client.get(earlier.get_absolute_url()))


def test_anyone_sees_that_a_capacity_is_a_lower_bound_and_why(client, campaign):
    steps = [Step(load=200, held=True), Step(load=300, held=False, why_not="The sender fell behind.")]
    fields = {"capacity": 200, "capacity_unit": "messages/s", "capacity_at_least": True, "steps": steps}
    run = make_run(campaign, "a", track=add_track(campaign, "short_ram"), **fields)
    assert "The sender fell behind." in get_text(client.get(run.get_absolute_url()))
    assert "Capacity at least 200 messages/s" in get_text(client.get("/runs/"))
    assert client.get("/api/v1/runs").json()["items"][0]["at_least"] is True


def test_an_infrastructure_failure_shows_its_log_to_the_team_and_the_admin(
    client, login_as, member, admin, queued
):
    Run.objects.update(
        state="failed", infrastructure_failed=True, reason="The VM did not boot.", log="kernel panic"
    )
    for browser in (login_as(member), login_as(admin), client):
        text = get_text(browser.get(queued.get_absolute_url()))
        assert "costs no quota" in text
        assert ("kernel panic" in text) == (browser is not client)


STEPS = [Step(load=2, held=False, rss_peak_mb=70), Step(load=1, held=True, rss_peak_mb=60)]


@pytest.mark.parametrize(
    ("scenario", "added", "title", "first_line"),
    [
        ("steady", {}, "Load offered and held", [10, 10]),
        ("rush_hour", {}, "Load offered and held", [10, 10]),
        ("short_ram", {"steps": STEPS, "capacity_unit": "messages/s"}, "Memory by load", [60, 70]),
        ("many_portals", {"steps": STEPS, "capacity_unit": "portals"}, "Cost by portals", [60, 70]),
        (
            "drift",
            {"drift": DriftCurve([1, 2], [0, 0], [0, 0], [0.2, 0.1], [2])},
            "F1 over the visits",
            [0.2, 0.1],
        ),
    ],
)
def test_each_scenario_leads_with_its_own_chart(client, campaign, scenario, added, title, first_line):
    run = make_run(campaign, "a", track=add_track(campaign, scenario), capacity=1, f1=0.1, **added)
    response = client.get(run.get_absolute_url())
    chart = next(iter(get_charts(response).values()))
    assert (chart["title"], chart["lines"][0]["y"]) == (title, first_line)
    assert chart["marks"] == {"drift": [2], "short_ram": [1], "many_portals": [1]}.get(scenario, [])
    assert response.text.count("<summary>Table</summary>") == len(get_charts(response))


def test_the_list_of_runs_is_filtered_in_the_url(client, campaign, team):
    ours, _ = make_run(campaign, "ours", team=team), make_run(campaign, "baseline")
    for query in ({"team": team.slug}, {"agent": ours.submission.agent_id, "state": "finished"}):
        assert [*client.get("/runs/", query).context["page"]] == [ours]
    assert client.get("/runs/", {"agent": "9" * 30, "submission": "1.5", "team": "\0"}).status_code == 200
