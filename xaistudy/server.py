"""The web server."""

import multiprocessing
import os
import socket
import sys
import threading
from argparse import ArgumentParser
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connections
from filelock import FileLock, Timeout

from xaistudy.errors import UserError

THREADS = 4
WORKERS = 1 if sys.platform == "win32" else min(max(os.cpu_count() or 0, 2), 4)


def add_address_arguments(parser: ArgumentParser) -> None:
    url = urlsplit(settings.XAISTUDY_URL)
    port = url.port if url.scheme == "http" and url.port else 8000
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=port, help="port to listen on (default: %(default)s)")


def link_to_port(port: int) -> None:
    """With no public address set, make links point at this server."""
    if not os.environ.get("XAISTUDY_URL"):
        os.environ["XAISTUDY_URL"] = settings.XAISTUDY_URL = f"http://127.0.0.1:{port}"


def check_address(host: str, port: int) -> str:
    """Return the IP address of `host` if `port` is free on it.

    Granian binds with SO_REUSEPORT, so a second server would silently take half of the first one's visitors.
    """
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0]
        raise UserError(f"cannot listen on {host}, port {port}: {cause}; choose another --host or --port") from None
    return str(address[0])


def run(host: str, port: int, workers: int) -> None:
    """Serve until interrupted."""
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    connections.close_all()
    server = Granian(
        "xaistudy.wsgi:application",
        address=check_address(host, port),
        port=port,
        interface=Interfaces.WSGI,
        workers=workers,
        blocking_threads=THREADS,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
    )
    _heed_one_signal(server)
    with ExitStack() as held:
        with suppress(Timeout):  # a server on the same port of another address holds it
            held.enter_context(FileLock(settings.XAISTUDY_HOME / f"serving-{port}.lock", timeout=0))
        server.serve(target_loader=_start_worker)


def is_running() -> bool:
    """Whether a server is using the data folder."""
    try:
        for path in settings.XAISTUDY_HOME.glob("serving-*.lock"):
            with FileLock(path, timeout=0):
                pass
    except Timeout:
        return True
    return False


def _heed_one_signal(server: Any) -> None:
    """Granian's handler takes a lock, for which a second signal in quick succession would wait for ever."""
    stop = server.signal_handler_interrupt
    server.signal_handler_interrupt = lambda *signal: server.interrupt_signal or stop(*signal)


def _start_worker(target: str) -> Any:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    module, name = target.split(":")
    application = getattr(import_module(module), name)
    import_module(settings.ROOT_URLCONF)  # now, and not while the first visitor waits
    return application


def _exit_with_parent() -> None:
    """After `kill -9` of the server, its workers would live on and keep the port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
