from urllib.parse import quote

import pytest
from django.db import connection

from portal.agents.models import Agent
from portal.services import queue
from tests.portal.results import make_submission
from tests.servers import Deployment, Redis

if connection.vendor != "postgresql":
    collect_ignore = ["test_failures.py", "test_backup.py", "test_compose.py"]


@pytest.fixture
def queued(campaign, team):
    """`queued()` is a new run in the queue: by default, of the team's hosted agent in practice."""

    def queue_one(team=team, url="", split=None, track=None):
        split = split or campaign.practice
        name = f"Agent {Agent.objects.count()}"
        submission = make_submission(split.campaign, name, team, url, "most_popular")
        return queue.enqueue_runs(submission, track or split.campaign.tracks.first(), split)[0]

    return queue_one


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def deployment(transactional_db, settings):
    """Processes that work on the test's own database and files."""
    db = connection.settings_dict
    authority = f"{db['USER']}@{db['HOST']}:{db['PORT']}" if db["HOST"] else ""
    url = f"{connection.vendor}://{authority}/{quote(str(db['NAME']))}"
    with Deployment(settings.HOME, DATABASE_URL=url, NEWSARENA_AGENT_NETWORKS="127.0.0.1") as processes:
        yield processes
