"""`explain`: the Python API for one photo."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from explainer.board import Board
from explainer.captioners import load_model
from explainer.captioners.base import Captioner
from explainer.captioners.function import AnswerFunction, FunctionCaptioner
from explainer.images import ImageSource, read_image
from explainer.recipe import Recipe
from explainer.regions.files import read_given
from explainer.result import Result
from xaistudy.errors import UserError


def explain(
    model: Captioner | AnswerFunction | str | os.PathLike[str],
    image: ImageSource,
    question: str | None = None,
    *,
    reuse: Result | None = None,
    progress: Callable[[int], None] | None = None,
    **options: Any,
) -> Result:
    """Explain the answer that `model` gives to `question` about `image`, or its caption if there is no question.

    `model` comes from `load_model`, or is a name for it, or is any function f(images, question) -> answers.
    `options` are the fields of a Recipe, such as regions="superpixel" or budget=256.
    `reuse` is an earlier result for the same photo, question, model and regions: its answers are not asked again.
    `progress` is told the number of coalitions evaluated so far.
    """
    options = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in options.items()}
    question = (question or "").strip() or None
    if not isinstance(model, Captioner | str | os.PathLike):
        model = FunctionCaptioner(model)
    own = model.options.model_dump() if isinstance(model, Captioner) else {"model": os.fspath(model)}
    recipe = Recipe.parse(own | options)
    photo = read_image(image)
    given = read_given(recipe, image, photo.size)
    if not isinstance(model, Captioner):
        model = load_model(model, remote_code=recipe.remote_code)
    model.check_question(question)

    function = model.function if isinstance(model, FunctionCaptioner) and not model.revision else None
    board = Board(model, photo, recipe, given=given, regions=reuse.regions if reuse else None)
    if reuse:
        before = reuse.recipe.game, reuse.question, reuse.picture, reuse.revision, reuse.function
        if before != (recipe.game, question, board.picture, model.revision, function):
            raise UserError("`reuse` must have the same photo, question, model, regions, fill and seed")
        board.remember(reuse)
    return replace(board.explain(question, recipe, progress=progress), function=function)
