"""The [source] table of a study file, and the table of formats."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from explainer.finding import Finder
from explainer.items import MAX_ITEMS, MAX_QUESTION_LENGTH
from explainer.schema import Schema, unknown_name
from explainer.sources.records import read_json_values

FORMATS = {
    "folder": {"question", "subfolders"},
    "sheet": {"images", "question", "columns", "separator"},
    "hl": {"images"},
    "coco": {"images", "question"},
    "vqa": {"images", "annotations"},
}
"""Each name is a module of this package, with the options that only some formats have."""

COLUMNS = ("image", "question", "references", "tags", "type", "id", "credit", "licence")


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed)]


class Source(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: str = Field(min_length=1)
    format: str = ""
    images: str = Field("", description="the folder that the file's photo names are relative to")
    annotations: str = Field("", description="the file with the answers to VQA's questions")
    question: str = Field("", max_length=MAX_QUESTION_LENGTH, description="for every item that has none")
    subfolders: bool = False
    columns: dict[str, str] = Field({}, description="what the sheet calls each of our columns")
    separator: str = Field("", description="between the references in one cell")

    count: int | None = Field(None, ge=1, le=MAX_ITEMS)
    seed: int | None = None
    types: Names = []
    tags: Names = []
    licences: Names = []

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.format and self.format.lower() not in FORMATS:
            raise ValueError(unknown_name("format", self.format, FORMATS))
        if unknown := [name for name in self.columns if name not in COLUMNS]:
            raise ValueError(f"columns: {unknown_name('column', unknown[0], COLUMNS)}")
        return self


@dataclass(frozen=True)
class Located:
    """A source with its paths looked up."""

    options: Source
    path: Path
    images: Path | None
    annotations: Path | None

    @cached_property
    def json_values(self) -> dict[int, Any]:
        """Cached, since both the detection of the format and the reader need the parsed file."""
        return read_json_values(self.path)

    @property
    def json_document(self) -> Any:
        """The file's first top-level value, or None if it is empty."""
        return next(iter(self.json_values.values()), None)

    def photo_folder(self, names: Iterable[str], *usual: str) -> Path:
        """`images` if it is given, or else the usual place beside the file that holds most of its first photos."""
        if self.images:
            return self.images
        finder, first = Finder(), [name.replace("\\", "/") for name in islice(names, 50)]
        folders = [folder for name in ("", "images", *usual) if (folder := self.path.parent / name).is_dir()]
        held = [sum(finder.has(folder, name) for name in first) for folder in folders]
        # Someone who downloaded only the photos that are drawn may have none of the first.
        return folders[held.index(max(held))] if any(held) or any("/" in each for each in first) else folders[-1]
