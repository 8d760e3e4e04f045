"""Shared users: an `admin`; the `owner` and a `member` of `team`; a `rival`, who owns `other_team`."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from portal.datasets.models import Dataset
from portal.services import agents
from portal.teams.models import Team
from portal.worker import imports
from runner import logs
from tests.portal.factories import make_campaign, start_agent_server


@pytest.fixture
def admin(db):
    return User.objects.create_user("admin", is_staff=True)


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner")


@pytest.fixture
def team(owner):
    return Team.create_with_owner("Our team", owner)


@pytest.fixture
def member(team):
    return team.memberships.create(user=User.objects.create_user("member")).user


@pytest.fixture
def rival(db):
    return User.objects.create_user("rival")


@pytest.fixture
def other_team(rival):
    return Team.create_with_owner("Other team", rival)


@pytest.fixture
def login_as():
    """`login_as(user)` returns a test client in which `user` is signed in."""

    def make_client(user):
        client = Client()
        client.force_login(user)
        return client

    return make_client


@pytest.fixture(scope="session")
def synthetic_log(tmp_path_factory):
    return logs.generate(2000, tmp_path_factory.mktemp("log") / "synthetic.parquet")


@pytest.fixture
def dataset(db, synthetic_log):
    dataset = Dataset.objects.create(name="Synthetic log")
    imports.store_dataset_file(dataset, synthetic_log)
    dataset.refresh_from_db()
    return dataset


@pytest.fixture
def campaign(dataset):
    """Open to all, with one quality track, and no rounds or baselines."""
    return make_campaign(dataset)


@pytest.fixture
def agent(team, owner):
    return agents.register_agent(team, owner, "Popular", config={"algorithm": "most_popular"})


@pytest.fixture
def server():
    with start_agent_server() as running:
        yield running
