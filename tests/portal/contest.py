"""What admins and teams do in a contest, through the pages, the API and a real worker."""

from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse

from portal.runs.models import Run
from portal.services.rounds import advance_campaigns
from portal.teams.models import Team
from portal.worker.imports import import_pending
from portal.worker.process import WorkerProcess
from tests.portal.results import get_text, make_auth_headers

QUICK_SETTINGS = {"deadline_ms": 5000, "max_views": 300, "window_s": 60}


class TeamClient:
    """A new team, acting through the API."""

    def __init__(self, name):
        self.user = User.objects.create_user(name)
        self.team = Team.create_with_owner(name, self.user)
        self.client = Client(headers=make_auth_headers(self.user, self.team))

    def post(self, path, **body):
        return self.client.post(f"/api/v1{path}", body, content_type="application/json")

    def register_config(self, algorithm):
        return self.post("/agents", name=algorithm, config={"algorithm": algorithm}).json()["id"]

    def register_server(self, server):
        agent = self.post("/agents", name="server", url=server.url).json()
        server.token = agent["proof_token"]
        assert self.post(f"/agents/{agent['id']}/check").json()["trusted"]
        return agent["id"]

    def submit(self, campaign, agent_id):
        """Return the ids of the submission's runs."""
        response = self.post(f"/campaigns/{campaign.slug}/submissions", agent=agent_id)
        assert response.status_code == 201, response.text
        return [run["id"] for run in response.json()["runs"]]


def run_worker():
    """Run the imports, the scheduler and the queue until nothing is due."""
    for _ in range(2):
        import_pending()
        advance_campaigns()
        WorkerProcess().process_queue()
    advance_campaigns()


def get_run(run_id):
    return Run.objects.get(pk=run_id)


def read_page(client, route, campaign=None, **query):
    return get_text(client.get(reverse(route, args=[campaign.slug] if campaign else []), query))
