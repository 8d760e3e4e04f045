"""Backup and restore through one zip file, whose format is independent of the database and the storage."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.serializers.base import DeserializationError
from django.db import connection

from portal.datasets.models import Dataset
from portal.services import schema
from recommenders.errors import InputError
from runner.scratch import ScratchDirectory, create_scratch_beside

ROWS_MEMBER, KEY_MEMBER, SCHEMA_MEMBER = "database.jsonl", "secret_key", "migrations.txt"
FILES_PREFIX = "files/"
EXCLUDED_MODELS = ["auth.permission", "contenttypes", "runs.worker", "sessions"]
MAX_BACKUP_ATTEMPTS = 10


class _MissingFileError(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


def write_backup(path: Path) -> None:
    """Write a backup, which is safe while the portal runs. Only a complete file replaces `path`."""
    with create_scratch_beside(path) as scratch_directory:
        draft = scratch_directory / path.name
        draft.touch(mode=0o600)
        for _ in range(MAX_BACKUP_ATTEMPTS):
            try:
                _write_archive(draft)
            except _MissingFileError as error:
                # A file is deleted only after its row stops naming it, so a new snapshot will not need it.
                if dataset := _get_datasets_by_file_name().get(error.name):
                    raise InputError(
                        f"The file {error.name} of dataset {dataset.pk} ({dataset}) is missing from storage, "
                        "so no backup was written. Put the file back, or delete the dataset."
                    ) from None
            else:
                draft.replace(path)
                return
    raise InputError(
        f"An import ended or a dataset was deleted during each of {MAX_BACKUP_ATTEMPTS} attempts, "
        "so no backup was written. Try again when the imports have ended."
    )


def restore_backup(path: Path) -> None:
    """Load a backup of this or an earlier version into an empty database. It can be retried on failure."""
    schema.migrate_database()
    if User.objects.exists() or Dataset.objects.exists():
        raise InputError("This portal has data already: restore into an empty database, before `up` is run.")
    try:
        with ZipFile(path) as archive:
            if SCHEMA_MEMBER not in archive.namelist():
                raise BadZipFile
            migration_names = set(archive.read(SCHEMA_MEMBER).decode().split())
            if unknown_names := migration_names - schema.get_applied_migrations():
                raise InputError(
                    f"{path} is from a newer version, with the unknown migration {min(unknown_names)}. "
                    "Upgrade newsarena, then restore it."
                )
            if not migration_names or not {KEY_MEMBER, ROWS_MEMBER} <= set(archive.namelist()):
                raise BadZipFile
            _restore_files(archive)
            # The rows come last, so that a portal that has rows also has its files and its key.
            with archive.open(ROWS_MEMBER) as rows:
                schema.load_and_migrate(rows, migration_names)
    except (BadZipFile, zlib.error, DeserializationError):
        raise InputError(f"{path} is not a complete backup: use a file that `manage backup` wrote.") from None


def _write_archive(path: Path) -> None:
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive, _open_snapshot():
        # The files come first, to shorten the interval in which their deletion forces another attempt.
        for name in _get_datasets_by_file_name():
            _add_stored_file(archive, name)
        archive.writestr(KEY_MEMBER, settings.SECRET_KEY)
        archive.writestr(SCHEMA_MEMBER, "\n".join(sorted(schema.get_applied_migrations())))
        with TextIOWrapper(archive.open(ROWS_MEMBER, "w", force_zip64=True), "utf-8") as rows:
            call_command("dumpdata", format="jsonl", exclude=EXCLUDED_MODELS, stdout=rows)


def _get_datasets_by_file_name() -> dict[str, Dataset]:
    """Map each referenced storage name to its dataset. Uploads, which are deleted soonest, come first."""
    datasets = list(Dataset.objects.only("name", "file", "uploads"))
    uploads = {name: dataset for dataset in datasets for name in dataset.uploads}
    return uploads | {dataset.file.name: dataset for dataset in datasets if dataset.file.name}


def _add_stored_file(archive: ZipFile, name: str) -> None:
    try:
        with (
            default_storage.open(name) as file,
            archive.open(FILES_PREFIX + name, "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(file, member)
    except Exception:
        # S3 raises one of several client errors if an object is deleted after it was opened.
        if default_storage.exists(name):
            raise
        raise _MissingFileError(name) from None


def _restore_files(archive: ZipFile) -> None:
    for member in archive.infolist():
        name = member.filename.removeprefix(FILES_PREFIX)
        if member.filename.startswith(FILES_PREFIX) and not _is_stored(name, member.file_size):
            default_storage.delete(name)
            with archive.open(member) as file:
                default_storage.save(name, File(file))
    with ScratchDirectory(settings.HOME) as scratch_directory:
        key_path = Path(archive.extract(KEY_MEMBER, scratch_directory))
        key_path.chmod(0o600)
        key_path.replace(settings.HOME / KEY_MEMBER)


def _is_stored(name: str, size: int) -> bool:
    return default_storage.exists(name) and default_storage.size(name) == size


@contextmanager
def _open_snapshot() -> Iterator[None]:
    """Read one snapshot. `atomic` would block SQLite's writers, and is not a snapshot on PostgreSQL."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
