from importlib import import_module

from django.apps import apps
from django.urls import reverse


def test_a_stored_drift_track_with_a_window_still_opens(campaign):
    track = campaign.tracks.create(name="drift", scenario="drift", settings={"window_s": 60, "limit": 3})
    migration = import_module("portal.campaigns.migrations.0006_reset_ignored_drift_settings")
    migration.reset_ignored_settings(apps, None)
    track.refresh_from_db()
    assert (track.ranks_by, track.settings) == ("f1", {"window_s": 300, "limit": 3})


def test_the_track_form_offers_only_settings_that_the_scenario_uses(client, admin, campaign):
    client.force_login(admin)
    url = reverse("campaigns:new_track", args=[campaign.slug])
    offered = ["set-window_s" in client.get(url, {"scenario": name}).text for name in ("quality", "drift")]
    assert offered == [True, False]
