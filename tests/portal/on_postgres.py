"""`pytest -p tests.portal.on_postgres tests/portal` runs the tests that have a database on PostgreSQL."""

import os
from contextlib import ExitStack
from functools import cache

import pytest

from tests.servers import Postgres

server = Postgres()
os.environ["TEST_DATABASE_URL"] = server.url
running = ExitStack()


@cache
def start():
    running.enter_context(server)


def pytest_collection_modifyitems(config, items):
    def runs_on_postgres(item):
        # Browser tests are slow, and the page tests cover the same queries.
        if item.path.name.startswith("test_browser"):
            return False
        return item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)

    config.hook.pytest_deselected(items=[item for item in items if not runs_on_postgres(item)])
    items[:] = filter(runs_on_postgres, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    start()


def pytest_unconfigure():
    running.close()


@pytest.fixture
def postgres():
    return server
