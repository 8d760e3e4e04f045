"""A backup while datasets' files are deleted, on disk and on S3."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage, storages
from django.db import connection

from portal.datasets.models import Dataset
from portal.services.backup import MAX_BACKUP_ATTEMPTS, write_backup
from portal.services.datasets import delete_dataset, upload_log
from portal.worker import imports
from recommenders.errors import InputError
from tests.portal.datasets.test_datasets import TABLE
from tests.portal.runs.test_backup import KEYS, S3

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(scope="module")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture(params=["disk", "s3"], autouse=True)
def storage_backend(request, settings, monkeypatch):
    if request.param == "s3":
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        options = {
            "bucket_name": "logs",
            "endpoint_url": request.getfixturevalue("s3_server").url,
            "region_name": "us-east-1",
            "access_key": KEYS["aws_access_key_id"],
            "secret_key": KEYS["aws_secret_access_key"],
        }
        backend = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": backend}
        if not default_storage.bucket.creation_date:
            default_storage.bucket.create()


@pytest.fixture
def interleave(monkeypatch):
    """`interleave(actions)` runs one action, on another connection, each time the backup opens a file."""

    def run_action(action):
        try:
            action()
        finally:
            connection.close()

    def patch_storage(actions, *, after_open=False):
        storage = storages["default"]
        original_open = storage.open

        def open_file(name):
            if actions:
                file = original_open(name) if after_open else None
                with ThreadPoolExecutor(1) as executor:
                    executor.submit(run_action, actions.pop()).result()
                if after_open:
                    return file
            return original_open(name)

        monkeypatch.setattr(storage, "open", open_file)

    return patch_storage


def upload_table():
    return upload_log("Synthetic log", [ContentFile(TABLE.encode(), "log.csv")], {})


def read_consistent_datasets(path):
    """Return the archive's dataset rows, after asserting that it holds exactly the files that they name."""
    with ZipFile(path) as archive:
        rows = map(json.loads, archive.read("database.jsonl").splitlines())
        datasets = [row["fields"] for row in rows if row["model"] == "datasets.dataset"]
        file_names = [name for name in archive.namelist() if name.startswith("files/")]
    expected = [f"files/{name}" for row in datasets for name in (row["file"], *row["uploads"]) if name]
    assert sorted(file_names) == sorted(expected)
    return datasets


@pytest.mark.parametrize("after_open", [False, True])
def test_a_backup_is_consistent_when_an_import_ends_meanwhile(interleave, tmp_path, after_open):
    upload_table(), upload_table()
    interleave([imports.import_pending], after_open=after_open)
    write_backup(tmp_path / "backup.zip")
    assert [row["state"] for row in read_consistent_datasets(tmp_path / "backup.zip")] == ["ready"] * 2


def test_a_backup_is_consistent_when_a_dataset_is_deleted_meanwhile(interleave, tmp_path):
    upload_table(), upload_table()
    imports.import_pending()
    interleave([partial(delete_dataset, Dataset.objects.last())])
    write_backup(tmp_path / "backup.zip")
    assert len(read_consistent_datasets(tmp_path / "backup.zip")) == 1


def test_a_backup_stops_after_a_bounded_number_of_attempts(interleave, tmp_path):
    interleave([partial(delete_dataset, upload_table()) for _ in range(MAX_BACKUP_ATTEMPTS)])
    with pytest.raises(InputError, match=f"each of {MAX_BACKUP_ATTEMPTS} attempts"):
        write_backup(tmp_path / "backup.zip")
    assert not list(tmp_path.iterdir())


def test_a_missing_file_is_named_and_the_earlier_backup_is_kept(tmp_path):
    dataset = upload_table()
    write_backup(path := tmp_path / "backup.zip")
    earlier_backup = path.read_bytes()
    default_storage.delete(dataset.uploads[0])
    with pytest.raises(InputError, match=f"{dataset.uploads[0]} of dataset {dataset.pk} .* is missing"):
        write_backup(path)
    assert path.read_bytes() == earlier_backup
    assert list(tmp_path.iterdir()) == [path]
