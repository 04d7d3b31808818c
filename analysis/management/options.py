"""The options and the progress line that the report commands share."""

import re
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xaistudy.errors import UserError

if TYPE_CHECKING:
    from analysis.ratings_file import Layout

QUIET_SECONDS = 2


def add_out(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, default=Path(default), help=f"the folder to write (default: {default})")


def add_public(parser: ArgumentParser) -> None:
    leaves_out = "comments, timestamps, recruitment ids and individual demographics"
    parser.add_argument("--public", action="store_true", help=f"leave out {leaves_out}")


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("--scale", metavar="LOW-HIGH", help="the lowest and highest score (default: 1-5)")
    parser.add_argument(
        "--best", choices=["low", "high"], help="the good end of the scale (default: low, as in the paper)"
    )
    parser.add_argument("--margin", type=float, help="test for equivalence within this many scale points")
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="OURS=YOURS",
        help="the table's own name for a column, as in participant=WorkerId; repeat it for others",
    )
    parser.add_argument("--criteria", metavar="A,B,C", help="the criteria, in a table that has a column for each")
    parser.add_argument("--labels", nargs="+", metavar="LABEL", help="the scores as words, from the lowest up")
    parser.add_argument(
        "--column-pattern",
        metavar="PATTERN",
        help='how a table with one row per participant names its columns, as in "{item}_{condition}_{criterion}"',
    )
    parser.add_argument(
        "--column-map",
        type=Path,
        metavar="FILE",
        help="a table of column, item, condition, criterion for such a table; a template is written if FILE is missing",
    )


def table_layout(options: dict[str, Any]) -> Layout:
    from analysis.ratings_file import Layout

    if wrong := [each for each in options["column"] if not re.fullmatch("[^=]+=.+", each)]:
        raise UserError(f"--column {wrong[0]}: write our name, = and yours, as in participant=WorkerId")
    ends = re.fullmatch(r"\s*(-?\d+)\s*(?:-|\N{EN DASH}|\.\.|to)\s*\+?(-?\d+)\s*", options["scale"] or "")
    if options["scale"] and not ends:
        raise UserError(f"--scale {options['scale']}: write the lowest and highest score, as in 1-7")
    return Layout(
        columns={ours.strip().lower(): yours for ours, yours in (each.split("=", 1) for each in options["column"])},
        criteria=[name.strip() for name in (options["criteria"] or "").split(",") if name.strip()],
        ends=(int(ends[1]), int(ends[2])) if ends else None,
        best=options["best"],
        labels=[label.strip() for label in options["labels"] or ()],
        column_pattern=options["column_pattern"] or "",
        column_map=Path(options["column_map"]) if options["column_map"] else None,
    )


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {least:,} to {most:,}")
        return int(text)

    return parse


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A spinner with the current step on a terminal. A log gets a step every few seconds."""
    from rich.console import Console
    from rich.text import Text

    console, last = Console(stderr=True, highlight=False), time.monotonic()

    def show(step: str) -> None:
        nonlocal last
        status.update(Text(step))
        if not console.is_terminal and time.monotonic() - last > QUIET_SECONDS:
            console.print(Text(step))
            last = time.monotonic()

    with console.status("Reading the ratings") as status:
        yield show
