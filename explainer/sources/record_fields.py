"""Mapping the fields of records, as published data sets name them, to the columns of an item sheet."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from explainer.finding import Finder
from explainer.images import SUFFIXES
from explainer.problems import MAX_LISTED
from explainer.sheets import column_name
from explainer.sources.item_table import ItemRow, ItemTable
from explainer.sources.options import Located
from explainer.sources.record_files import Record, read_records
from xaistudy.errors import UserError

KNOWN_FIELDS = {
    "image": ("image", "file_name", "filename", "image_path", "image_id", "imageid"),
    "references": ("references", "answers", "direct_answers", "sentences", "captions", "caption", "text"),
    "id": ("id", "question_id", "questionid"),
    "type": ("type", "answer_type", "question_type", "types.structural"),
    "tags": ("tags", "tag", "split"),
    "credit": ("credit", "flickr_original_url"),
}
"""For each column, the first of these fields that the records have is used."""
SAMPLE_SIZE = 50
"""The number of records from which nested fields and the naming of photos are inferred."""

FieldPaths = Mapping[str, tuple[str, ...]]


class RecordCells(Mapping[str, str]):
    """A record's fields as text, converted on access, since few records of a large file are drawn."""

    __slots__ = ("_hidden", "_paths", "_record")

    def __init__(self, record: Record, paths: FieldPaths, hidden: frozenset[str]) -> None:
        self._record, self._paths, self._hidden = record, paths, hidden

    def __getitem__(self, column: str) -> str:
        return "" if column in self._hidden else _format_value(self._get_nested(self._paths[column]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def get_value(self, column: str) -> Any:
        return self._get_nested(self._paths[column]) if column in self._paths else None

    def _get_nested(self, keys: tuple[str, ...]) -> Any:
        value: Any = self._record
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value


def read_record_table(source: Located, renamed: Mapping[str, str]) -> ItemTable:
    """`renamed` is the option `columns`, which overrides the detected fields."""
    records = read_records(source, [renamed["image"]] if "image" in renamed else KNOWN_FIELDS["image"])
    if not records:
        return ItemTable([], [], source.path.parent)
    paths = _list_fields(source.path, list(records.values()))
    fields = _detect_fields(paths, renamed)
    if missing := [name for name in [fields.get("image", "image"), *renamed.values()] if name not in paths]:
        raise UserError(
            f"{source.path}: has no field named {missing[0]}, only {', '.join(islice(paths, MAX_LISTED))}; "
            'name their fields as in source.columns = { image = "FIELD", references = "FIELD" }'
        )
    # A ground-truth answer must not pass for the model's answer, which imported conditions look up in the cells.
    hidden = frozenset({"answer"} & {fields.get("references", "")})
    cells = {location: RecordCells(record, paths, hidden) for location, record in records.items()}
    sample = list(islice(cells.values(), SAMPLE_SIZE))
    if any(_get_embedded_bytes(record.get_value(fields["image"])) for record in sample):
        format_image = _choose_formatters(fields["image"], paths)[0]
        directory = source.images or source.path.with_name(f"{source.path.stem}_images")
    else:
        format_image, directory = _locate_images(source, sample, _choose_formatters(fields["image"], paths))
    rows = []
    for location, record in cells.items():
        image = record.get_value(fields["image"])
        content = _get_embedded_bytes(image)
        name = _name_embedded_image(image, content) if content else format_image(record)
        read_image = content.__bytes__ if content else None
        rows.append(ItemRow(f"{source.path.name}, {location}", name, record, record.get_value, read_image))
    return ItemTable(list(paths), rows, directory, fields)


def _format_value(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, list):
        return str([_format_value(element) for element in value])
    return "" if value is None or isinstance(value, dict | bytes) else str(value)


def _list_fields(path: Path, records: list[Record]) -> FieldPaths:
    """Return the keys of each field by its column name. The field b of an object a is the column a.b."""
    key_paths: list[tuple[str, ...]] = [(key,) for key in {key: None for record in records for key in record}]
    for record in records[:SAMPLE_SIZE]:
        key_paths += [(key, inner) for key, value in record.items() if isinstance(value, dict) for inner in value]
    paths: dict[str, tuple[str, ...]] = {}
    for keys in key_paths:
        if (other := paths.setdefault(column_name(".".join(keys)), keys)) != keys:
            raise UserError(f"{path}: has both the fields {'.'.join(other)!r} and {'.'.join(keys)!r}; rename one")
    return paths


def _detect_fields(paths: FieldPaths, renamed: Mapping[str, str]) -> dict[str, str]:
    fields = {}
    if "fullanswer" in paths and "answer" in paths:  # GQA
        fields["references"] = "answer"
    if "question" not in paths and {"question_id", "text"} <= paths.keys():  # LLaVA's evaluation files
        fields["question"] = "text"
    fields = {column: name for column, name in fields.items() if name not in renamed.values()} | dict(renamed)
    for column, names in KNOWN_FIELDS.items():
        available = [name for name in names if name in paths and (name == column or name not in fields.values())]
        if available and column not in fields:
            fields[column] = available[0]
    return fields


def _choose_formatters(field: str, paths: FieldPaths) -> list[Callable[[RecordCells], str]]:
    """Return the functions that may give a record's photo name, the likeliest first."""

    def format_name(record: RecordCells, id_width: int = 0) -> str:
        value = record.get_value(field)
        name = _format_value(value.get("path") if isinstance(value, dict) else value)
        return name if not name or "." in name.rpartition("/")[2] else f"{name.zfill(id_width)}.jpg"

    def format_coco_name(record: RecordCells) -> str:
        return format_name(record, id_width=12)

    def format_nested_name(record: RecordCells) -> str:
        return f"{record['filepath']}/{format_name(record)}".removeprefix("/")

    if field == "filename" and "filepath" in paths:  # the Karpathy split of COCO
        return [format_nested_name, format_name]
    if "direct_answers" in paths:  # A-OKVQA has COCO's ids
        return [format_coco_name, format_name]
    return [format_name, format_coco_name]


def _locate_images(
    source: Located, sample: list[RecordCells], formatters: list[Callable[[RecordCells], str]]
) -> tuple[Callable[[RecordCells], str], Path]:
    """Return the formatter and the directory under which most photos of `sample` exist."""
    split = sample[0].get("split") or sample[0].get("set_name") or source.path.stem
    directories = [split, f"../{split}", f"{split}2017", "train_images", f"{split}_images"]
    directories = [name for name in directories if os.path.isdir(source.path.parent / name)]  # noqa: PTH112 (overlong)
    finder = Finder()
    candidates = [(formatter, source.photo_folder(map(formatter, sample), *directories)) for formatter in formatters]
    return max(candidates, key=lambda pair: sum(finder.has(pair[1], pair[0](record)) for record in sample))


def _get_embedded_bytes(image: Any) -> bytes | None:
    """Hugging Face stores a photo as {"bytes": ..., "path": ...}."""
    content = image.get("bytes") if isinstance(image, dict) else image
    return content if isinstance(content, bytes) else None


def _name_embedded_image(image: Any, content: bytes) -> str:
    """Return a relative path that contains the hash of `content`. Of the stored path, only a plain name is used."""
    digest = hashlib.sha256(content).hexdigest()[:16]
    stored_path = _format_value(image.get("path")) if isinstance(image, dict) else ""
    name = re.split(r"[/\\]", stored_path)[-1]
    if re.fullmatch(r"\w[\w .-]{0,99}", name) and Path(name).suffix.lower() in SUFFIXES:
        return f"{digest}/{name}"
    return f"{digest}.png" if content.startswith(b"\x89PNG") else f"{digest}.jpg"
