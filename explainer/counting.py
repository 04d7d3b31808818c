"""Progress through many files or rows, shown only once it takes a while."""

import sys
import time
from collections.abc import Iterable, Iterator
from operator import length_hint

QUIET_SECONDS = 1.5


def counted[Each](things: Iterable[Each], doing: str, total: int | None = None) -> Iterator[Each]:
    """Yield `things`. A terminal gets a bar with the time left, and a log file a line at growing intervals."""
    started, total = time.monotonic(), length_hint(things) if total is None else total
    if sys.stderr.isatty():
        yield from _with_bar(things, doing, total, started)
        return
    due = QUIET_SECONDS
    for done, thing in enumerate(things):
        if (spent := time.monotonic() - started) >= due:
            print(f"{doing}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            due = spent + min(spent, 30)
        yield thing


def _with_bar[Each](things: Iterable[Each], doing: str, total: int, started: float) -> Iterator[Each]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(doing, total=total, visible=False)
        for thing in things:
            yield thing
            bar.update(task, advance=1, visible=time.monotonic() - started >= QUIET_SECONDS)
