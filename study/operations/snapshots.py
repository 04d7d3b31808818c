"""Taking a consistent copy of the database without blocking writers, and replacing the database with one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connection, transaction

from study.operations import postgresql_dump
from xaistudy.errors import UserError
from xaistudy.storage import schema


def take_snapshot(path: Path) -> None:
    if connection.vendor == "postgresql":
        postgresql_dump.write_dump(path)
    else:
        connection.cursor().execute("VACUUM INTO %s", [str(path)])


@contextmanager
def load_snapshot(path: Path) -> Iterator[None]:
    """Replace the database atomically when the block succeeds.

    Inside the block, queries read and change the migrated snapshot. No other process sees it without those changes.
    """
    if connection.vendor == "postgresql":
        with transaction.atomic():
            postgresql_dump.load_dump(path)
            yield
        return
    with _connect_to_sqlite_file(path):
        if problem := check_database():
            raise UserError(f"the database in the backup is damaged ({problem}); the live database is unchanged")
        if schema.needs_migration():
            schema.migrate_database()
        yield
    connection.ensure_connection()
    with closing(sqlite3.connect(path)) as snapshot:
        snapshot.backup(connection.connection)


def check_database() -> str | None:
    """Return the first problem that SQLite finds in its file. PostgreSQL checks its own pages."""
    if connection.vendor != "sqlite":
        return None
    (result,) = connection.cursor().execute("PRAGMA integrity_check(1)").fetchone()
    return None if result == "ok" else " ".join(result.split())


@contextmanager
def _connect_to_sqlite_file(path: Path) -> Iterator[None]:
    live_name = connection.settings_dict["NAME"]
    connection.close()
    try:
        connection.settings_dict["NAME"] = str(path)
        yield
    finally:
        connection.settings_dict["NAME"] = live_name
        connection.close()
