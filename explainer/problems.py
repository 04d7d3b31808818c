"""Gathering all that is wrong with an import, so that one run reports it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xaistudy.errors import UserError

ON_ONE_LINE = 3
MAX_LISTED = 20
MAX_LINES = 10_000


def list_problems(problems: Sequence[str]) -> str:
    """One line, however many there are."""
    more = f"; and {len(problems) - MAX_LISTED:,} more" if len(problems) > MAX_LISTED else ""
    return "; ".join(problems[:MAX_LISTED]) + more


class Problems(UserError):
    """Collects causes, each once, and is raised if there are any."""

    def __init__(self, file: object = "") -> None:
        super().__init__()
        self.file = str(file)
        self.causes: dict[str, None] = {}

    def __str__(self) -> str:
        return (f"{self.file}: " if self.file else "") + list_problems(list(self.causes))

    def report(self) -> str:
        """One line for a few, and a line each for more."""
        if len(self.causes) <= ON_ONE_LINE:
            return " ".join(str(self).splitlines())
        lines = [f"{self.file} has {len(self.causes):,} problems:", *list(self.causes)[:MAX_LINES]]
        return "\n  ".join(lines + [f"and {len(self.causes) - MAX_LINES:,} more"] * (len(self.causes) > MAX_LINES))

    def add(self, cause: str, place: str = "") -> None:
        self.causes[f"{place}: {cause}" if place else cause] = None

    @contextmanager
    def gathering(self, place: str = "") -> Iterator[None]:
        """A UserError ends the block, and is kept for later."""
        try:
            yield
        except UserError as error:
            for cause in error.causes if isinstance(error, Problems) else [str(error)]:
                self.add(cause, place)

    def raise_any(self) -> None:
        if self.causes:
            raise self
