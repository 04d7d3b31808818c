"""Databases that must not be opened, and a data directory that an earlier release left half created."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psycopg
import pytest

from tests.support.servers import ROOT, Postgres, environment, xaistudy
from xaistudy.errors import UserError
from xaistudy.storage import host_lease
from xaistudy.storage.data_directory import open_store

ARCHIVE = ROOT / "tests/data/archives/version-1.zip"


def get_error(env, *arguments):
    process = subprocess.run([sys.executable, "-m", "xaistudy", *arguments], env=env, capture_output=True, text=True)
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    return line


@pytest.mark.parametrize("table", ["shop_order", "auth_user"])
def test_another_projects_sqlite_database_is_refused_and_unchanged(home, tmp_path, table):
    with closing(sqlite3.connect(path := tmp_path / "shop.sqlite3")) as database:
        database.execute(f"CREATE TABLE {table} (id integer)")
    before = path.read_bytes(), path.stat().st_mode
    for _ in range(2):
        error = get_error(environment(home, f"sqlite:///{path}"), "unpack_study", ARCHIVE)
        assert "another program's tables; run `unset DATABASE_URL`" in error
    assert (path.read_bytes(), path.stat().st_mode) == before


@pytest.mark.slow
def test_a_postgresql_database_is_migrated_only_if_it_is_empty_and_a_study_is_loaded(home):
    xaistudy(environment(home), "unpack_study", ARCHIVE)
    with Postgres() as server, psycopg.connect(server.url, autocommit=True) as database:
        env = environment(home, server.url)
        assert "holds no xaistudy data" in get_error(env, "verify")
        database.execute("CREATE TABLE shop_order (id integer)")
        assert "another program's tables" in get_error(env, "unpack_study", ARCHIVE)
        assert database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall() == [
            ("shop_order",)
        ]
        database.execute("DROP TABLE shop_order")
        assert "Unpacked" in xaistudy(env, "unpack_study", ARCHIVE)
        assert "are in PostgreSQL" in get_error(environment(home), "verify")


def test_a_lost_key_is_replaced_and_a_lost_database_is_never_taken_for_an_empty_one(home):
    xaistudy(env := environment(home), "unpack_study", ARCHIVE)
    (home / "secret_key").write_text("")
    assert "are intact" in xaistudy(env, "verify")
    assert len((home / "secret_key").read_text()) >= 50
    for size, cause in (100_000, "to another directory, then restore"), (0, "is missing or empty"):
        os.truncate(home / "db.sqlite3", size)
        assert cause in get_error(env, "backup", home.parent / "backup.zip")


def test_tables_without_their_migration_record_are_created_again_and_a_newer_database_is_refused(home):
    home.mkdir()
    (home / "secret_key").write_text("k" * 50)
    with closing(sqlite3.connect(home / "db.sqlite3")) as database:
        database.execute("CREATE TABLE auth_permission (id integer)")
    assert "Unpacked" in xaistudy(environment(home), "unpack_study", ARCHIVE)
    with closing(sqlite3.connect(home / "db.sqlite3", autocommit=True)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('study', '9999_x', '2030-01-01')")
    assert "newer xaistudy" in get_error(environment(home), "verify")
    assert not list(home.glob(".host-*"))


def test_a_second_host_is_refused_until_the_first_hosts_lease_expires(db, home, monkeypatch):
    from django.db import connection

    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL serves any number of hosts")
    monkeypatch.setattr("socket.gethostname", lambda: "login-1.cluster")
    open_store(create=True)
    open_store()
    (lease,) = home.glob(".host-*")
    monkeypatch.setattr("socket.gethostname", lambda: "gpu-7")
    with pytest.raises(UserError, match=r"run this command on login-1\.cluster, or use PostgreSQL"):
        open_store()
    assert list(home.glob(".host-*")) == [lease]
    host_lease._held_leases.remove(lease)  # as if its process had been killed
    os.utime(lease, (time.time() - 61,) * 2)
    open_store()
    assert not lease.exists()
