"""The time and peak memory of one `xaistudy` command, as a user would run it. Linux only.

A child's peak memory starts from its parent's, so callers keep heavy work out of their own process.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def command_cost(home, *arguments, cwd=None):
    command = [sys.executable, "-m", "xaistudy", *map(str, arguments)]
    environment = os.environ | {"XAISTUDY_HOME": str(home), "DATABASE_URL": ""}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=cwd, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if status:
        sys.exit(f"xaistudy {arguments[0]} failed:\n{output}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, output)
