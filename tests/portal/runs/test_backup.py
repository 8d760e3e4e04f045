"""Backup and restore, including migration to another database and to S3."""

import json
import shutil
import stat
import subprocess
from contextlib import suppress
from zipfile import ZipFile

import boto3
import httpx
import pytest

from portal.runs.models import Run
from portal.services.backup import restore_backup, write_backup
from portal.worker.process import WorkerProcess
from recommenders.errors import InputError
from runner.hosts import processes
from tests.prerequisites import require_program
from tests.servers import Deployment, Server

pytestmark = pytest.mark.django_db(transaction=True)

KEYS = {"aws_access_key_id": "throwaway", "aws_secret_access_key": "throwaway"}


class S3(Server):
    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def launch(self):
        env = {
            "MINIO_ROOT_USER": "throwaway",
            "MINIO_ROOT_PASSWORD": "throwaway",
            "HOME": str(self.directory),
        }
        env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
        argv = [
            require_program("minio"),
            "server",
            "--address",
            f"127.0.0.1:{self.port}",
            self.directory / "data",
        ]
        return processes.spawn(argv, env=processes.get_clean_environment() | env, stdout=subprocess.DEVNULL)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success
        return False


def read_archive(path):
    """Return the archive's members. Rows are parsed, since PostgreSQL reorders JSON keys."""
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return files | {"database.jsonl": [json.loads(row) for row in files["database.jsonl"].splitlines()]}


def test_a_portal_moves_to_sqlite_and_back_to_postgresql_unchanged(queued, member, postgres, tmp_path):
    queued(), queued()
    WorkerProcess().claim_and_run()
    write_backup(tmp_path / "first.zip")
    assert stat.S_IMODE((tmp_path / "first.zip").stat().st_mode) == 0o600
    with Deployment(tmp_path / "laptop") as laptop:
        laptop.run_manage("restore", str(tmp_path / "first.zip"))
        laptop.run_manage("backup", str(tmp_path / "second.zip"))
    with Deployment(tmp_path / "server", DATABASE_URL=postgres.create_database("moved")) as server:
        server.run_manage("restore", str(tmp_path / "second.zip"))
        server.run_manage("backup", str(tmp_path / "third.zip"))
        assert read_archive(tmp_path / "third.zip") == read_archive(tmp_path / "first.zip")
        work = """
from portal.worker.process import WorkerProcess
WorkerProcess().process_queue()
User.objects.create(username="newcomer")
print(*Run.objects.values_list("score", flat=True))"""
        assert server.run_python(work).split()[-2:] == [str(Run.objects.first().score)] * 2


def test_a_restore_never_overwrites_a_portal(campaign, tmp_path):
    write_backup(tmp_path / "backup.zip")
    with pytest.raises(InputError, match="has data already"):
        restore_backup(tmp_path / "backup.zip")


def test_a_restore_refuses_what_is_cut_short_or_of_a_newer_version(tmp_path):
    write_backup(path := tmp_path / "backup.zip")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a complete backup"):
        restore_backup(path)
    with ZipFile(path, "w") as archive:
        archive.writestr("migrations.txt", "runs.0002_later")
    with pytest.raises(InputError, match=r"newer version.*runs\.0002_later"):
        restore_backup(path)


def test_with_s3_a_worker_shares_no_disk_and_fetches_a_dataset_once(queued, postgres, tmp_path):
    digest = queued().split.dataset.digest
    queued()
    write_backup(tmp_path / "backup.zip")
    with S3() as s3:
        bucket = boto3.resource("s3", endpoint_url=s3.url, region_name="us-east-1", **KEYS).Bucket("logs")
        bucket.create()
        env = {name.upper(): value for name, value in KEYS.items()} | {
            "AWS_ENDPOINT_URL": s3.url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NEWSARENA_S3_BUCKET": "logs",
            "DATABASE_URL": postgres.create_database("on_s3"),
        }
        with Deployment(tmp_path / "web", **env) as web:
            web.run_manage("restore", str(tmp_path / "backup.zip"))
        shutil.rmtree(web.home)
        one_run = """
from portal.worker.process import WorkerProcess
WorkerProcess().claim_and_run()
print(Run.objects.filter(ranked=True).count())"""
        with Deployment(tmp_path / "worker", **env) as worker:
            assert worker.run_python(one_run).endswith("\n1")
            assert [path.stem for path in (worker.home / "cache").iterdir()] == [digest]
            bucket.objects.delete()
            assert worker.run_python(one_run).endswith("\n2")
