"""Dataset imports and cuts. A worker claims each with one UPDATE, and holds it with a heartbeat."""

import logging
from pathlib import Path
from threading import Event
from uuid import uuid4

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet
from polars.exceptions import PanicException

from portal import leases
from portal.datasets.models import Dataset, download_file, get_cache_directory
from portal.services.datasets import delete_stored_files
from recommenders.errors import InputError
from runner import logs
from runner.scratch import ScratchDirectory, remove_abandoned_directories

logger = logging.getLogger(__name__)


def import_pending() -> None:
    # A killed worker leaves a copy of a log behind, and no later import may come to remove it.
    remove_abandoned_directories()
    remove_abandoned_directories(get_cache_directory())
    abandoned = Q(state=Dataset.State.IMPORTING) & leases.EXPIRED
    pending = Dataset.objects.filter(Q(state=Dataset.State.WAITING) | abandoned)
    while dataset := pending.last():
        claim = {"state": Dataset.State.IMPORTING, "attempt": dataset.attempt + 1}
        unclaimed = pending.filter(pk=dataset.pk, attempt=dataset.attempt)
        if unclaimed.update(**claim, lease_until=leases.get_lease_end()):
            dataset.refresh_from_db()
            _run_import(dataset)


def store_dataset_file(dataset: Dataset, log: logs.Dataset) -> None:
    """Store the imported file, unless the dataset was deleted or claimed by another worker meanwhile."""
    profile = msgspec.to_builtins(logs.describe(log)) if dataset.listed else {}
    with log.path.open("rb") as file:
        name = default_storage.save(f"datasets/{uuid4().hex}.parquet", File(file))
    is_stored = _query_leased(dataset).update(
        state=Dataset.State.READY,
        file=name,
        digest=log.digest,
        info=msgspec.to_builtins(log.info),
        # The counts are stored as pairs, since PostgreSQL does not preserve the order of JSON keys.
        profile={chart: list(counts.items()) for chart, counts in profile.items()},
        uploads=[],
    )
    delete_stored_files(dataset.uploads if is_stored else [name])


def _query_leased(dataset: Dataset) -> QuerySet[Dataset]:
    return Dataset.objects.filter(pk=dataset.pk, attempt=dataset.attempt)


def _run_import(dataset: Dataset) -> None:
    leased, done, interval_s = _query_leased(dataset), Event(), leases.get_heartbeat_interval_s()
    leases.start_periodic(
        lambda: leased.update(lease_until=leases.get_lease_end()), interval_s, done, interval_s
    )
    try:
        if dataset.attempt > leases.MAX_ATTEMPTS:
            raise InputError("Its worker stopped during each attempt: give it more memory, or import less.")
        with ScratchDirectory() as scratch_directory:
            store_dataset_file(dataset, _build_dataset(dataset, scratch_directory))
    except InputError as error:
        leased.update(state=Dataset.State.FAILED, error=str(error))
    except (Exception, PanicException) as error:
        logger.exception("The import of dataset %s failed.", dataset.pk)
        leased.update(state=Dataset.State.FAILED, error=f"The import failed ({error}): try again.")
    finally:
        done.set()


def _build_dataset(dataset: Dataset, directory: Path) -> logs.Dataset:
    output_path, options = directory / "dataset.parquet", dict(dataset.options)
    if dataset.uploads:
        (directory := directory / "upload").mkdir()
        paths = [download_file(name, directory / Path(name).name) for name in dataset.uploads]
        return logs.import_log(paths[0] if len(paths) == 1 else directory, output_path, **options)
    if not dataset.source:
        raise InputError("The dataset that this is cut from has been deleted: cut another.")
    source, key = dataset.source.open(), options.pop("user_key", None)
    # The import report describes the whole log, so it must not leak through a practice split.
    source.info = msgspec.structs.replace(source.info, skipped=0, skips=[], notes=[])
    return logs.cut(source, output_path, user_key=key and key.encode(), **options)
