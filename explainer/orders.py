"""An order: a recipe for every item of a study, with the files that the researcher supplies for each."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from explainer.checks import given_for
from explainer.counting import counted
from explainer.imported import Imported, find_imported
from explainer.imported_recipe import AnyRecipe, ImportedRecipe
from explainer.items import CheckedItem
from explainer.problems import Problems
from explainer.recipe import Recipe
from xaistudy.errors import UserError


@dataclass(frozen=True)
class Order:
    recipe: AnyRecipe
    given: dict[str, str]
    """By item label: the digest of its masks, boxes or imported explanation, if the recipe takes any."""
    imported: dict[str, Imported]


def check_order(recipe: AnyRecipe, items: Sequence[CheckedItem], folder: Path) -> Order:
    """Read what is supplied, relative to `folder`. Raise all that is wrong with it."""
    problems, imported = Problems(), {}
    if isinstance(recipe, ImportedRecipe):
        imported = find_imported(recipe, items, folder, problems)
        given = {label: hashlib.sha256(each.given).hexdigest() for label, each in imported.items()}
    else:
        given = _hash_regions(recipe, items, problems) if recipe.files else {}
    problems.raise_any()
    return Order(recipe, given, imported)


def _hash_regions(recipe: Recipe, items: Sequence[CheckedItem], problems: Problems) -> dict[str, str]:
    digests = {}
    by_name: dict[str, CheckedItem] = {}
    for item in counted(items, "Checking regions"):
        with problems.gathering():
            if (namesake := by_name.setdefault(item.path.stem, item)).image_hash != item.image_hash:
                raise UserError(f"{item.path} and {namesake.path} would get the same regions by name; rename one")
            digests[item.label] = hashlib.sha256(given_for(item, recipe) or b"").hexdigest()
    return digests
