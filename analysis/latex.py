"""Tables and paragraphs as LaTeX that needs no package but booktabs, and in which any text stays text."""

import re
from collections.abc import Iterable

from analysis.tables import Table

ROWS_PER_FLOAT = 40
"""A float cannot break across pages."""

_SPECIAL = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": "{`}",
    "[": "{[}",  # this and * would be read as part of the \\ before them
    "*": "{*}",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{NO-BREAK SPACE}": "~",
}
_IN_EVERY_FONT = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĆćČčĚěĞğŁłŃńŇňŐőŒœŘřŚśŞşŠšŮůŰűŹźŻżŽž¡¿‘’“”–—…"  # noqa: RUF001
)


def escape(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, re.sub(r"[\x00-\x20\x7f-\x9f]+", " ", text).strip())))


def _character(character: str) -> str:
    if character in _SPECIAL or character.isascii() or character in _IN_EVERY_FONT:
        return _SPECIAL.get(character, character)
    # pdfLaTeX stops at a character that its fonts lack. XeLaTeX and LuaLaTeX, which define \Umathcode, do not.
    return rf"{{\ifdefined\Umathcode {character}\else U+{ord(character):04X}\fi}}"


def table_source(name: str, table: Table, mark: str) -> str:
    caption = escape(f"{mark} ratings. {table.caption}" if mark else table.caption)
    columns = "".join(r"p{0.4\linewidth}" if letter == "p" else letter for letter in table.alignment)
    lines = [r"% Needs \usepackage{booktabs}."]
    for start in range(0, len(table.rows), ROWS_PER_FLOAT):
        part = Table("", [], "", table.rows[start : start + ROWS_PER_FLOAT])
        grouped = not all(first for first, _ in part.grouped_rows)
        lines += [
            r"\begin{table*}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{(Continued.) {caption}}}" if start else rf"\caption{{{caption}}}\label{{tab:{name}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"\toprule",
            _row(table.header),
            r"\midrule",
            *(
                "\\addlinespace\n" * bool(grouped and first and index) + _row(row)
                for index, (first, row) in enumerate(part.grouped_rows)
            ),
            r"\bottomrule",
            r"\end{tabular}",
            *[rf"\par\smallskip\parbox{{\linewidth}}{{{escape(table.note)}}}"] * bool(table.note),
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"


def paragraphs_source(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(map(escape, paragraphs)) + "\n"


def document_source(inputs: Iterable[str]) -> str:
    """A document that shows each of the files."""
    preamble = [r"\documentclass{article}", r"\usepackage[a4paper,margin=2.5cm]{geometry}", r"\usepackage{booktabs}"]
    body = [rf"\input{{{name}}}" for name in inputs]
    return "\n".join([*preamble, r"\begin{document}", *body, r"\end{document}", ""])
