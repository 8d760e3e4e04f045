from django.urls import path

from portal.views.agents import pages
from portal.views.agents.forms import AGENT_FORMS

app_name = "agents"
urlpatterns = [
    path("agents/", pages.list_agents, name="list"),
    path("agents/<int:pk>/", pages.show_agent, name="detail"),
    path("agents/<int:pk>/check/", pages.check_agent, name="check"),
    path("agents/<int:pk>/remove/", pages.remove_agent, name="remove"),
    path("agents/<int:pk>/approve/", pages.approve_agent, name="approve"),
]
for form in AGENT_FORMS:
    prefixes = {"edit": "agents/<int:pk>", "new": "teams/<slug:slug>/agents"}
    for name, prefix in (prefixes | ({"baseline": "baselines"} if form.allows_baseline else {})).items():
        route = f"{prefix}/{form.slug}/"
        urlpatterns.append(path(route, pages.edit_agent, {"form_class": form}, f"{name}_{form.slug}"))
