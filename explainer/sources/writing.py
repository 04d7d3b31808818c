"""Writing items as the sheet that `sheet.read` reads, so that a draw from any source can be edited or annotated."""

import os
from collections.abc import Sequence
from pathlib import Path

from openpyxl import Workbook

from explainer.items import CheckedItem
from explainer.sheets import INVALID_IN_XML
from xaistudy.errors import UserError


def write_item_sheet(items: Sequence[CheckedItem], path: Path) -> None:
    """xlsx, since a spreadsheet that opens a CSV file turns 007 into 7 and runs what starts with =."""
    if path.suffix.lower() != ".xlsx":
        raise UserError(f"{path}: the name must end in .xlsx")
    if path.exists():
        raise UserError(f"{path} exists already; remove it, or choose another name with --out")
    most = max((len(item.references) for item in items), default=0)
    rows = [["id", "image", "question", "answer", "type", "tags", "credit", "licence"]]
    rows[0] += [f"reference {number}" for number in range(1, most + 1)]
    for item in items:
        image, answer = os.path.relpath(item.path.resolve(), path.resolve().parent), item.cells.get("answer", "")
        described = [item.question_type, "|".join(item.tags), item.credit, item.licence, *item.references]
        rows.append([item.label, image, item.question, answer, *described])
    book = Workbook()
    for row, texts in enumerate(rows, start=1):
        for column, text in enumerate(texts, start=1):
            cell = book.worksheets[0].cell(row, column, INVALID_IN_XML.sub(" ", text))
            cell.data_type, cell.number_format = "s", "@"
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
