"""Real servers on the loopback address: `xaistudy serve`, and a throwaway PostgreSQL."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import quote

from tests.support.programs import require

ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.02)


def status_of(port, path):
    """None if nothing answers."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()


def database_url():
    """Of the test database, for another process."""
    from django.db import connection

    parts = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{parts['NAME']}"
    login = f"{quote(parts['USER'])}:{quote(parts['PASSWORD'], safe='')}@" if parts["USER"] else ""
    port = f":{parts['PORT']}" if parts["PORT"] else ""
    return f"postgres://{login}{quote(parts['HOST'], safe='')}{port}/{parts['NAME']}"


def environment(home, database="", **variables):
    """For a process that runs this checkout on that data folder."""
    ours = {"XAISTUDY_HOME": str(home), "DATABASE_URL": database, "DJANGO_SETTINGS_MODULE": "xaistudy.settings"}
    return os.environ | ours | {"PYTHONPATH": str(ROOT)} | variables


def xaistudy(env, *arguments):
    """Run a command in a process of its own, and return what it printed."""
    command = [sys.executable, "-m", "xaistudy", *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Process:
    """A web server, in a process group of its own. It has started once `probe` is answered."""

    def __init__(self, command, port, probe, **options):
        self.command, self.port, self.probe, self.options = command, port, probe, options
        self.url = f"http://127.0.0.1:{port}"
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def start(self):
        output = {"stdout": self._output, "stderr": self._output}
        self.process = subprocess.Popen(self.command, start_new_session=True, **output, **self.options)
        wait_until(lambda: self.process.poll() is not None or status_of(self.port, self.probe))
        assert self.process.poll() is None, self.log

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_until(lambda: not status_of(self.port, self.probe))

    def pids(self):
        listed = subprocess.check_output(["ps", "-A", "-o", "pid=,pgid="], text=True).splitlines()
        return [int(pid) for pid, group in map(str.split, listed) if int(group) == self.process.pid]

    def peak_megabytes(self):
        """The resident memory of its largest process, on Linux."""
        states = (Path(f"/proc/{pid}/status").read_text() for pid in self.pids())
        return max(int(state.partition("VmHWM:")[2].split()[0]) for state in states) * 1024 / 1e6

    @property
    def log(self):
        self._output.seek(0)
        return self._output.read()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *error):
        self.kill()
        self._output.close()


class Server(Process):
    def __init__(self, home, database="", *, workers=None, **variables):
        port = free_port()
        command = [sys.executable, "-m", "xaistudy", "serve", f"--port={port}"]
        command += [f"--workers={workers}"] if workers else []
        super().__init__(command, port, "/health/", env=environment(home, database, **variables))


class Postgres:
    """A new cluster with PostgreSQL's default settings, so commits are durable."""

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self._pg_ctl = str(debian[-1]) if debian else require("pg_ctl")
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._port = free_port()
        self.url = f"postgres://xaistudy@127.0.0.1:{self._port}/postgres"

    def _control(self, *arguments):
        command = [self._pg_ctl, "--pgdata", self._folder, "--silent", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, timeout=120)

    def start(self):
        self._control("start", "--log", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''")

    def stop(self, mode="fast"):
        """The mode "immediate" is a crash: the next start recovers from the log."""
        self._control("stop", "--mode", mode)

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="xaistudy-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("init", "-o", "--auth=trust --username=xaistudy --encoding=UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        with suppress(subprocess.CalledProcessError):
            self.stop("immediate")
        shutil.rmtree(self._folder)
