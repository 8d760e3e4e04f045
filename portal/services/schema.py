"""Migrating the database, and loading rows that were serialized under an earlier schema."""

from collections.abc import Iterable
from typing import IO

from django.apps.registry import Apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.serializers import jsonl
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from recommenders.errors import InputError


def get_applied_migrations() -> set[str]:
    """Return the database's migrations, each as `app_label.name`."""
    return set(map(".".join, MigrationLoader(connection).applied_migrations))


def load_and_migrate(rows: IO[bytes], migration_names: set[str]) -> None:
    """Load JSON lines that were written under `migration_names` into an empty, fully migrated database.

    After an error the database is empty again, though its schema may be an earlier one.
    """
    _unapply_migrations_except(migration_names)
    _load_rows(rows, _get_historical_apps())
    try:
        call_command("migrate", verbosity=0)
    except BaseException:
        # The rows were committed, because each migration needs a transaction of its own.
        tables = [model._meta.db_table for model in _get_models(_get_historical_apps())]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        raise


def _unapply_migrations_except(migration_names: set[str]) -> None:
    executor = MigrationExecutor(connection)
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    plan = [(migration, True) for migration, _ in full_plan[::-1] if str(migration) not in migration_names]
    executor.migrate([], plan)


def _get_historical_apps() -> Apps:
    """Return the models as the migrations that are currently applied define them."""
    loader = MigrationLoader(connection)
    return loader.project_state([key for key in loader.applied_migrations if key in loader.graph]).apps


def _get_models(apps: Apps) -> Iterable[type[Model]]:
    return apps.get_models(include_auto_created=True)


@transaction.atomic
def _load_rows(rows: IO[bytes], apps: Apps) -> None:
    class HistoricalDeserializer(jsonl.Deserializer):
        @staticmethod
        def _get_model_from_node(model_identifier: str) -> type[Model]:
            return apps.get_model(model_identifier)

    # Foreign keys are checked at the commit, so the order of the rows does not matter.
    for row in HistoricalDeserializer(rows):
        row.save()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(_get_models(apps))):
            cursor.execute(statement)


def migrate_database() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot open the database ({cause}): start it, or correct DATABASE_URL.") from None
    call_command("migrate", verbosity=0)
