from django.urls import path, re_path

from portal.views.leaderboards import pages

app_name = "leaderboards"
urlpatterns = [
    path("", pages.show_home, name="home"),
    path("campaigns/<slug:slug>/leaderboard/", pages.show_leaderboard, name="board"),
    re_path(
        r"^campaigns/(?P<slug>[-\w]+)/leaderboard\.(?P<suffix>csv|json)$",
        pages.export_leaderboard,
        name="export",
    ),
    path("campaigns/<slug:slug>/overview/", pages.show_overview, name="overview"),
    path("campaigns/<slug:slug>/history/", pages.show_history, name="history"),
    path("campaigns/<slug:slug>/compare/", pages.compare_agents, name="compare"),
    path("campaigns/<slug:slug>/best-for-my-hardware/", pages.find_best_for_hardware, name="hardware"),
]
