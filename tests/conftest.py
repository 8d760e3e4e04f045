import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolate_core_locks(tmp_path_factory):
    """Tests measure no timings, so they use private core locks instead of waiting for real runs."""
    os.environ["NEWSARENA_LOCKS"] = str(tmp_path_factory.mktemp("locks"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Fail skipped tests under CI, where every prerequisite is installed."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Skipped under CI: {report.longrepr}"
    return report
