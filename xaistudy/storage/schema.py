"""Recognising xaistudy's database, and migrating it."""

from collections.abc import Iterable

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from xaistudy.errors import UserError
from xaistudy.storage.transactions import changing_schema

MIGRATIONS_TABLE = "django_migrations"
SIGNATURE_TABLE = "study_stimulus"
SIGNATURE_MIGRATION = ("study", "0001_initial")
"""The last migration of a first run: no data can have been stored before it was recorded."""


def is_initialized() -> bool:
    """Whether the database has been migrated for xaistudy at least once."""
    tables = connection.introspection.table_names()
    return SIGNATURE_TABLE in tables and SIGNATURE_MIGRATION in MigrationRecorder(connection).applied_migrations()


def list_own_tables() -> list[str]:
    """Return the existing tables that belong to the installed apps, and the table of applied migrations."""
    own_tables = {*connection.introspection.django_table_names(), MIGRATIONS_TABLE}
    return [table for table in connection.introspection.table_names() if table in own_tables]


def drop_own_tables() -> None:
    """Call it inside `changing_schema`."""
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for table in list_own_tables():
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")


def check_known_migrations(applied: Iterable[tuple[str, str]], executor: MigrationExecutor) -> None:
    """Refuse a database that a later release has migrated."""
    known = executor.loader.graph.nodes
    if unknown := [
        f"{app}.{name}" for app, name in applied if app in ("explainer", "study") and (app, name) not in known
    ]:
        raise UserError(f"the database was written by a newer xaistudy (migration {unknown[0]}); upgrade xaistudy")


def needs_migration() -> bool:
    executor = MigrationExecutor(connection)
    check_known_migrations(executor.loader.applied_migrations, executor)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate_database() -> None:
    """Apply all pending migrations or none. The caller has checked that the database is not another program's."""
    with changing_schema():
        if not is_initialized():  # releases up to 0.1.2 left tables behind when their first run was interrupted
            drop_own_tables()
        call_command("migrate", verbosity=0, skip_checks=True)
