import json
import shlex
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.urls import reverse

from portal.campaigns.models import Campaign, HardwareProfile
from portal.datasets.models import Dataset
from portal.runs.models import Run, Worker
from portal.services.agents import get_built_in_baselines
from portal.services.rounds import advance_campaigns
from portal.services.submissions import submit_agent
from portal.worker.imports import import_pending
from recommenders import config
from runner.hosts import PROFILES, Hardware, parse_hardware
from runner.scenarios import create_scenario, load_scenarios
from tests.portal.factories import add_track, get_initial_form_data, make_campaign, make_due

WEEKLY = {
    "time_zone": "Europe/Berlin",
    "opens_at": "2091-03-12T09:00",
    "closes_at": "2091-04-01T18:00",
    "has_rounds": "on",
    "schedule": "0 12 * * MON",
}


@pytest.fixture
def browser(login_as, admin):
    return login_as(admin)


@pytest.fixture
def save(browser):
    """Opens a form, changes some of its fields, and sends it."""
    return lambda url, **changes: browser.post(url, get_initial_form_data(browser.get(url)) | changes)


@pytest.fixture
def create(save, dataset):
    return lambda **changes: save(f"{reverse('campaigns:new')}?dataset={dataset.pk}", name="New", **changes)


def get_edit_url(campaign):
    return reverse("campaigns:edit", args=[campaign.slug])


def test_a_name_is_enough_for_a_restricted_campaign_whose_baselines_run(create):
    create()
    import_pending()
    advance_campaigns()
    campaign = Campaign.objects.get()
    assert (campaign.phase, campaign.open_to_all, campaign.practice_download) == ("open", False, False)
    assert [(split.dataset.views, split.due_at) for split in campaign.splits.all()] == [
        (800, None),
        (1200, None),
    ]
    runs = {(run.submission.algorithm, run.track.scenario) for run in Run.objects.all()}
    assert runs == {("most_popular", "quality"), ("random", "quality")}


def test_the_preview_shows_rounds_in_local_time_with_their_sizes_and_saves_nothing(create):
    page = create(**WEEKLY, preview="1").text
    for due in (
        "12 Mar 2091, 12:00 CET",
        "19 Mar 2091, 12:00 CET",
        "26 Mar 2091, 12:00 CEST",
        "1 Apr 2091, 18:00 CEST",
    ):
        assert due in page
    assert (page.count(">800<"), page.count(">300<")) == (1, 4)
    assert not Campaign.objects.exists()


