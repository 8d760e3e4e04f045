"""A restore of an earlier version's backup that fails while it loads or migrates the rows can be repeated."""

import json
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.servers import Deployment, Postgres

SAMPLE_DIRECTORY = Path(__file__).with_name("v1")

RESTORE_WITH_FAILING_MIGRATION = """
from pathlib import Path
from django.db.models.signals import pre_migrate
from portal.services.backup import restore_backup

def fail_if_rows_are_loaded(**_):
    from django.contrib.auth.models import User
    assert not User.objects.exists(), "The migration failed."

pre_migrate.connect(fail_if_rows_are_loaded)
restore_backup(Path({path!r}))"""


def write_backup_with_invalid_last_row(path):
    with ZipFile(SAMPLE_DIRECTORY / "backup.zip") as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name) + (b"{" if name == "database.jsonl" else b""))


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_failed_restore_can_be_repeated(database, tmp_path):
    backup_path = str(SAMPLE_DIRECTORY / "backup.zip")
    write_backup_with_invalid_last_row(tmp_path / "invalid.zip")
    with ExitStack() as stack:
        env = {}
        if database == "postgresql":
            env["DATABASE_URL"] = stack.enter_context(Postgres()).create_database("restored")
        portal = stack.enter_context(Deployment(tmp_path / "home", **env))
        for arguments, message in [
            (["restore", str(tmp_path / "invalid.zip")], "not a complete backup"),
            (["shell", "-c", RESTORE_WITH_FAILING_MIGRATION.format(path=backup_path)], "migration failed"),
        ]:
            process = portal.start("newsarena", "manage", *arguments)
            assert process.wait() == 1
            assert message in portal.read_output(process)
        portal.run_manage("restore", backup_path)
        # The next id follows the restored ones only if the sequences were reset.
        new_user_id = int(portal.run_python("print(User.objects.create(username='member').pk)"))
    expected = json.loads((SAMPLE_DIRECTORY / "expected.json").read_text())
    assert new_user_id == expected["row_counts"]["auth_user"] + 1
