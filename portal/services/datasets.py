"""Uploading and deleting datasets. `portal.worker.imports` imports them."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ProtectedError

from portal.datasets.models import Dataset
from recommenders.errors import InputError


def upload_log(name: str, files: Sequence["File[Any]"], options: dict[str, Any]) -> Dataset:
    """Store the files under their original names, which format detection needs, and queue the import."""
    directory = f"uploads/{uuid4().hex}"
    stored = [default_storage.save(f"{directory}/{file.name}", file) for file in files]
    return Dataset.objects.create(name=name, uploads=stored, options=options)


def retry_import(dataset: Dataset, options: dict[str, Any]) -> None:
    failed = Dataset.objects.filter(pk=dataset.pk, state=Dataset.State.FAILED)
    failed.update(state=Dataset.State.WAITING, options=options, error="", attempt=0)


def delete_dataset(dataset: Dataset) -> None:
    """Delete the row, and its files after the commit, so that a rollback loses nothing."""
    if dataset.cuts.filter(state__in=[Dataset.State.WAITING, Dataset.State.IMPORTING], listed=True).exists():
        raise InputError(f"A dataset is being cut from {dataset}: delete it when that has ended.")
    try:
        dataset.delete()
    except ProtectedError:
        raise InputError(f"A campaign uses {dataset}, so it cannot be deleted.") from None
    transaction.on_commit(lambda: delete_stored_files([*dataset.uploads, dataset.file.name]))


def delete_stored_files(names: list[str]) -> None:
    for name in filter(None, names):
        default_storage.delete(name)
