"""A standing uses only unseen data, and is labelled with its status."""

import pytest
from django.urls import reverse

from portal.campaigns.models import Campaign
from portal.runs.models import Run
from portal.services import queue
from portal.services.submissions import select_round_submission
from recommenders import orp
from tests.portal.contest import QUICK_SETTINGS, TeamClient, get_run, read_page, run_worker
from tests.portal.factories import add_track, get_initial_form_data, make_campaign
from tests.portal.results import get_board, get_text, make_run, make_submission, publish_rounds

URL = "http://127.0.0.1:9/"


@pytest.mark.django_db(transaction=True)
def test_a_campaign_with_only_a_name_ranks_on_a_final_round_at_close_now(login_as, admin, client, dataset):
    browser, new_campaign = login_as(admin), reverse("campaigns:new")
    browser.post(
        new_campaign,
        get_initial_form_data(browser.get(new_campaign, {"dataset": dataset.pk})) | {"name": "Cup"},
    )
    campaign = Campaign.objects.get()
    campaign.tracks.update(settings=QUICK_SETTINGS)
    run_worker()
    assert [(split.views, split.runs.count()) for split in campaign.splits.all()] == [(800, 2), (1200, 0)]
    assert "practice Every submission" in read_page(client, "leaderboards:board", campaign)

    browser.post(reverse("campaigns:close", args=[campaign.slug]))
    run_worker()
    assert get_board(client, campaign, round="standing") == []
    browser.post(reverse("campaigns:publish", args=[campaign.splits.get(number=1).pk]))
    leader, _ = get_board(client, campaign, round="standing")
    assert (leader["agent"], leader["status"], leader["pooled_rounds"]) == ("most_popular", "final", "1")
    assert "final standing It holds round 1 of 1." in read_page(client, "leaderboards:home")


@pytest.mark.django_db(transaction=True)
def test_each_run_at_a_url_has_its_own_ids_so_a_recording_earns_nothing(campaign, server):
    campaign.tracks.update(settings=QUICK_SETTINGS)
    team, ids_by_run = TeamClient("recorder"), []
    agent_id = team.register_server(server)
    for _ in range(2):
        server.received.clear()
        [run_id] = team.submit(campaign, agent_id)
        run_worker()
        views = [message.get_ids() for *_, message in server.received if isinstance(message, orp.View)]
        ids_by_run.append([set(ids) - {0} for ids in zip(*views, strict=True)])
        assert (get_run(run_id).ranked, get_run(run_id).score) == (True, 0)
    for first, second in zip(*ids_by_run, strict=True):
        assert len(first) == len(second) > 0
        assert first.isdisjoint(second)


@pytest.mark.parametrize(("url", "is_real"), [(URL, False), ("", True)])
def test_practice_claims_a_real_lead_only_for_a_hosted_agent(client, campaign, team, url, is_real):
    make_run(campaign, "leader", 0.09, team=team, url=url)
    make_run(campaign, "baseline", 0.03)
    for route in ("leaderboards:board", "leaderboards:compare"):
        page = read_page(client, route, campaign)
        assert ("The lead is real" in page or "real lead" in page) == is_real
        assert ("could have had this data before" in page) != is_real
    assert get_board(client, campaign)[0]["may_have_seen_data"] != is_real


def test_a_url_has_a_real_lead_in_a_standing_unless_it_was_sent_a_round_twice(client, dataset, team):
    campaign = make_campaign(dataset, rounds=2)
    leader = make_run(campaign, "leader", 0.09, team=team, url=URL, round=1)
    make_run(campaign, "baseline", 0.03, round=1)
    publish_rounds(campaign, 1)
    page = read_page(client, "leaderboards:board", campaign)
    assert "The lead is real" in page
    assert "provisional standing It holds round 1 of 2." in page
    Run.objects.filter(pk=leader.pk).update(is_resend=True)
    assert "The lead is real" not in read_page(client, "leaderboards:board", campaign)


def test_no_page_claims_a_lead_on_three_users(client, campaign):
    for name, ctr in {"a": 0.09, "b": 0.03}.items():
        make_run(campaign, name, ctr, effective_users=3)
    assert "too few users" in read_page(client, "leaderboards:board", campaign)
    assert get_board(client, campaign)[0]["tied_below"]


@pytest.mark.parametrize("round_number", [0, 1])
def test_every_page_that_names_a_leader_says_that_runs_are_pending(client, dataset, round_number):
    campaign = make_campaign(dataset, rounds=1)
    run = make_run(campaign, "a", 0.09, round=round_number)
    make_run(campaign, "b", 0.03, round=round_number)
    routes, query = ["board", "overview", "compare", "history"], {}
    if round_number:
        publish_rounds(campaign, 1)
    else:
        make_run(campaign, "a", like=run, track=add_track(campaign, "steady"), held_rate=1000)
        routes[-1], query = "hardware", {"load": 100, "memory": 100}
    queue.enqueue_runs(make_submission(campaign, "c"), run.track, run.split)
    pages = [read_page(client, f"leaderboards:{route}", campaign, **query) for route in routes]
    for page in [
        *pages,
        read_page(client, "leaderboards:home"),
        get_text(client.get(run.get_absolute_url())),
    ]:
        assert "1 run is pending" in page
    leader = get_board(client, campaign, round="standing" if round_number else "0")[0]
    assert (leader["pending_runs"], leader["status"]) == (1, "provisional" if round_number else "practice")


def test_a_round_gets_the_submission_that_the_practice_board_would_rank_highest(campaign, team):
    valid = make_run(campaign, "sound", 0.02, team=team, scoring_rule=2)
    make_run(campaign, "old rule", 0.5, team=team, scoring_rule=1)
    crashing = make_run(campaign, "crashing", 0.09, team=team, scoring_rule=2)
    for _ in range(2):
        make_run(campaign, "crashing", like=crashing, scoring_rule=2, unranked_reason="It died.")
    assert select_round_submission(valid.submission.entry) == valid.submission
