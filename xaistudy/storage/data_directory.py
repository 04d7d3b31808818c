"""Opening the data directory, XAISTUDY_HOME, and its database."""

import sys
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection
from django.dispatch import Signal
from filelock import FileLock

from xaistudy.errors import UserError
from xaistudy.storage import schema
from xaistudy.storage.atomic import remove_stale_scratch_directories, write_atomically
from xaistudy.storage.host_lease import acquire_host_lease

ON_POSTGRESQL = "on-postgresql"
"""This file keeps a command without the server's DATABASE_URL from using an SQLite file that is empty or stale."""

store_opened = Signal()


def store_exists() -> bool:
    home: Path = settings.XAISTUDY_HOME
    return any(path.exists() for path in (settings.SECRET_KEY_FILE, home / "db.sqlite3", home / ON_POSTGRESQL))


def open_store(*, create: bool = False) -> None:
    """Check and migrate the database, and delete what killed commands left behind.

    Args:
        create: Create the data directory and the tables. Otherwise a wrong directory or DATABASE_URL is an error, and
            never a second database.
    """
    home: Path = settings.XAISTUDY_HOME
    if not (create or store_exists()):
        raise UserError(
            f"no xaistudy data in {home}; set XAISTUDY_HOME to the data folder, "
            "or start one with load_study, unpack_study or restore"
        )
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if connection.vendor == "sqlite":
        if (home / ON_POSTGRESQL).exists():
            raise UserError(
                f"the studies of {home} are in PostgreSQL; set DATABASE_URL as for the server, "
                f"or delete {home / ON_POSTGRESQL} to go back to SQLite"
            )
        acquire_host_lease(home)
    database_name = connection.settings_dict["NAME"]
    is_external = Path(database_name).parent != home
    try:
        if not schema.is_initialized():
            if is_external:
                _check_external_database(create)
            elif not create and any(home.glob("files/*")):
                raise UserError(f"{database_name} is missing or empty, though {home} has pictures; restore a backup")
        needs_migration = schema.needs_migration()
    except OperationalError as error:
        source = "that DATABASE_URL names" if is_external else database_name
        raise UserError(f"cannot open the database {source}: {error}") from None
    except DatabaseError as error:
        raise UserError(
            f"the database is damaged ({error}); move {database_name}, with its -wal and -shm files, "
            "to another directory, then restore a backup"
        ) from None
    # A lost key only ends the console's sessions and lab mode.
    if not (settings.SECRET_KEY_FILE.exists() and settings.SECRET_KEY_FILE.read_text().strip()):
        if not (home / ".gitignore").exists():
            write_atomically(home / ".gitignore", b"*\n")
        write_atomically(settings.SECRET_KEY_FILE, settings.SECRET_KEY.encode())
    if connection.vendor == "sqlite":
        _configure_sqlite()
    if needs_migration:
        with FileLock(home / "migrate.lock"):  # two commands started together would both migrate
            schema.migrate_database()
    record_database_vendor()
    remove_stale_scratch_directories()
    store_opened.send(None)


def record_database_vendor() -> None:
    """Call it after storing a study, so that the next command without DATABASE_URL is refused."""
    if connection.vendor == "postgresql" and _has_rows("explainer_dataset"):
        (settings.XAISTUDY_HOME / ON_POSTGRESQL).touch()


def _check_external_database(create: bool) -> None:
    """Refuse an uninitialized database unless it is empty and `create` is set: DATABASE_URL is a common name."""
    description = f"DATABASE_URL names the {connection.display_name} database {connection.settings_dict['NAME']}"
    tables = set(connection.introspection.table_names())
    interrupted = store_exists() and tables <= set(schema.list_own_tables()) and not _has_rows("auth_user")
    if tables and not interrupted:
        raise UserError(
            f"{description}, which holds another program's tables; "
            "run `unset DATABASE_URL`, or give xaistudy an empty database of its own"
        )
    if not create:
        raise UserError(
            f"{description}, which holds no xaistudy data; "
            "run `unset DATABASE_URL`, or start there with load_study, unpack_study or restore"
        )
    print(f"{description}. Creating xaistudy's tables there.", file=sys.stderr)


def _has_rows(table: str) -> bool:
    if table not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
        return cursor.fetchone() is not None


def _configure_sqlite() -> None:
    """These settings persist in the file, so they are applied only once it is known to be xaistudy's."""
    # The directory may be one that others can read. SQLite gives later journals the mode of the database.
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError, PermissionError):
            Path(f"{connection.settings_dict['NAME']}{suffix}").chmod(0o600)
    if not connection.in_atomic_block:
        connection.cursor().execute("PRAGMA journal_mode=WAL")
