import os

import pytest

from xaistudy.errors import UserError
from xaistudy.storage.exports import describe_input_files, write_export


def read_directory(directory):
    files = (path for path in directory.rglob("*.*") if not path.name.startswith("."))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def test_an_export_replaces_its_producers_last_one_and_nothing_else(tmp_path):
    write_export(tmp_path, {"comments.csv": b"private", "latex/a.tex": b""}, producer="a", private=True)
    write_export(tmp_path, {"protocol.json": b"{}"}, producer="b", private=False)
    (tmp_path / "notes.txt").write_bytes(b"mine")
    write_export(tmp_path, {"report.html": b"new"}, producer="a", private=False)
    assert read_directory(tmp_path) == {"notes.txt": b"mine", "protocol.json": b"{}", "report.html": b"new"}
    with pytest.raises(UserError, match="holds the export of a, for publication"):
        write_export(tmp_path, {"report.html": b"private"}, producer="a", private=True)


@pytest.mark.parametrize(
    ("edited", "producer", "name", "cause"),
    [
        ("methods.txt", "a", "methods.txt", r"methods\.txt was modified"),
        ("methods.txt", "a", "other.txt", r"methods\.txt was modified"),
        ("notes.txt", "a", "notes.txt", r"notes\.txt is not a recorded"),
        ("notes.txt", "b", "methods.txt", "holds the export of a"),
        (".xaistudy-files", "a", "methods.txt", "is not a recorded"),
        ("input.csv", "a", "input.csv", "itself"),
    ],
)
def test_a_conflict_stops_the_export_before_it_writes(tmp_path, edited, producer, name, cause):
    write_export(tmp_path, {"report.html": b"old", "methods.txt": b"old"}, producer="a", private=True)
    (tmp_path / edited).write_bytes(b"methods.txt\n")
    before = read_directory(tmp_path)
    with pytest.raises(UserError, match=cause):
        write_export(
            tmp_path, {"a.txt": b"", name: b"new"}, producer=producer, private=True, inputs=[tmp_path / "input.csv"]
        )
    assert read_directory(tmp_path) == before


@pytest.mark.parametrize(("private", "expected_modes"), [(True, {0o700, 0o600}), (False, {0o755, 0o644})])
def test_only_the_owner_can_read_a_private_export(tmp_path, private, expected_modes):
    previous_umask = os.umask(0o022)
    try:
        write_export(tmp_path / "out", {"figures/a.png": b""}, producer="a", private=private)
    finally:
        os.umask(previous_umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("[!.]*")} == expected_modes


def test_tables_of_one_name_in_two_directories_are_different_producers(tmp_path):
    first, second = (describe_input_files([tmp_path / wave / "ratings.csv"]) for wave in ("wave1", "wave2"))
    assert first != second
    assert "wave1" not in first
