"""Input past a stated limit is refused by the real command, in a process that has too little memory to read it."""

import os
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from tests.support.toy import scene

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (300 * 10**6, 300 * 10**6))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from xaistudy.cli import main
main()
"""


def refusal(folder, *arguments):
    paths = {"XAISTUDY_HOME": str(folder / "home"), "PYTHONPATH": str(Path(__file__).parents[2])}
    environment = os.environ | paths | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", CAPPED, *arguments], cwd=folder, env=environment, capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr, (folder / "home").exists()) == (1, False, False), done.stderr
    return done.stderr.decode()


def write_study(folder, source):
    (folder / "s.toml").write_text(f'[source]\npath = "{source}"\n[conditions.cam]\nattributions = "."')


def sparse(path, size):
    with path.open("ab") as file:
        file.truncate(size)


def claim_size(path, width, height):
    """A PNG whose header promises more pixels than it has."""
    scene().save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


def test_too_many_pixels_bytes_or_values(tmp_path):
    claim_size(tmp_path / "big.png", 10_000, 10_000)
    claim_size(tmp_path / "huge.png", 60_000, 60_000)
    for name in ("heavy.png", "fine.png"):
        scene().save(tmp_path / name)
    sparse(tmp_path / "heavy.png", 10**9)
    np.lib.format.open_memmap(tmp_path / "fine.npy", "w+", np.float32, (12_000, 12_000))
    (tmp_path / "items.csv").write_text("image,answer\nbig.png,a\nhuge.png,a\nheavy.png,a\nfine.png,a")
    write_study(tmp_path, "items.csv")
    _, big, huge, heavy, array = refusal(tmp_path, "load_study", "s.toml").splitlines()
    assert "big.png: has more than 80 megapixels" in big
    assert "huge.png: has more than 80 megapixels" in huge
    assert "heavy.png: holds more than 300 MB" in heavy
    assert "fine.npy: has more than 80 million values" in array


@pytest.mark.parametrize(("name", "cause"), [("items.csv", "more than 100 MB"), ("hl.jsonl", "more than 500 MB")])
def test_too_large_a_source(tmp_path, name, cause):
    sparse(tmp_path / name, 10**9)
    write_study(tmp_path, name)
    assert f"{name}: holds {cause}" in refusal(tmp_path, "load_study", "s.toml")


def test_too_many_rows(tmp_path):
    (tmp_path / "items.csv").write_text("image\n" + "a.png\n" * 5_000_000)
    write_study(tmp_path, "items.csv")
    assert "items.csv: has more than 500,000 rows" in refusal(tmp_path, "load_study", "s.toml")


def test_an_archive_that_unpacks_to_too_much(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", b"{}")
        archive.getinfo("manifest.json").file_size = 10**12
    assert "bomb.zip: the archive unpacks to more than 20 GB" in refusal(tmp_path, "unpack_study", "bomb.zip")
