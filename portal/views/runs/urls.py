from django.urls import path

from portal.views.runs import pages, status

app_name = "runs"
urlpatterns = [
    path("", pages.list_runs, name="list"),
    path("queue/", status.show_queue, name="queue"),
    path("<int:pk>/", pages.show_run, name="detail"),
    path("<int:pk>/cancel/", pages.cancel_run, name="cancel"),
    path("<int:pk>/again/", pages.rerun, name="rerun"),
]
