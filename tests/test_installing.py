"""The demo with the real model, installed in each of the three ways and run outside the checkout."""

import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import urlopen

import pytest

from tests.support.manual import ROOT

pytestmark = pytest.mark.slow


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def environment():
    ours = ("XAISTUDY_", "DATABASE_URL", "DJANGO_", "PYTHONPATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


@contextmanager
def serving(command, port, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            deadline = time.monotonic() + 1800
            while True:
                assert server.poll() is None
                assert time.monotonic() < deadline
                try:
                    urlopen(f"http://127.0.0.1:{port}/").close()
                    break
                except URLError, ConnectionError:
                    time.sleep(0.5)
            yield
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGTERM)


def write_short_demo(package_directory, working_directory):
    """Keep two items, at a budget of 13. The demo's 600 answers take half an hour on two slow cores."""
    text = (package_directory / "xaistudy/demo.toml").read_text(encoding="utf-8")
    text = text.replace(f"budget = {tomllib.loads(text)['explanations']['budget']}", "budget = 13")
    (working_directory / "xaistudy-data/demo").mkdir(parents=True)
    (working_directory / "xaistudy-data/demo/demo.toml").write_text("[[items]]".join(text.split("[[items]]")[:3]))


def assert_the_demo_works(output):
    link = re.search(r"Take part: (\S+)", output)[1]
    page = urlopen(link).read().decode()
    assert "This is a demonstration" in page
    assert b"{" in urlopen(urljoin(link, re.search(r'href="([^"]+\.css)"', page)[1])).read()
    assert b'type="password"' in urlopen(urljoin(link, "/console/")).read()
    report = Path(urlsplit(re.search(r"participants: (file://\S+)", output)[1]).path).read_text(encoding="utf-8")
    assert "simulated" in report.lower()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_builds_and_serves_the_demo(source, tmp_path, port, environment):
    """It borrows this environment's dependencies."""
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    venv = tmp_path / "venv"
    call(sys.executable, "-m", "venv", venv)
    call(venv / "bin/pip", "install", "--no-deps", package, env=environment)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    write_short_demo(packages, tmp_path)
    outside = {"cwd": tmp_path, "env": environment}
    assert call(venv / "bin/python", "-c", "import study; print(study.__file__)", **outside).startswith(str(venv))
    output = call(venv / "bin/xaistudy", "demo", "--no-serve", f"--port={port}", **outside)
    with serving([venv / "bin/xaistudy", "serve", f"--port={port}"], port, **outside):
        assert_the_demo_works(output)


def test_make_demo_works_in_a_fresh_clone_and_computes_nothing_the_second_time(tmp_path, port, environment):
    clone = tmp_path / "clone"
    call("git", "clone", ROOT, clone)
    write_short_demo(clone, clone)
    for first_time in (True, False):
        command = ["make", "demo", f"PORT={port}"]
        with (tmp_path / "log").open("w") as log, serving(command, port, cwd=clone, env=environment, stdout=log):
            output = (tmp_path / "log").read_text()
            assert_the_demo_works(output)
        assert ("model answers" in output) == first_time
        assert set(re.findall(r"Building wheels for collected packages: (.*)", output)) <= {"xaistudy"}
        while socket.socket().connect_ex(("127.0.0.1", port)) == 0:
            time.sleep(0.2)
    assert call("git", "status", "--porcelain", cwd=clone) == ""
