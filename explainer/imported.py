"""Explanations made elsewhere: attribution arrays, which our renderer draws, or finished pictures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explainer.counting import counted
from explainer.finding import Finder
from explainer.imported_recipe import ImportedRecipe
from explainer.items import CheckedItem, hash_file
from explainer.problems import Problems
from explainer.sheets import column_name
from xaistudy.errors import UserError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_ANSWER_LENGTH = 2000


@dataclass(frozen=True)
class Imported:
    path: Path
    file_hash: str
    answer: str

    @property
    def given(self) -> bytes:
        """All that decides the explanation, apart from its item and recipe."""
        return json.dumps({"answer": self.answer, "sha256": self.file_hash}).encode()


def find_imported(
    recipe: ImportedRecipe, items: Sequence[CheckedItem], base: Path, problems: Problems
) -> dict[str, Imported]:
    """Check each item's file and answer, and return them by its label. The recipe's folder is relative to `base`."""
    finder, column = Finder(), column_name(recipe.answers)
    folder = finder.find(base, recipe.folder)
    if not folder.is_dir():
        problems.add(f"{folder}: no such folder")
    if not (answered := any(item.cells.get(column) for item in items)) and items:
        problems.add(f"needs the answers that its explanations are of; give them in the item sheet's column {column!r}")
    found = {}
    for item in counted(items, f"Checking the explanations in {recipe.folder}"):
        answer = item.cells.get(column, "")
        if answered and not 0 < len(answer) <= MAX_ANSWER_LENGTH:
            problems.add(f"needs an answer of up to {MAX_ANSWER_LENGTH:,} characters under {column!r}", item.place)
        if folder.is_dir():
            with problems.gathering():
                path = _find(item, recipe, folder, finder)
                _check(path, item, recipe)
                found[item.label] = Imported(path, hash_file(path), answer)
    return found


def draw_imported(
    imported: Imported, item: CheckedItem, picture: "Image", recipe: ImportedRecipe
) -> tuple["Image", dict[str, Any]]:
    """What participants see beside `picture`, the item's photo at its working size, and the diagnostics."""
    from explainer.attributions import draw_attribution, read_attribution
    from explainer.images import read_image, working_copy

    if recipe.attributions:
        overlay, diagnostics = draw_attribution(picture, read_attribution(imported.path, item.size), recipe)
    else:
        overlay, diagnostics = working_copy(read_image(imported.path)), {"flags": []}
    if hash_file(imported.path) != imported.file_hash:
        raise UserError(f"{imported.path}: changed while it was being loaded; load again")
    return overlay, diagnostics


def _find(item: CheckedItem, recipe: ImportedRecipe, folder: Path, finder: Finder) -> Path:
    from explainer.images import SUFFIXES

    if not item.file_names:
        raise UserError(f"{item.place}: shares its photo's name with another item; give it an id to name its file by")
    suffixes = (".npy",) if recipe.attributions else SUFFIXES
    # cat.jpg.npy is what numpy makes of the name cat.jpg.
    stems = [*item.file_names, *(name + item.path.suffix for name in item.file_names)]
    paths = sorted(
        {finder.find(folder, stem + end) for stem in stems for end in suffixes if finder.has(folder, stem + end)}
    )
    if len(paths) > 1:
        raise UserError(f"{folder} has both {paths[0].name} and {paths[1].name} for {item.place}; keep one")
    if not paths:
        names = " or ".join(name + (".npy" if recipe.attributions else ".png") for name in item.file_names)
        raise UserError(f"{folder} has no {names} for {item.place}")
    return paths[0]


def _check(path: Path, item: CheckedItem, recipe: ImportedRecipe) -> None:
    if recipe.attributions:
        from explainer.attributions import read_attribution

        read_attribution(path, item.size)
    else:
        from explainer.images import check_photo

        check_photo(path)