def test_the_preview_and_the_manage_tab_warn_of_a_split_too_short_to_score(save, browser, dataset):
    campaign = make_campaign(dataset, rounds=2)
    assert "could be scored" not in save(get_edit_url(campaign), preview="1").text
    add_track(
        campaign, "quality", "Long window", window_s=(dataset.info["end"] - dataset.info["start"]) / 2000
    )
    assert "could be scored" in save(get_edit_url(campaign), preview="1").text
    assert "could be scored" in browser.get(reverse("campaigns:manage", args=[campaign.slug])).text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schedule": "weekly"}, "not a cron expression"),
        ({"schedule": "* * * * *"}, "over 100 rounds"),
        ({"schedule": "0 0 * * *"}, "fewer than 100 views"),
        ({"has_rounds": ""}, "A schedule needs rounds"),
        ({"closes_at": ""}, "needs a closing time"),
        ({"closes_at": "2091-03-01T00:00"}, "close after it opens"),
        ({"opens_at": "2091-03-25T02:30"}, "may not exist"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_with_its_cause(create, changes, cause):
    assert cause in create(**WEEKLY | changes).text
    assert not Campaign.objects.exists()


@pytest.mark.parametrize(
    ("zone", "times"),
    [
        ("Europe/Berlin", {}),
        ("America/Sao_Paulo", {"opens_at": "2024-10-26T22:30", "closes_at": "2091-07-01T07:00"}),
    ],
)
def test_saving_the_form_never_shifts_a_time(save, dataset, settings, zone, times):
    settings.TIME_ZONE = "Asia/Tokyo"
    # Berlin's clocks show this hour twice.
    opens_at = datetime(2024, 10, 27, 1, 30, 15, tzinfo=UTC)
    closes_at = datetime(2091, 7, 1, 10, 0, 59, tzinfo=UTC)
    campaign = make_campaign(dataset, time_zone="Europe/Berlin", opens_at=opens_at, closes_at=closes_at)
    assert save(get_edit_url(campaign), time_zone=zone, **times).status_code == 302
    campaign.refresh_from_db()
    assert (campaign.opens_at, campaign.closes_at, campaign.time_zone) == (opens_at, closes_at, zone)


@pytest.mark.parametrize(("is_disabled", "expected_hour"), [(False, 15), (True, 10)])
def test_a_time_is_read_in_the_posted_zone_unless_disabled(save, dataset, is_disabled, expected_hour):
    closes_at = datetime(2091, 7, 1, 10, tzinfo=UTC)
    campaign = make_campaign(dataset, time_zone="Europe/Berlin", has_rounds=True, closes_at=closes_at)
    if is_disabled:
        campaign.splits.filter(number=1).update(started_at=campaign.opens_at)
    changes = {"time_zone": "America/Sao_Paulo", "closes_at": "2091-07-01T12:00"}
    assert save(get_edit_url(campaign), **changes).status_code == 302
    campaign.refresh_from_db()
    assert campaign.closes_at == closes_at.replace(hour=expected_hour)


def test_saving_the_form_cuts_nothing_again(save, dataset):
    campaign = make_campaign(dataset, rounds=3)
    before = list(campaign.splits.values())
    assert save(get_edit_url(campaign), daily_quota=9).status_code == 302
    assert list(campaign.splits.values()) == before


def test_the_split_can_change_only_until_a_team_has_submitted(save, dataset, agent, owner):
    campaign = make_campaign(dataset, rounds=1)
    save(get_edit_url(campaign), practice_percent=50)
    import_pending()
    submit_agent(campaign, agent, owner)
    save(get_edit_url(campaign), practice_percent=10)
    assert [split.dataset.views for split in campaign.splits.all()] == [1000, 1000]
    assert Dataset.objects.count() == 3


def test_a_downloaded_log_can_never_become_a_round(save, browser, login_as, dataset, owner):
    campaign = make_campaign(dataset, practice_download=True)
    download = reverse("campaigns:download", args=[campaign.slug])
    browser.get(download)
    assert not campaign.is_data_exposed
    assert login_as(owner).get(download).status_code == 200
    save(get_edit_url(campaign), practice_download="")
    save(get_edit_url(campaign), **WEEKLY | {"schedule": ""})
    browser.post(reverse("campaigns:remove", args=[campaign.slug]))
    assert [split.views for split in Campaign.objects.get().splits.all()] == [2000]


def test_rounds_on_views_that_another_campaign_sends_need_confirmation_once(create, save, campaign):
    assert "may not be unseen" in create(**WEEKLY).text
    assert create(**WEEKLY, shares_data="on").status_code == 302
    assert save(get_edit_url(Campaign.objects.get(name="New")), daily_quota=9).status_code == 302


def test_practice_on_another_campaigns_round_needs_confirmation_until_it_is_published(create, dataset):
    campaign = make_campaign(dataset, rounds=1)
    campaign.splits.filter(number=1).update(started_at=campaign.opens_at)
    assert "may not be unseen" in create(has_rounds="").text
    campaign.splits.filter(number=1).update(published_at=campaign.opens_at)
    assert create(has_rounds="").status_code == 302


def cut_dataset(source, **options):
    dataset = Dataset.objects.create(name="Cut", source=source, options=options)
    import_pending()
    dataset.refresh_from_db()
    return dataset


def test_a_cut_or_a_copy_of_a_rounds_views_needs_confirmation_and_another_period_none(create, dataset):
    middle = dataset.start + (dataset.end - dataset.start) / 2
    make_campaign(cut_dataset(dataset, start=middle.isoformat()), rounds=1)
    copy = cut_dataset(dataset, start=(middle + timedelta(minutes=1)).isoformat())
    Dataset.objects.filter(pk=copy.pk).update(source=None)
    for overlapping in (dataset, copy):
        assert "may not be unseen" in create(dataset=overlapping.pk).text
    assert create(dataset=cut_dataset(dataset, end=middle.isoformat()).pk).status_code == 302


def test_with_no_dataset_a_new_campaign_leads_to_the_upload(browser):
    assert browser.get(reverse("campaigns:new")).url == reverse("datasets:list")


def test_baselines_follow_the_campaigns_settings_and_tracks(save, campaign):
    baselines = get_built_in_baselines()
    save(get_edit_url(campaign), baselines=[baselines["random"].pk])
    advance_campaigns()
    save(get_edit_url(campaign), baselines=[baselines["most_recent"].pk])
    advance_campaigns()
    add_track(campaign, "drift")
    advance_campaigns()
    assert [(run.submission.algorithm, run.track.name, run.state) for run in Run.objects.all()] == [
        ("random", "quality", "cancelled"),
        ("most_recent", "quality", "queued"),
        ("most_recent", "drift", "queued"),
    ]


@pytest.mark.parametrize("name", load_scenarios())
def test_an_untouched_track_form_gives_the_scenarios_defaults(save, campaign, name):
    save(f"{reverse('campaigns:new_track', args=[campaign.slug])}?scenario={name}", name="New")
    assert campaign.tracks.get(name="New").create_scenario() == create_scenario(name, {})


def test_editing_a_track_runs_its_baselines_again_until_a_round_has_run(create, save):
    create(**WEEKLY)
    import_pending()
    advance_campaigns()
    campaign, old = Campaign.objects.get(), {run.pk for run in Run.objects.all()}
    url = reverse("campaigns:edit_track", args=[campaign.slug, campaign.tracks.get().pk])
    save(url, **{"set-limit": 3})
    advance_campaigns()
    assert len(old) == Run.objects.exclude(pk__in=old).count() == Run.objects.count() == 2
    make_due(campaign, 1)
    advance_campaigns()
    save(url, **{"set-limit": 4})
    assert [track.settings["limit"] for track in campaign.tracks.all()] == [3, 4]


def test_a_track_with_a_teams_runs_is_copied_and_never_edited_or_deleted(
    save, browser, campaign, agent, owner
):
    args = [campaign.slug, campaign.tracks.get().pk]
    save(reverse("campaigns:edit_track", args=args), **{"set-limit": 3})
    submit_agent(campaign, agent, owner)
    save(reverse("campaigns:edit_track", args=args), **{"set-limit": 4})
    browser.post(reverse("campaigns:remove_track", args=args))
    limits = [(track.slug, track.settings["limit"]) for track in campaign.tracks.all()]
    assert limits == [("quality", 3), ("quality-copy", 4)]


def test_a_campaign_is_deleted_only_while_no_team_has_run(browser, dataset, agent, owner):
    unused, used = make_campaign(dataset, rounds=2), make_campaign(dataset)
    submit_agent(used, agent, owner)
    for campaign in (unused, used):
        browser.post(reverse("campaigns:remove", args=[campaign.slug]))
    assert (Campaign.objects.get(), Dataset.objects.count()) == (used, 2)


def test_a_profile_is_locked_once_runs_were_made_on_it(save, browser, campaign, agent, owner):
    assert "cannot be" in save(reverse("campaigns:hardware"), name="Phone", memory="lots").text
    save(reverse("campaigns:hardware"), name="Phone", cores="1", memory="1GB")
    profile = HardwareProfile.objects.get(name="Phone")
    url = reverse("campaigns:edit_hardware", args=[profile.pk])
    save(url, cpu_share="50%")
    campaign.tracks.update(hardware=profile)
    submit_agent(campaign, agent, owner).runs.update(started_at=datetime.now(UTC))
    browser.post(url, {"name": "Phone", "cores": "2", "backend": "sandbox"})
    profile.refresh_from_db()
    assert profile.get_limits() == Hardware(cores=1, cpu_share=0.5, memory_mb=1024)


def test_a_profile_that_no_worker_offers_is_marked(browser):
    Worker.objects.create(name="worker", hardware=["small"], seen_at=datetime.now(UTC))
    assert browser.get(reverse("campaigns:hardware")).text.count("no worker offers") == len(PROFILES) - 1


def test_a_profile_reads_back_from_its_inline_form(db):
    HardwareProfile.create_defaults()
    assert {
        profile.name: parse_hardware(profile.inline) for profile in HardwareProfile.objects.all()
    } == PROFILES


def test_a_tracks_command_repeats_it_on_the_downloaded_split(browser, campaign, tmp_path):
    track = add_track(campaign, "quality", "Short lists", limit=3, window_s=120.5)
    assert track.format_command() in browser.get(campaign.get_absolute_url()).text
    download = browser.get(reverse("campaigns:download", args=[campaign.slug]))
    (tmp_path / download.filename).write_bytes(b"".join(download.streaming_content))
    argv = [sys.executable, "-m", *shlex.split(track.format_command().replace("AGENT", "random")), "--json"]
    result = json.loads(subprocess.run(argv, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert (result["settings"], result["dataset"]["digest"]) == (
        track.settings,
        campaign.practice.dataset.digest,
    )


def test_the_demo_can_be_made_twice_and_queues_quality_first(db, client):
    for _ in range(2):
        call_command("demo", verbosity=0)
    campaign = Campaign.objects.get()
    runs = [(run.track.scenario, run.submission.algorithm) for run in Run.objects.all()]
    assert [scenario for scenario, _ in runs] == [
        s for s in ("quality", "short_ram", "drift") for _ in config.NAMES
    ]
    assert [name for _, name in runs[:3]] == ["most_popular", "most_recent", "random"]
    assert "synthetic data" in client.get(campaign.get_absolute_url()).text
