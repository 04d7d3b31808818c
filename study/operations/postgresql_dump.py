"""A dump of xaistudy's tables as COPY blocks, which does not depend on the version of the server or of a client.

The schema is not in the dump. It is rebuilt from the migrations that the dump lists as applied.
"""

import re
import shutil
import subprocess
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from xaistudy.errors import UserError
from xaistudy.storage import schema
from xaistudy.storage.transactions import changing_schema, reading_one_state

_BLOCK_START = re.compile(rb'COPY (?:\S+\.)?"?(?P<table>\w+)"? \((?P<columns>[\w", ]+)\) FROM stdin;\n')
_BLOCK_END = b"\\.\n"
_CUSTOM_FORMAT_SIGNATURE = b"PGDMP"


def write_dump(path: Path) -> None:
    quote_name = connection.ops.quote_name
    with path.open("wb") as file, reading_one_state(), connection.cursor() as cursor, connection.wrap_database_errors:
        for table in schema.list_own_tables():
            columns = [column.name for column in connection.introspection.get_table_description(cursor, table)]
            statement = f"COPY {quote_name(table)} ({', '.join(map(quote_name, columns))})"
            file.write(f"{statement} FROM stdin;\n".encode())
            with cursor.copy(f"{statement} TO STDOUT") as rows:
                file.writelines(rows)
            file.write(_BLOCK_END)


def load_dump(path: Path) -> None:
    """Replace xaistudy's tables with those of the dump, and migrate them. Call it inside a transaction."""
    path = _convert_custom_format(path)
    applied = [
        (app.decode(), name.decode())
        for table, _, rows in _read_blocks(path)
        if table == schema.MIGRATIONS_TABLE
        for _, app, name, _ in (row.split(b"\t") for row in rows)
    ]
    if schema.SIGNATURE_MIGRATION not in applied:
        raise UserError("the backup holds no xaistudy database; the live database is unchanged")
    with changing_schema():
        schema.drop_own_tables()
        executor = MigrationExecutor(connection)
        schema.check_known_migrations(applied, executor)
        nodes = executor.loader.graph.nodes
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
        plan = [(migration, False) for migration, _ in plan if (migration.app_label, migration.name) in applied]
        state = executor.migrate([key for key in applied if key in nodes], plan=plan)
    tables = set(schema.list_own_tables()) - {schema.MIGRATIONS_TABLE}
    with connection.cursor() as cursor, connection.wrap_database_errors:
        for table, columns, rows in _read_blocks(path):
            if table in tables:
                with cursor.copy(f"COPY {connection.ops.quote_name(table)} ({columns}) FROM STDIN") as copy:
                    for row in rows:
                        copy.write(row)
        for statement in connection.ops.sequence_reset_sql(
            no_style(), state.apps.get_models(include_auto_created=True)
        ):
            cursor.execute(statement)
    schema.migrate_database()


def _read_blocks(path: Path) -> Iterator[tuple[str, str, Iterator[bytes]]]:
    """Yield (table, column list, rows) for each COPY block. Other statements are ignored, and never executed."""
    with path.open("rb") as file:
        for line in file:
            if start := _BLOCK_START.fullmatch(line):
                rows = takewhile(_BLOCK_END.__ne__, file)
                yield start["table"].decode(), start["columns"].decode(), rows
                for _ in rows:  # those that the caller skipped
                    pass


def _convert_custom_format(path: Path) -> Path:
    """Releases up to 0.1.2 ran pg_dump. Return a text version of such a dump, and any other dump as it is."""
    with path.open("rb") as file:
        if file.read(len(_CUSTOM_FORMAT_SIGNATURE)) != _CUSTOM_FORMAT_SIGNATURE:
            return path
    remedy = "this backup needs a pg_restore on PATH that is at least as new as the pg_dump that wrote it"
    if not shutil.which("pg_restore"):
        raise UserError(remedy)
    converted = path.with_suffix(".sql")
    process = subprocess.run(["pg_restore", "--data-only", f"--file={converted}", path], capture_output=True, text=True)
    if process.returncode:
        raise UserError(f"{process.stderr.strip()}; {remedy}")
    return converted
