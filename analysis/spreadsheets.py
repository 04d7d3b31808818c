"""The data of a report as CSV and xlsx, with its codebook. Text never becomes a formula."""

import io
import re
from collections.abc import Callable
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from analysis.codebook import codebook
from analysis.evidence import Evidence
from explainer.sheets import INVALID_IN_XML

FORMULA_START = r"(?=\s*[=+\-@]|[\t\r])"


def data_sheets(evidence: Evidence) -> dict[str, pd.DataFrame]:
    """By file name. The ratings carry their scale, so that `analyze_ratings` reads them back as they were meant."""
    scale = evidence.scale
    ends = {} if scale.assumed else {"best_score": scale.best_first[0], "worst_score": scale.best_first[-1]}
    sheets = {"ratings": evidence.ratings.assign(**ends)}
    if fieldwork := evidence.fieldwork:
        others = {
            # Under another name, their scores cannot be analysed by accident.
            "excluded_ratings": fieldwork.excluded_ratings.rename(columns={"score": "excluded_score"}),
            "participants": fieldwork.participants,
            "comments": fieldwork.comments.rename(columns={"item": "on_item"}),
        }
        sheets |= {name: sheet for name, sheet in others.items() if not sheet.empty}
    marks = {"simulated": evidence.simulated} | ({"pilot": True} if evidence.pilot else {})
    sheets = {name: sheet.assign(**marks) for name, sheet in sheets.items()}
    return sheets | {"codebook": codebook(sheets, evidence)}


def to_csv(sheet: pd.DataFrame) -> bytes:
    """An apostrophe goes before any text that a spreadsheet would run. Without a BOM, Excel misreads UTF-8."""
    guarded = {
        str(name): column.map({text: re.sub(f"^{FORMULA_START}", "'", text) for text in column.dropna().unique()})
        for name, column in sheet.items()
        if pd.api.types.infer_dtype(column) == "string"
    }
    return sheet.assign(**guarded).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def to_xlsx(sheets: dict[str, pd.DataFrame], progress: Callable[[str], None]) -> bytes:
    book = Workbook(write_only=True)
    for name, sheet in sheets.items():
        tab = book.create_sheet(name)
        tab.freeze_panes = "A2"
        for index, head in enumerate(sheet.columns, start=1):
            longest = max([len(head), *(len(str(value)) for value in sheet[head][:200])])
            tab.column_dimensions[get_column_letter(index)].width = min(longest + 2, 70)
        header = [WriteOnlyCell(tab, head) for head in sheet.columns]
        for cell in header:
            cell.font = Font(bold=True)
        tab.append(header)
        for number, row in enumerate(sheet.astype(object).where(sheet.notna(), None).itertuples(index=False), start=1):
            if number % 5000 == 0:
                progress(f"Writing row {number:,} of {len(sheet):,} to the workbook")
            tab.append([_text_cell(tab, value) if type(value) is str else value for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _text_cell(tab: Any, text: str) -> Any:
    text = INVALID_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)
    if not text.startswith(("=", "#")):  # openpyxl would take it for a formula or an error code
        return text
    cell = WriteOnlyCell(tab, text)
    cell.data_type = "s"
    return cell
