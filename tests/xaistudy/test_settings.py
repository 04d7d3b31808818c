"""The three environment variables as people mistype or forget them. Each command runs in a process of its own."""

import subprocess
import sys

import pytest

from tests.support.servers import ROOT, Postgres, environment, xaistudy

BACKUP = ROOT / "tests/data/stored/0.1.0.zip"


def refusal(env, *arguments):
    done = subprocess.run([sys.executable, "-m", "xaistudy", *arguments], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize("url", ["study.example.org", "https://study.example.org/hl", "https://study.example.org:abc"])
def test_an_address_that_would_make_broken_links_is_refused(home, url):
    assert "write it as https://" in refusal(environment(home, XAISTUDY_URL=url), "--help")


@pytest.mark.parametrize("url", ["postgres://ada:secret/word@127.0.0.1/xs", "//ada:secret@127.0.0.1/xs"])
def test_a_mistyped_database_url_is_refused_without_its_password(home, url):
    said = refusal(environment(home, url), "--help")
    assert ("DATABASE_URL is not of the form" in said, "secret" in said) == (True, False)


def test_a_folder_made_by_hand_gets_a_private_database_whose_damage_is_one_line(home, tmp_path):
    home.mkdir(mode=0o755)
    env, database = environment(home, XAISTUDY_URL="https://study.example.org/ "), home / "db.sqlite3"
    xaistudy(env, "restore", BACKUP)
    assert database.stat().st_mode & 0o077 == 0
    assert xaistudy(env, "invite", "kept", "--count", 1).startswith("https://study.example.org/p/")
    database.write_bytes(database.read_bytes()[:20_000])
    assert "the database is damaged" in refusal(env, "backup", tmp_path / "backup.zip")


@pytest.mark.slow
def test_after_a_move_to_postgresql_no_command_falls_back_on_the_old_sqlite_file(home, tmp_path):
    xaistudy(environment(home), "restore", BACKUP)
    xaistudy(environment(home), "close_study", "kept")
    xaistudy(environment(home), "pack_study", "kept", "--with-participants", "--out", tmp_path / "kept.zip")
    with Postgres() as postgres:
        xaistudy(environment(home, postgres.url), "unpack_study", tmp_path / "kept.zip", "--allow-code")
        xaistudy(environment(home, postgres.url), "open_study", "kept")
    assert "set DATABASE_URL as for the server" in refusal(environment(home), "backup", tmp_path / "backup.zip")
