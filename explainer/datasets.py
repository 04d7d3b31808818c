"""Bringing items into the store, and asking for their explanations."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import F
from django.utils import timezone

from explainer import recipe
from explainer.checks import check_recipe, given_for
from explainer.counting import counted
from explainer.hub import locate
from explainer.imported import Imported, draw_imported
from explainer.imported_recipe import AnyRecipe, ImportedRecipe
from explainer.items import CheckedItem
from explainer.models import Dataset, Entry, Explanation, Item, Recipe
from explainer.orders import Order
from explainer.problems import Problems, list_problems
from explainer.schema import unknown_name
from xaistudy.errors import UserError
from xaistudy.storage.blobs import StagingArea

Drawn = dict[tuple[AnyRecipe, str], dict[str, Any]]
"""The fields of each new imported explanation, by its recipe and its item's label."""


def find_dataset(name: str) -> Dataset:
    try:
        return Dataset.objects.get(name=name)
    except Dataset.DoesNotExist:
        raise UserError(unknown_name("study", name, Dataset.objects.values_list("name", flat=True))) from None


def pin_models(recipes: Sequence[AnyRecipe], items: Sequence[CheckedItem]) -> list[str]:
    """Check that every recipe's models can explain every item, and return the current revision of each."""
    revisions, problems = [], Problems()
    for each in recipes:
        with problems.gathering():
            if not isinstance(each, ImportedRecipe):
                revisions.append(_pin(each, items))
                continue
            if each.encoder != recipe.DEFAULT_ENCODER:
                locate(each.encoder)
            revisions.append("")
    problems.raise_any()
    return revisions


def _pin(wanted: recipe.Recipe, items: Sequence[CheckedItem]) -> str:
    """A model refuses either the items with a question or those without. If only some are at fault, say which."""
    asked, unasked = [item for item in items if item.question], [item for item in items if not item.question]
    if not (asked and unasked):
        return check_recipe(wanted, [item.question for item in items[:1]])
    revision = check_recipe(wanted, [])
    for some in (asked, unasked):
        try:
            check_recipe(wanted, [some[0].question])
        except UserError as error:
            raise UserError(f"{list_problems([item.place for item in some])}: {error}") from None
    return revision


def stage_files(items: Sequence[CheckedItem], orders: Sequence[Order], staging: StagingArea) -> Drawn:
    """Copy in what the store lacks, and draw the imported explanations. This is the slow part, and takes no lock."""
    drawn: Drawn = {}
    known = {order.recipe: _imported_before(order.recipe) for order in orders if order.imported}
    for item in counted(items, "Storing photos"):
        if not staging.has(item.image_hash):
            with item.path.open("rb") as photo:
                _check_unchanged(staging.copy(photo), item.image_hash, item.path)
        undrawn = []
        for order in orders:
            given = order.given.get(item.label)
            if isinstance(order.recipe, ImportedRecipe):
                if (item.image_hash, item.question, given) not in known[order.recipe]:
                    undrawn.append((order.recipe, order.imported[item.label]))
            elif given and not staging.has(given):
                _check_unchanged(staging.add(given_for(item, order.recipe) or b""), given, order.recipe.files)
        if undrawn:
            drawn |= _draw(item, undrawn, staging)
    return drawn


def _check_unchanged(digest: str, expected: str, name: object) -> None:
    if digest != expected:
        raise UserError(f"{name}: changed while it was being loaded; load again")


def _imported_before(wanted: AnyRecipe) -> set[tuple[str, str, str]]:
    rows = Explanation.objects.filter(recipe=_find_recipe(wanted, ""))
    return set(rows.values_list("item__image_hash", "item__question", "given"))


def _draw(item: CheckedItem, undrawn: list[tuple[ImportedRecipe, Imported]], staging: StagingArea) -> Drawn:
    from explainer.images import encode_for_web, read_image, working_copy

    picture = working_copy(read_image(item.path))
    shared = {"photo": staging.add(encode_for_web(picture)), "finished_at": timezone.now()}
    drawn: Drawn = {}
    for each, imported in undrawn:
        overlay, diagnostics = draw_imported(imported, item, picture, each)
        staging.add(imported.given)
        own = {"answer": imported.answer, "overlay": staging.add(encode_for_web(overlay)), "diagnostics": diagnostics}
        drawn[each, item.label] = shared | own
    return drawn


def _find_recipe(wanted: AnyRecipe, revision: str) -> Recipe | None:
    # Parsed settings are compared, so that a row stored before an option existed still matches its default.
    return next(
        (each for each in Recipe.objects.filter(revision=revision).order_by("pk") if each.either == wanted), None
    )


def store_recipe(wanted: AnyRecipe, revision: str) -> Recipe:
    return _find_recipe(wanted, revision) or Recipe.objects.create(settings=wanted.model_dump(), revision=revision)


def store_items(keys: Sequence[tuple[str, str]]) -> list[Item]:
    """The item of each (image hash, question), new or not."""
    Item.objects.bulk_create((Item(image_hash=photo, question=asked) for photo, asked in keys), ignore_conflicts=True)
    rows = Item.objects.filter(image_hash__in={photo for photo, _ in keys})
    found = {(item.image_hash, item.question): item for item in rows}
    return [found[key] for key in keys]


def fill_dataset(name: str, items: Sequence[CheckedItem], orders: Mapping[Recipe, Order], drawn: Drawn) -> Dataset:
    """Make these the data set's items and recipes, with an Explanation, pending or not, for every pair."""
    dataset, _ = Dataset.objects.get_or_create(name=name)
    dataset.entries.all().delete()
    rows = store_items([(item.image_hash, item.question) for item in items])
    entries = Entry.objects.bulk_create(
        Entry(dataset=dataset, item=row, position=position, **item.entry)
        for position, (item, row) in enumerate(zip(items, rows, strict=True))
    )
    wanted = {
        (entry.item_id, each.pk, order.given.get(entry.label, "")): drawn.get((order.recipe, entry.label), {})
        for entry in entries
        for each, order in orders.items()
    }
    known = _explanations_for(dataset)
    Explanation.objects.bulk_create(
        (
            Explanation(item_id=item, recipe_id=each, given=given, **fields)
            for (item, each, given), fields in wanted.items()
            if (item, each, given) not in known
        ),
        ignore_conflicts=True,
    )
    known = _explanations_for(dataset)
    want(dataset, [known[key] for key in wanted])
    return dataset


def want(dataset: Dataset, explanations: Sequence[int]) -> None:
    """As `wanted.set`, which would put every id into one query."""
    dataset.wanted.clear()
    link = Dataset.wanted.through
    link.objects.bulk_create(link(dataset=dataset, explanation_id=each) for each in explanations)


def _explanations_for(dataset: Dataset) -> dict[tuple[int, int, str], int]:
    """By item, recipe and given file. Archives can bring several: the data set's own wins, then the first finished."""
    others = Explanation.objects.filter(item__entries__dataset=dataset).order_by(
        F("finished_at").desc(nulls_first=True)
    )
    return {
        (item, each, given): pk
        for rows in (others, dataset.wanted.exclude(finished_at=None))
        for item, each, given, pk in rows.values_list("item", "recipe", "given", "pk")
    }
