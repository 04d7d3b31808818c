"""Refusing what cannot work before anything is stored and before any model call."""

from collections.abc import Iterable

from explainer.captioners import locate_model
from explainer.captioners.options import FAMILIES
from explainer.captioners.user_function import activations_hook, import_function
from explainer.hub import locate
from explainer.items import CheckedItem
from explainer.recipe import Recipe


def check_recipe(recipe: Recipe, questions: Iterable[str | None]) -> str:
    """Check that the recipe's models exist and take these questions. Return the explained model's revision."""
    checkpoint, family = locate_model(recipe.model_options)
    for name in filter(None, [recipe.encoder, recipe.backbone, recipe.detector, recipe.segmenter]):
        locate(name)
    for question in questions:
        family.check_question(recipe.model, question)
    if family is FAMILIES["function"]:
        function = import_function(recipe.model)
        if recipe.needs_own_backbone:
            activations_hook(function, recipe.model)
    return checkpoint.revision


def given_for(item: CheckedItem, recipe: Recipe) -> bytes | None:
    if not recipe.files:
        return None
    from explainer.regions.files import read_given

    return read_given(recipe, item.path, item.size)
