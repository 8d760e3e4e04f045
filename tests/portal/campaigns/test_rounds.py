from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from portal.eligibility import match_eligible
from portal.errors import ForbiddenError
from portal.permissions import can_view_scores, get_run_access
from portal.runs.models import Run
from portal.services import agents, moderation, planning, queue, reruns
from portal.services.rounds import advance_campaigns
from portal.services.submissions import submit_agent, withdraw_submission
from portal.worker.imports import import_pending
from portal.worker.process import WorkerProcess
from recommenders import orp
from tests.portal.factories import add_track, make_campaign, make_due
from tests.portal.results import finish_runs


@pytest.fixture
def campaign(dataset):
    return make_campaign(dataset, rounds=2)


@pytest.fixture
def practice_submissions(campaign, agent, owner):
    """Three submissions, of which the second did best."""
    created = [submit_agent(campaign, agent, owner) for _ in range(3)]
    for submission, score in zip(created, [0.01, 0.03, 0.02], strict=True):
        finish_runs(submission.runs, score)
    return created


@pytest.fixture
def remote(team, owner, server):
    agent = agents.register_agent(team, owner, "Recorder", url=server.url)
    server.token = agent.verification_token
    agents.check_agent(agent, owner)
    return agent


def start_round(campaign, number):
    make_due(campaign, number)
    advance_campaigns()
    return Run.objects.filter(split__number=number)


def get_published_flags(campaign):
    advance_campaigns()
    return [split.published for split in campaign.splits.all()]


def test_splits_follow_each_other_and_cover_every_view(campaign):
    infos = [split.dataset.info for split in campaign.splits.all()]
    assert (
        [info["views"] for info in infos]
        == [split.views for split in campaign.splits.all()]
        == [800, 600, 600]
    )
    assert infos[0]["end"] <= infos[1]["start"] < infos[1]["end"] <= infos[2]["start"]


def test_nothing_runs_before_it_is_due(campaign, practice_submissions):
    advance_campaigns()
    assert not Run.objects.filter(split__number__gt=0)


def test_a_round_runs_the_baselines_and_each_teams_best(campaign, practice_submissions):
    campaign.baselines.add(agents.get_built_in_baselines()["random"])
    planning.save_campaign(campaign)
    assert [run.submission for run in start_round(campaign, 1)] == [
        campaign.submissions.get(team=None),
        practice_submissions[1],
    ]


def test_a_teams_choice_beats_its_best(login_as, campaign, practice_submissions, owner):
    login_as(owner).post(reverse("campaigns:choose", args=[practice_submissions[0].pk]))
    assert start_round(campaign, 1).get().submission == practice_submissions[0]


def test_a_withdrawn_submission_enters_no_more_rounds_but_keeps_its_round(campaign, practice_submissions):
    finish_runs(start_round(campaign, 1))
    withdraw_submission(practice_submissions[1])
    assert start_round(campaign, 2).get().submission == practice_submissions[2]
    assert [run.split.number for run in practice_submissions[1].runs.filter(match_eligible())] == [1]


def test_a_round_waits_for_the_practice_of_what_came_in_time(campaign, practice_submissions, agent, owner):
    last_minute = submit_agent(campaign, agent, owner)
    assert not start_round(campaign, 1)
    finish_runs(last_minute.runs, 0.09)
    submit_agent(campaign, agent, owner)
    advance_campaigns()
    assert Run.objects.get(split__number=1).submission == last_minute


def test_a_team_cannot_delay_a_round_by_running_its_practice_again(campaign, agent, owner):
    run = submit_agent(campaign, agent, owner).runs.get()
    assert not start_round(campaign, 1)
    queue.cancel_run(run)
    run.refresh_from_db()
    reruns.enqueue_rerun(run)
    advance_campaigns()
    assert Run.objects.filter(split__number=1).count() == 1


def test_a_failure_in_practice_costs_no_entry_in_a_round(campaign, agent, owner):
    submit_agent(campaign, agent, owner).runs.update(state="failed", infrastructure_failed=True)
    assert start_round(campaign, 1).count() == 1


@pytest.mark.django_db(transaction=True)
def test_rounds_that_fell_due_while_the_portal_was_down_run_once(campaign, practice_submissions):
    make_due(campaign, 1, 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (advance_campaigns(), connection.close()), range(8)))
    assert sorted(Run.objects.filter(split__number__gt=0).values_list("split__number", flat=True)) == [1, 2]


def test_a_board_shows_when_its_runs_have_ended_and_the_last_when_published(
    login_as, campaign, practice_submissions, admin
):
    first, last = start_round(campaign, 1), start_round(campaign, 2)
    publish = reverse("campaigns:publish", args=[last.get().split_id])
    assert "has not ended" in login_as(admin).post(publish, follow=True).text
    assert get_published_flags(campaign) == [True, False, False]
    finish_runs(first | last)
    assert get_published_flags(campaign) == [True, True, False]
    login_as(admin).post(publish)
    assert get_published_flags(campaign) == [True, True, True]


def test_a_failed_run_holds_its_board_until_an_admin_voids_it(
    login_as, campaign, practice_submissions, admin
):
    runs = start_round(campaign, 1)
    runs.update(state="failed", infrastructure_failed=True)
    assert get_published_flags(campaign) == [True, False, False]
    assert runs.get().get_absolute_url() in login_as(admin).get(reverse("campaigns:dashboard")).text
    login_as(admin).post(reverse("campaigns:void", args=[runs.get().pk]), {"reason": "The team gave up."})
    assert get_published_flags(campaign) == [True, True, False]
    assert campaign.moderation_actions.get().reason == runs.get().void_reason == "The team gave up."


