from django.urls import path

from portal.views.teams import pages

app_name = "teams"
urlpatterns = [
    path("teams/", pages.list_own_teams, name="mine"),
    path("teams/<slug:slug>/", pages.show_team, name="detail"),
    path("teams/<slug:slug>/rename/", pages.rename_team, name="rename"),
    path("teams/<slug:slug>/members/<int:pk>/role/", pages.set_role, name="set_role"),
    path("teams/<slug:slug>/members/<int:pk>/remove/", pages.remove_member, name="remove_member"),
    path("teams/<slug:slug>/invitations/new/", pages.create_invitation, name="invite"),
    path("teams/<slug:slug>/invitations/revoke/", pages.revoke_invitations, name="revoke_invitations"),
    path("teams/<slug:slug>/tokens/new/", pages.create_token, name="new_token"),
    path("teams/<slug:slug>/tokens/<int:pk>/revoke/", pages.revoke_token, name="revoke_token"),
    path("join/<slug:secret>/", pages.join_team, name="join"),
]
