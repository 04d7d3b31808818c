"""One host at a time for an SQLite data directory.

SQLite's write-ahead log needs shared memory, so processes on two hosts can corrupt a database on a network disk. File
locks are unreliable there too, so each process holds a lease: a file whose modification time it renews.
"""

import atexit
import os
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from xaistudy.errors import UserError

LEASE_PREFIX = ".host-"
LEASE_SECONDS = 60
_held_leases: set[Path] = set()


def acquire_host_lease(data_directory: Path) -> None:
    """Hold a lease until this process exits. Raise UserError if a process on another host holds one."""
    own_host = socket.gethostname()
    own_lease = data_directory / f"{LEASE_PREFIX}{quote(own_host, safe='')}-{os.getpid()}"
    # Writing before reading makes at least one of two simultaneous hosts see the other.
    try:
        own_lease.touch()
        now = own_lease.stat().st_mtime  # the file server's clock
    except OSError:  # a full disk must not prevent a backup
        now = time.time()
    for lease in data_directory.glob(f"{LEASE_PREFIX}*"):
        host = unquote(lease.name.removeprefix(LEASE_PREFIX).rpartition("-")[0])
        # Opening the file makes NFS revalidate its cached modification time.
        with suppress(FileNotFoundError), lease.open("rb") as file:
            if now - os.fstat(file.fileno()).st_mtime > LEASE_SECONDS:
                lease.unlink()
            elif host != own_host:
                own_lease.unlink(missing_ok=True)
                raise UserError(
                    f"{data_directory} is in use on the host {host}, and SQLite can be corrupted by two hosts; "
                    f"run this command on {host}, or use PostgreSQL. After a killed process, wait {LEASE_SECONDS} s"
                )
    _held_leases.add(own_lease)
    _start_renewal()


@cache
def _start_renewal() -> None:
    threading.Thread(target=_renew_leases, daemon=True).start()
    atexit.register(_release_leases)


def _renew_leases() -> None:
    while True:
        time.sleep(LEASE_SECONDS / 6)
        for lease in _held_leases.copy():
            with suppress(OSError):
                lease.touch()


def _release_leases() -> None:
    while _held_leases:
        with suppress(OSError):
            _held_leases.pop().unlink()
