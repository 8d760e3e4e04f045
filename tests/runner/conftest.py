import pytest

from runner.logs import generate


@pytest.fixture(scope="session")
def short_log():
    return generate(300)


@pytest.fixture(scope="session")
def synthetic_log():
    return generate(5000)