def test_a_round_published_without_its_failed_run_waits_for_nobody(
    login_as, campaign, practice_submissions, admin
):
    runs = start_round(campaign, 1)
    runs.update(state="failed", infrastructure_failed=True)
    login_as(admin).post(reverse("campaigns:publish", args=[runs.get().split_id]))
    assert "Nothing waits" in login_as(admin).get(reverse("campaigns:dashboard")).text


def test_closing_early_holds_one_last_round_on_all_that_is_unseen(login_as, dataset, agent, owner, admin):
    campaign = make_campaign(dataset, rounds=3)
    finish_runs(submit_agent(campaign, agent, owner).runs)
    finish_runs(start_round(campaign, 1))
    login_as(admin).post(reverse("campaigns:close", args=[campaign.slug]))
    import_pending()
    advance_campaigns()
    campaign.refresh_from_db()
    assert campaign.phase == "closed"
    assert [(split.dataset.views, split.runs.count()) for split in campaign.splits.all()] == [
        (800, 1),
        (400, 1),
        (800, 1),
    ]


def test_a_rounds_scores_wait_and_its_logs_show_to_nobody(
    campaign, practice_submissions, owner, rival, admin
):
    practice_run, round_run = practice_submissions[0].runs.get(), start_round(campaign, 1).get()
    assert [can_view_scores(user, round_run.split) for user in (owner, admin)] == [False, True]
    assert [get_run_access(user, practice_run).can_view_logs for user in (owner, rival)] == [True, False]
    round_run.split.published_at = timezone.now()
    assert not any(get_run_access(user, round_run).can_view_logs for user in (owner, admin))


def test_a_disqualified_team_is_ineligible_until_it_is_reinstated(
    login_as, campaign, practice_submissions, agent, owner, admin
):
    entry = practice_submissions[0].entry
    url = reverse("campaigns:disqualify", args=[entry.pk])
    assert "required" in login_as(admin).post(url, {"reason": " "}).text
    login_as(admin).post(url, {"reason": "Two accounts."})
    assert not start_round(campaign, 1)
    assert not Run.objects.filter(match_eligible())
    with pytest.raises(ForbiddenError, match="disqualified"):
        submit_agent(campaign, agent, owner)
    entry.refresh_from_db()
    moderation.moderate_entry(entry, "reinstate", admin, "A mistake.")
    assert Run.objects.filter(match_eligible()).count() == 3
    assert [action.reason for action in entry.moderation_actions.all()] == ["A mistake.", "Two accounts."]


def test_a_new_schedule_divides_only_what_is_unseen(campaign, practice_submissions):
    first = start_round(campaign, 1).get().split
    campaign.closes_at += timedelta(days=1)
    planning.save_campaign(campaign)
    splits = list(campaign.splits.all())
    assert (splits[1], splits[1].dataset) == (first, first.dataset)
    assert [split.views for split in splits] == [800, 600, 200, 200, 200]


def test_saving_a_campaign_keeps_a_round_that_is_overdue(campaign):
    make_due(campaign, 1)
    due = campaign.splits.get(number=1).due_at
    planning.save_campaign(campaign)
    assert campaign.splits.get(number=1).due_at == due


def test_a_url_gets_one_run_of_a_round_and_a_load_track_none(campaign, remote, owner, other_team, rival):
    campaign.tracks.update(repeats=2)
    add_track(campaign, "quality", "second")
    add_track(campaign, "drift")
    add_track(campaign, "steady")
    submit_agent(campaign, remote, owner)
    submit_agent(
        campaign, agents.register_agent(other_team, rival, "Hosted", config={"algorithm": "random"}), rival
    )
    finish_runs(Run.objects)
    assert [(run.submission.agent.name, run.track.name) for run in start_round(campaign, 1)] == [
        ("Recorder", "quality"),
        *(("Hosted", track) for track in ("quality", "quality", "second", "drift")),
    ]


def test_one_server_cannot_compete_for_two_teams(campaign, remote, owner, other_team, rival):
    submit_agent(campaign, remote, owner)
    duplicate = other_team.agents.create(
        name="Twin", kind="url", url=f"{remote.url}?twin", verified_at=timezone.now()
    )
    with pytest.raises(ForbiddenError, match="competes for another team"):
        submit_agent(campaign, duplicate, rival)


@pytest.mark.django_db(transaction=True)
def test_an_agent_that_answers_from_a_recording_gains_nothing_in_practice_or_in_a_round(
    campaign, remote, server, owner
):
    campaign.tracks.update(settings={"deadline_ms": 5000, "max_views": 300, "window_s": 60})
    campaign.baselines.add(agents.get_built_in_baselines()["most_popular"])
    planning.save_campaign(campaign)
    advance_campaigns()
    submit_agent(campaign, remote, owner)
    second_time = submit_agent(campaign, remote, owner)
    WorkerProcess().process_queue()
    baseline, recorder = start_round(campaign, 1)
    WorkerProcess().process_queue()

    practice = dict(Run.objects.filter(split__number=0).values_list("submission", "score"))
    scores = dict(Run.objects.filter(split__number=1).values_list("submission", "score"))
    assert recorder.submission == second_time
    assert practice[second_time.pk] == 0 < practice[baseline.submission_id]
    assert scores[second_time.pk] == 0 < scores[baseline.submission_id]
    first, last = (recorder.split.dataset.info[end] for end in ("start", "end"))
    run_ids = {
        headers[orp.RUN_HEADER]
        for _, headers, message in server.received
        if isinstance(message, orp.View) and first < message.timestamp <= last
    }
    assert len(run_ids) == 1
