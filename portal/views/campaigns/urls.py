from django.urls import path

from portal.views.campaigns import administration, participation, public, setup

app_name = "campaigns"
urlpatterns = [
    path("campaigns/", public.list_campaigns, name="list"),
    path("campaigns/<slug:slug>/", public.show_campaign, name="detail"),
    path("campaigns/<slug:slug>/submit/", participation.submit_agent, name="submit"),
    path("campaigns/<slug:slug>/practice/", participation.download_practice, name="download"),
    path("submissions/<int:pk>/choose/", participation.choose_submission, name="choose"),
    path("submissions/<int:pk>/withdraw/", participation.withdraw_submission, name="withdraw"),
    path("admin/", administration.show_dashboard, name="dashboard"),
    path("admin/new-campaign/", setup.edit_campaign, name="new"),
    path("admin/campaigns/<slug:slug>/", administration.manage_campaign, name="manage"),
    path("admin/campaigns/<slug:slug>/edit/", setup.edit_campaign, name="edit"),
    path("admin/campaigns/<slug:slug>/close/", setup.close_campaign, name="close"),
    path("admin/campaigns/<slug:slug>/remove/", setup.delete_campaign, name="remove"),
    path("admin/campaigns/<slug:slug>/tracks/new/", setup.edit_track, name="new_track"),
    path("admin/campaigns/<slug:slug>/tracks/<int:pk>/", setup.edit_track, name="edit_track"),
    path("admin/campaigns/<slug:slug>/tracks/<int:pk>/remove/", setup.delete_track, name="remove_track"),
    path(
        "admin/campaigns/<slug:slug>/tracks/<int:pk>/hardware/",
        setup.set_track_hardware,
        name="track_hardware",
    ),
    path(
        "admin/campaigns/<slug:slug>/tracks/<int:pk>/cancel/", setup.cancel_queued_runs, name="cancel_queued"
    ),
    path("admin/hardware/", setup.edit_hardware, name="hardware"),
    path("admin/hardware/<int:pk>/", setup.edit_hardware, name="edit_hardware"),
    path("admin/entries/<int:pk>/decide/", administration.review_entry, name="decide"),
    *(
        path(f"admin/entries/<int:pk>/{kind}/", administration.moderate_entry, {"kind": kind}, kind.value)
        for kind in administration.ENTRY_ACTIONS
    ),
    path("admin/runs/<int:pk>/void/", administration.void_run, name="void"),
    path("admin/rounds/<int:pk>/publish/", administration.publish_round, name="publish"),
    path("admin/rounds/<int:pk>/run/<int:submission_id>/", administration.run_missed, name="run_missed"),
]
