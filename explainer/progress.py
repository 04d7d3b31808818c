"""A progress bar over explanations, with the time left."""

import time
from collections.abc import Hashable, Mapping
from types import TracebackType
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class ProgressBar:
    """Counts model answers. How many a job takes is only a forecast until it finishes."""

    def __init__(self, forecasts: Mapping[Any, int]) -> None:
        self._forecasts = dict(forecasts)
        self._running: dict[Hashable, int] = {}
        self._jobs = len(forecasts)
        self._spent = self._forecast_for_spent = 0
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=None)
        self._started = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._bar.stop()

    def advance(self, job: Hashable, evaluations: int) -> None:
        self._running[job] = evaluations
        self._refresh()

    def finish(self, job: Hashable, line: str, evaluations: int = 0) -> None:
        """Print `line`, which is all that a log file gets."""
        forecast = self._forecasts.pop(job)
        if spent := self._running.pop(job, evaluations):
            self._spent += spent
            self._forecast_for_spent += forecast
        self._console.print(f"{line} [{self._refresh()}]")

    def _refresh(self) -> str:
        done = self._spent + sum(self._running.values())
        correction = self._spent / self._forecast_for_spent if self._spent else 1
        left = sum(
            max(forecast * correction - self._running.get(job, 0), 0.05 * forecast)
            for job, forecast in self._forecasts.items()
        )
        status = f"{self._jobs - len(self._forecasts)} of {self._jobs} done"
        if done and left:
            status += f", {duration((time.monotonic() - self._started) * left / done)} left"
        self._bar.update(self._task, completed=done, total=done + left, description=status)
        return status
