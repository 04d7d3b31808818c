"""Items as researchers list them, and the check that every one of them can be used."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from explainer.counting import counted
from explainer.finding import Finder, folded
from explainer.problems import Problems
from explainer.references import expand_references
from explainer.schema import Schema
from xaistudy.errors import UserError

MAX_ITEMS = 10_000
MAX_QUESTION_LENGTH = 500
MAX_ID_LENGTH = 200
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Listing:
    """An item as its source gives it. A data set may hold half a million, so nothing is checked until one is drawn."""

    place: str
    """Where to look when something is wrong with it, such as "items.csv, row 4"."""
    folder: Path
    image: str
    question: str = ""
    references: Sequence[str] = ()
    id: str = ""
    type: str = ""
    tags: Sequence[str] = ()
    credit: str = ""
    licence: str = ""
    cells: Mapping[str, str] | None = None
    """Its whole row, in which imported conditions find their answers."""
    read_embedded_image: Callable[[], bytes] | None = None
    """Set if the source file holds the photo itself, which is extracted to `image` when the item is drawn."""

    @property
    def stem(self) -> str:
        name = self.image.replace("\\", "/").rpartition("/")[2]
        return unicodedata.normalize("NFC", name.rpartition(".")[0] or name)


class ListedItem(Schema):
    """An [[items]] block of a study file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    image: str = Field(min_length=1)
    question: str = ""
    references: list[str] = []
    id: str = ""
    type: str = ""
    tags: list[str] = []
    credit: str = ""
    licence: str = ""
    answer: str = ""

    def listing(self, place: str, folder: Path) -> Listing:
        return Listing(place, folder, **self.model_dump(exclude={"answer"}), cells={"answer": self.answer})


@dataclass(frozen=True)
class CheckedItem:
    path: Path
    image_hash: str
    size: tuple[int, int]
    question: str
    label: str
    question_type: str
    references: list[str]
    tags: list[str]
    credit: str
    licence: str
    place: str = field(compare=False)
    cells: Mapping[str, str] = field(compare=False)
    file_names: list[str]
    """What a file that belongs to this item, and to no other, may be called: its id, or its photo's name."""

    @property
    def entry(self) -> dict[str, Any]:
        """What a data set says about it."""
        names = ("label", "question_type", "references", "tags", "credit", "licence")
        return {name: getattr(self, name) for name in names}

    def get_frozen_entry(self, stored_references: Sequence[str]) -> dict[str, Any]:
        """Return `entry` for comparison with an opened study, whose references cannot change.

        Release 0.1.2 stored VQA's answers without duplicates, and a list of objects as one unparsed text. References
        that differ from the stored ones only in those ways count as unchanged.
        """
        if expand_references(stored_references) in (self.references, list(dict.fromkeys(self.references))):
            return self.entry | {"references": list(stored_references)}
        return self.entry


def check_items(listed: Sequence[Listing], undrawn: Sequence[Listing], problems: Problems) -> list[CheckedItem]:
    """Read every photo. Return the items that can be used, and add to `problems` why the others cannot."""
    if len(listed) > MAX_ITEMS:
        problems.add(f"has {len(listed):,} items, and a study takes {MAX_ITEMS:,}; draw fewer with source.count")
        return []
    items: list[CheckedItem] = []
    finder, inspect = Finder(), cache(_inspect)
    first_place: dict[tuple[str, str], str] = {}
    named = list(zip(listed, _labels(listed), _file_names(listed, undrawn), strict=True))
    for each, label, file_names in counted(named, "Checking photos"):
        with problems.gathering(each.place):
            _check_text(each)
            if each.read_embedded_image:
                _extract_image(each.read_embedded_image(), each.folder / each.image)
            path = finder.find(each.folder, each.image)
            image_hash, size = inspect(path)
            if first := first_place.get((image_hash, each.question)):
                raise UserError(f"has the same photo and question as {first}")
            first_place[image_hash, each.question] = each.place
            items.append(
                CheckedItem(
                    path=path,
                    image_hash=image_hash,
                    size=size,
                    question=each.question,
                    label=label,
                    question_type=each.type,
                    references=[text for reference in each.references if (text := reference.strip())],
                    tags=list(each.tags),
                    credit=each.credit,
                    licence=each.licence,
                    place=each.place,
                    cells=each.cells or {},
                    file_names=file_names,
                )
            )
    first_with_id: dict[str, Listing] = {}
    for each in listed:
        if each.id and (other := first_with_id.setdefault(each.id, each)) is not each:
            problems.add(f"has the id {each.id!r}, as {other.place} does", each.place)
    return items


def hash_references(references: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(sorted(references)).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _extract_image(content: bytes, path: Path) -> None:
    """`path` contains the hash of `content`, so another file there is the remainder of an interrupted write."""
    try:
        if not (path.is_file() and path.read_bytes() == content):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; set source.images to a writable directory") from None


def _inspect(path: Path) -> tuple[str, tuple[int, int]]:
    from explainer.images import check_photo

    size = check_photo(path)
    return hash_file(path), size


def _check_text(item: Listing) -> None:
    if not item.image:
        raise UserError("names no image")
    for name, text, limit in [("question", item.question, MAX_QUESTION_LENGTH), ("id", item.id, MAX_ID_LENGTH)]:
        if len(text) > limit:
            raise UserError(f"its {name} has {len(text):,} characters; the most is {limit}")
    texts = [item.image, item.question, item.id, item.type, item.credit, item.licence, *item.references, *item.tags]
    if damaged := next(filter(_UNSTORABLE.search, [*texts, *(item.cells or {}).values()]), None):
        raise UserError(f"{damaged!a:.80} holds a character that is not text; type it again")


def _labels(listed: Sequence[Listing]) -> Iterator[str]:
    """An item's id, or else its photo's name, numbered where that is taken."""
    taken, numbers = {item.id for item in listed}, Counter[str]()
    for item in listed:
        label = item.id or item.stem
        while not item.id and label in taken:
            numbers[item.stem] += 1
            label = f"{item.stem}-{numbers[item.stem] + 1}"
        taken.add(label)
        yield label


def _file_names(listed: Sequence[Listing], undrawn: Sequence[Listing]) -> Iterator[list[str]]:
    # The undrawn count too: cat.npy may be the map of another question about cat.jpg.
    everything = [*listed, *undrawn]
    ids = Counter(folded(item.id) for item in everything)
    stems = Counter(folded(item.stem) for item in everything)
    for item in listed:
        own_id = [item.id] if item.id and ids[folded(item.id)] == 1 else []
        own_stem = [item.stem] if stems[folded(item.stem)] == 1 and not ids[folded(item.stem)] else []
        yield own_id + own_stem
