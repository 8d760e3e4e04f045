"""Cancelling and rerunning give no free attempts, no choice of results, and lose no result."""

import pytest
from django.db import connection
from django.urls import reverse

from portal.runs.models import Run
from portal.services import quota
from portal.worker.process import WorkerProcess
from recommenders import orp
from tests.portal.contest import QUICK_SETTINGS, TeamClient, get_run, run_worker
from tests.portal.factories import make_campaign, make_due
from tests.portal.results import get_board

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def campaign(dataset):
    campaign = make_campaign(dataset, rounds=1, daily_quota=2)
    campaign.tracks.update(settings=QUICK_SETTINGS)
    return campaign


def cancel_at_first_request(team, server, run_id):
    """No heartbeat runs here, so the replay completes before the worker can notice the cancel."""

    def on_message(message):
        if isinstance(message, orp.RecommendationRequest):
            server.on_message = lambda message: None
            team.post(f"/runs/{run_id}/cancel")
            connection.close()

    server.on_message = on_message
    run_worker()


def test_a_run_that_was_cancelled_after_it_sent_messages_has_no_result_and_its_rerun_costs_quota(
    client, campaign, server
):
    team = TeamClient("team")
    [run_id] = team.submit(campaign, team.register_server(server))
    cancel_at_first_request(team, server, run_id)
    assert (get_run(run_id).state, get_run(run_id).result, get_board(client, campaign)) == (
        "cancelled",
        None,
        [],
    )

    rerun = team.post(f"/runs/{run_id}/again").json()
    assert (rerun["replaces"], quota.count_remaining(campaign.entries.get())) == (run_id, 0)
    cancel_at_first_request(team, server, rerun["id"])
    assert team.post(f"/runs/{rerun['id']}/again").status_code == 429
    assert team.post(f"/runs/{run_id}/again").status_code == 400


def test_a_run_that_was_cancelled_in_the_queue_is_run_again_for_free(campaign):
    team = TeamClient("team")
    [run_id] = team.submit(campaign, team.register_config("random"))
    assert team.post(f"/runs/{run_id}/cancel").json()["state"] == "cancelled"
    rerun_id = team.post(f"/runs/{run_id}/again").json()["id"]
    run_worker()
    assert (get_run(rerun_id).ranked, quota.count_remaining(campaign.entries.get())) == (True, 1)
    assert team.post(f"/runs/{rerun_id}/cancel").status_code == 403


def test_cancelling_two_of_three_repeats_leaves_the_third_unranked(client, campaign):
    campaign.tracks.update(repeats=3)
    team = TeamClient("team")
    first, *others = team.submit(campaign, team.register_config("most_popular"))
    WorkerProcess().claim_and_run()
    for run_id in others:
        team.post(f"/runs/{run_id}/cancel")
    assert get_run(first).ranked
    assert get_board(client, campaign) == []
    assert "not on the leaderboard" in client.get(get_run(first).get_absolute_url()).text


def test_a_final_result_stays_until_an_admins_rerun_has_finished(login_as, admin, client, campaign):
    team, browser = TeamClient("team"), login_as(admin)
    team.submit(campaign, team.register_config("most_popular"))
    make_due(campaign, 1)
    run_worker()
    browser.post(reverse("campaigns:publish", args=[campaign.splits.get(number=1).pk]))
    [before] = get_board(client, campaign, round="standing")

    def get_row():
        [row] = get_board(client, campaign, round="standing")
        return row["run"], row["score"], row["status"]

    browser.post(reverse("runs:rerun", args=[before["run"]]))
    assert get_row() == (before["run"], before["score"], "provisional")
    browser.post(reverse("runs:cancel", args=[Run.objects.last().pk]))
    assert get_row() == (before["run"], before["score"], "final")
    browser.post(reverse("runs:rerun", args=[Run.objects.last().pk]))
    run_worker()
    assert get_row() == (Run.objects.last().pk, before["score"], "final")
    assert get_run(before["run"]).parsed_result.ctr == before["score"] > 0
    assert [action.kind for action in campaign.moderation_actions.all()] == ["rerun", "rerun"]
