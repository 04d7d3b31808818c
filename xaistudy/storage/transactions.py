"""Transactions that `transaction.atomic` alone does not give."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def reading_one_state() -> Iterator[None]:
    """Read a snapshot of the database without blocking writers, which `atomic()` would do on SQLite."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@contextmanager
def changing_schema() -> Iterator[None]:
    """Run any number of migrations in one transaction.

    Django commits a migration's tables before it records the migration, so an interruption between the two would make
    every later attempt fail.
    """
    # SQLite can switch off foreign key checks, as its schema editor requires, only outside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if connection.vendor == "postgresql":  # it cannot alter a table that has deferred checks pending
            connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
        yield
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
