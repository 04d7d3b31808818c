"""An item sheet: a CSV or xlsx file with one row per item, or a JSON, JSONL or Parquet file with one record each."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from explainer.items import Listing
from explainer.problems import Problems
from explainer.references import AmbiguousSeparatorError, parse_quoted_list, parse_references
from explainer.sheets import column_name, read_sheet
from explainer.sources.item_table import ItemRow, ItemTable
from explainer.sources.options import COLUMNS, Located
from explainer.sources.record_fields import read_record_table
from explainer.sources.record_files import RECORD_SUFFIXES
from xaistudy.errors import UserError

ALIASES = {"type": "question_type", "tags": "tag", "licence": "license"}
_ONE_REFERENCE = re.compile(r"reference_?\d*|references_?\d+")


def read(source: Located, problems: Problems) -> list[Listing]:
    renamed = {ours: column_name(theirs) for ours, theirs in source.options.columns.items()}
    read_table = read_record_table if source.path.suffix.lower() in RECORD_SUFFIXES else _read_spreadsheet
    table = read_table(source, renamed)
    heads = {name: ALIASES[name] if name in ALIASES and name not in table.columns else name for name in COLUMNS}
    heads |= {**table.detected_columns, **renamed}
    single = [name for name in table.columns if _ONE_REFERENCE.fullmatch(name) and name not in heads.values()]
    for cause in _misspelt([name for name in table.columns if name not in single], heads):
        problems.add(cause, str(source.path))
    has_type = heads["type"] in table.columns or heads["tags"] == "split"

    listed = []
    for row in table.rows:
        cell = {name: row.cells.get(heads[name], "") for name in COLUMNS if name not in ("image", "references")}
        references = [row.cells.get(name, "") for name in single]
        with problems.gathering(row.location):
            references += _parse_row_references(row, heads["references"], source.options.separator)
        tags = parse_quoted_list(cell["tags"])
        tags = [tag for text in (re.split(r"[,;|\n]", cell["tags"]) if tags is None else tags) if (tag := text.strip())]
        listed.append(
            Listing(
                place=row.location,
                folder=table.image_directory,
                image=row.image,
                question=cell["question"] or source.options.question,
                references=references,
                id=cell["id"],
                type=cell["type"] if has_type or not tags else tags[0],
                tags=tags,
                credit=cell["credit"],
                licence=cell["licence"],
                cells=row.cells,
                read_embedded_image=row.read_embedded_image,
            )
        )
    return listed


def _read_spreadsheet(source: Located, renamed: Mapping[str, str]) -> ItemTable:
    required = {"image": "image", **renamed}
    sheet = read_sheet(source.path, list(required.values()))
    rows = [
        ItemRow(f"{source.path.name}, row {row.number}", row.cells[required["image"]], row.cells) for row in sheet.rows
    ]
    return ItemTable(sheet.columns, rows, source.photo_folder(row.image for row in rows))


def _misspelt(columns: list[str], heads: Mapping[str, str]) -> list[str]:
    """Other columns are the researcher's own business, but passing over "questoin" would change the study."""
    absent = [name for name, head in heads.items() if head not in columns]
    return [
        f"is its column {column!r} meant to be {close[0]!r}? Call it that, or something less like it"
        for column in columns
        if column not in heads.values() and (close := get_close_matches(column, absent, n=1, cutoff=0.85))
    ]


def _parse_row_references(row: ItemRow, column: str, separator: str) -> list[str]:
    try:
        if row.get_value is None:
            return parse_references(row.cells.get(column, ""), separator)
        # A record has lists for several references, so a caption with a semicolon or a line break stays whole.
        return parse_references(row.get_value(column), separator, split_text=bool(separator) or column == "references")
    except AmbiguousSeparatorError as error:
        raise UserError(f'{error}: set source.separator to ";" to split there, or to "|" not to') from None
