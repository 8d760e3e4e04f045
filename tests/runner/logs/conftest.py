import pytest

from runner.logs import open_log


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes a file under `tmp_path` and returns its path."""

    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def open_content(write_file):
    return lambda content, name="log.csv", **options: open_log(write_file(content, name), **options)
