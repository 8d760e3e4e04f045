from django.urls import include, path

from portal.views.runs.status import check_health

urlpatterns = [
    path("", include("portal.views.leaderboards.urls")),
    path("", include("portal.views.teams.urls")),
    path("", include("portal.views.agents.urls")),
    path("", include("portal.views.datasets.urls")),
    path("", include("portal.views.campaigns.urls")),
    path("accounts/", include("portal.views.teams.account_urls")),
    path("runs/", include("portal.views.runs.urls")),
    path("api/v1/", include("portal.api.urls")),
    path("health", check_health, name="health"),
]
