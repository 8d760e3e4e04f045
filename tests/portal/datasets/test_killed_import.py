import signal

from tests.servers import Deployment

KILL_DURING_IMPORT = """
import os, signal
from django.core.files.base import ContentFile
from django.core.management import call_command
from portal.services import datasets
from portal.worker import imports
call_command("migrate", verbosity=0)
datasets.upload_log("Synthetic log", [ContentFile(b"time,user,article", "raw.csv")], {})
imports.logs.import_log = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
imports.import_pending()"""

IMPORT_PENDING = """
from portal.worker.imports import import_pending
import_pending()
print(Dataset.objects.get().attempt)"""


def test_a_worker_removes_a_killed_imports_raw_log_though_no_import_follows(tmp_path):
    (temporary_directory := tmp_path / "tmp").mkdir()
    with Deployment(tmp_path / "home", TMPDIR=str(temporary_directory), NEWSARENA_LEASE_S="3600") as portal:
        process = portal.start("newsarena", "manage", "shell", "--command", KILL_DURING_IMPORT)
        assert process.wait() == -signal.SIGKILL
        assert list(temporary_directory.rglob("raw.csv"))
        assert portal.run_python(IMPORT_PENDING) == "1"
    assert not list(temporary_directory.iterdir())
