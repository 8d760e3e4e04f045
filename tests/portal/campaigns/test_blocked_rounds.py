"""An infrastructure failure costs no team its round, and an admin can resolve every blocker."""

import time
from contextlib import ExitStack

import pytest
from django.urls import reverse

from portal.campaigns.models import HardwareProfile
from portal.runs.models import Run
from portal.services import agents, planning
from portal.worker.process import WorkerProcess
from tests.portal.contest import QUICK_SETTINGS, TeamClient, read_page, run_worker
from tests.portal.factories import make_campaign, make_due, start_agent_server
from tests.portal.results import get_board
from tests.servers import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def campaign(dataset):
    campaign = make_campaign(dataset, rounds=2)
    campaign.tracks.update(settings=QUICK_SETTINGS)
    return campaign


def enter_server(campaign, server, name="team"):
    team = TeamClient(name)
    team.submit(campaign, team.register_server(server))
    run_worker()


def finish_first_round(campaign):
    make_due(campaign, 1)
    wait_until(lambda: run_worker() or not Run.objects.filter(state="queued").exists())
    return campaign.splits.get(number=1)


def test_a_first_reply_that_takes_three_seconds_does_not_cost_the_round(client, campaign, server):
    enter_server(campaign, server)
    delays_s = [3]
    server.on_message = lambda message: time.sleep(delays_s.pop() if delays_s else 0)
    assert finish_first_round(campaign).published
    assert Run.objects.get(split__number=1, unreachable_since=None).ranked


def test_a_url_that_is_down_at_first_is_retried_and_sent_the_round_once(
    login_as, admin, campaign, server, settings
):
    settings.ROUND_RETRY_S = 60
    enter_server(campaign, server)
    server.on_message = lambda message: 1 / 0
    make_due(campaign, 1)
    run_worker()
    assert "fails the connection check" in read_page(login_as(admin), "campaigns:dashboard")
    assert not campaign.splits.get(number=1).published
    server.on_message = lambda message: None
    assert finish_first_round(campaign).published
    assert Run.objects.get(split__number=1).ranked


@pytest.mark.parametrize(("second_host", "is_published"), [("127.0.0.1", True), ("127.0.0.2", False)])
def test_a_failed_url_scores_0_with_the_reason_and_failures_on_two_hosts_wait_for_an_admin(
    login_as, admin, client, campaign, settings, second_host, is_published
):
    settings.ROUND_RETRY_S = 1
    with ExitStack() as servers:
        for name, host in {"first": "127.0.0.1", "second": second_host}.items():
            enter_server(campaign, servers.enter_context(start_agent_server(host)), name)
    split = finish_first_round(campaign)
    assert split.published == is_published
    if not is_published:
        page = read_page(login_as(admin), "campaigns:dashboard")
        assert "Every URL agent failed" in page
        assert "If you publish now, these score 0" in page
        assert "server (second)" in page
        login_as(admin).post(reverse("campaigns:publish", args=[split.pk]))
    for round_name in ("1", "standing"):
        rows = get_board(client, campaign, round=round_name)
        assert [(row["team"], row["score"]) for row in rows] == [("first", 0), ("second", 0)]
        assert all("did not pass the connection check" in row["unranked_reason"] for row in rows)
    for route in ("board", "overview", "history"):
        assert "did not pass the connection check" in read_page(client, f"leaderboards:{route}", campaign)


def test_an_admin_runs_the_rounds_that_a_reinstated_team_and_a_late_baseline_missed(
    login_as, admin, client, campaign
):
    team, browser = TeamClient("team"), login_as(admin)
    team.submit(campaign, team.register_config("random"))
    run_worker()
    entry = campaign.entries.get()
    browser.post(reverse("campaigns:disqualify", args=[entry.pk]), {"reason": "Two accounts."})
    split = finish_first_round(campaign)
    browser.post(reverse("campaigns:reinstate", args=[entry.pk]), {"reason": "A mistake."})
    team.submit(campaign, team.register_config("item_to_item"))
    campaign.baselines.add(agents.get_built_in_baselines()["most_popular"])
    planning.save_campaign(campaign)
    run_worker()

    too_late = entry.submissions.first()
    assert (
        "has not missed"
        in browser.post(reverse("campaigns:run_missed", args=[split.pk, too_late.pk]), follow=True).text
    )
    for missed in browser.get(reverse("campaigns:manage", args=[campaign.slug])).context["missed_rounds"] * 2:
        browser.post(reverse("campaigns:run_missed", args=[missed.split.pk, missed.submission.pk]))
    run_worker()
    rows = get_board(client, campaign, round="standing")
    assert [(row["agent"], row["unranked_reason"]) for row in rows] == [("most_popular", ""), ("random", "")]
    assert split.runs.count() == 2
    assert "Missed rounds" not in read_page(browser, "campaigns:manage", campaign)


@pytest.mark.parametrize("route", ["campaigns:track_hardware", "campaigns:cancel_queued"])
def test_a_track_on_hardware_that_no_worker_offers_is_listed_with_a_remedy(login_as, admin, campaign, route):
    campaign.tracks.update(hardware=HardwareProfile.objects.create(name="huge", limits={"cores": 256}))
    team, browser = TeamClient("team"), login_as(admin)
    team.submit(campaign, team.register_config("random"))
    make_due(campaign, 1)
    WorkerProcess().send_heartbeat()
    run_worker()
    page, action_url = (
        browser.get(reverse("campaigns:dashboard")).text,
        reverse(route, args=[campaign.slug, campaign.tracks.get().pk]),
    )
    assert "No worker offers the hardware huge" in page
    assert action_url in page
    assert "Nothing waits" not in page
    for _ in ("practice", "round"):
        browser.post(action_url)
        run_worker()
    assert campaign.splits.get(number=1).published
    assert Run.objects.get(split__number=1).ranked == (route == "campaigns:track_hardware")


def test_a_round_with_no_track_or_no_worker_is_listed(login_as, admin, campaign):
    make_due(campaign, 1)
    assert "no worker with a beat is alive" in read_page(login_as(admin), "campaigns:dashboard")
    campaign.tracks.all().delete()
    assert "add a quality track" in read_page(login_as(admin), "campaigns:dashboard")
