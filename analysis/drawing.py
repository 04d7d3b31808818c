"""The look that all figures share, and their files."""

import io
import logging
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

WIDTH = 6.5
"""In inches: the text width of a page."""
INK, MUTED, LINE, TINT = "#1d242b", "#59636e", "#c9cfd6", "#eef0f3"
GOOD, BAD = "#01665e", "#a6611a"
"""From ColorBrewer's BrBG, which colour-blind readers can tell apart. Blue and red belong to the explanations."""

CJK_FONTS = [
    *("Noto Sans CJK JP", "Droid Sans Fallback"),  # Linux
    *("Microsoft YaHei", "Malgun Gothic"),  # Windows
    "Arial Unicode MS",  # macOS
]

_STYLE: Any = {
    "font.size": 8,
    "font.family": ["sans-serif", *(name for name in CJK_FONTS if name in fontManager.get_font_names())],
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # the browser sets the text, in whatever script it is
    "svg.hashsalt": "xaistudy",
}
# A fallback font without a bold weight is no fault.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in record.getMessage())
_NO_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(height: float, mark: str) -> Figure:
    figure = Figure(figsize=(WIDTH, height + 0.25 * bool(mark)), layout="constrained")
    if mark:
        figure.suptitle(f"{mark} ratings", x=0.99, ha="right", color=BAD, weight="bold", size=8)
    return figure


def shorten(name: str, length: int = 44) -> str:
    name = " ".join(name.split())
    return name if len(name) <= length else f"{name[: length // 2 - 1]}…{name[-length // 2 :]}"


def wrap_label(name: str, width: int, max_lines: int = 3) -> str:
    """Break `name` into lines as wide as `width` Latin characters, and shorten it if it needs over `max_lines`."""
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in name)
    capital_count = sum(map(str.isupper, name))
    width = max(2, round(width * len(name) / max(len(name) + wide_count + 0.3 * capital_count, 1)))
    length = width * max_lines
    while len(lines := textwrap.wrap(shorten(name, length), width)) > max_lines:
        length -= 1
    return "\n".join(lines)


def to_file(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    with style():
        figure.savefig(file, format=kind, dpi=min(300, 6000 / figure.get_figheight()), metadata=_NO_DATE[kind])
    figure.set_layout_engine("none")  # the first format's layout serves for the others
    return file.getvalue()
