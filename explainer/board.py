"""One photo cut into regions and put before one model: what all its explanations have in common."""

import zlib
from collections.abc import Callable, Iterable

import numpy as np
from PIL.Image import Image

from explainer import diagnostics
from explainer.captioners.base import Captioner
from explainer.game import Answers, SentenceGame
from explainer.images import working_copy
from explainer.masking import Masker
from explainer.recipe import Recipe
from explainer.regions import cut
from explainer.regions.base import Regions, Subject
from explainer.result import Result
from explainer.sentences import SimilarityTo
from explainer.shapley import Estimate, estimate
from explainer.shapley.coalitions import Coalitions, Floats
from explainer.shapley.options import evaluation_limit, stopping_tolerance

SHUFFLES, MOST_ALIKE = 100, 0.25


class Board:
    """Explains answers under any recipe of one game, and never shows the model the same picture twice."""

    def __init__(
        self, model: Captioner, photo: Image, recipe: Recipe, *, given: bytes | None, regions: Regions | None = None
    ) -> None:
        self.model, self.photo, self.picture = model.using(recipe.model_options), photo, working_copy(photo)
        self.regions = regions or cut(Subject(self.picture, self.model, given), recipe)
        self._masker = Masker(self.picture, self.regions, recipe.fill, model.device)
        self._answers: dict[str | None, Answers] = {}
        self._results: list[Result] = []

    def remember(self, result: Result) -> None:
        """Build on an explanation of this photo and game."""
        self._results.append(result)
        known = zip((coalition.tobytes() for coalition in result.coalitions), result.answers, strict=True)
        self._answers.setdefault(result.question, {}).update(known)

    def explain(
        self,
        question: str | None,
        recipe: Recipe,
        *,
        upcoming: Iterable[str | None] = (),
        progress: Callable[[int], None] | None = None,
    ) -> Result:
        """`upcoming` are questions that will be explained next, so that one vision pass can serve them too."""
        model, players = self.model, len(self.regions)
        answers = {q: self._answers.setdefault(q, {}) for q in [question, *(upcoming if model.shares_vision else ())]}
        whole = np.ones(players, dtype=bool).tobytes()
        earlier = [result for result in self._results if result.question == question]
        answer = answers[question][whole] = earlier[0].answer if earlier else model.answer(self.photo, question)
        scorer = model.word_scorer(self.photo, question) if recipe.words and answer else None
        similarity = SimilarityTo(answer, recipe.encoder)
        game = SentenceGame(model, self._masker, answers, question, similarity, scorer=scorer, progress=progress)

        values, errors, sampled = _shapley_values(game, players, recipe, earlier)
        sources = _shuffle(values, recipe.seed, self.picture, question) if recipe.control else list(range(players))
        values, errors = values[sources], errors[sources]
        paths = {"deletion": diagnostics.deletion_path(values), "insertion": diagnostics.insertion_path(values)}
        paths = paths if recipe.curves else {}
        coalitions = np.array(list({row.tobytes(): row for row in np.vstack([sampled, *paths.values()])}.values()))
        similarities = game(coalitions)
        result = Result(
            question=question,
            answer=answer,
            values=values,
            errors=errors,
            evaluations=len(sampled),
            recipe=recipe,
            revision=model.revision,
            precision=model.precision,
            picture=self.picture,
            regions=self.regions,
            coalitions=coalitions,
            answers=game.answers(coalitions),
            similarities=similarities,
            sources=sources,
            word_values=_word_values(game, sampled, recipe)[:, sources] if scorer else None,
            curves={name: diagnostics.curve(self.regions, path, game(path)) for name, path in paths.items()},
        )
        self._results.append(result)
        return result


def _shapley_values(
    game: SentenceGame, players: int, recipe: Recipe, earlier: list[Result]
) -> tuple[Floats, Floats, Coalitions]:
    """(values, errors, the coalitions behind them). Recipes that only draw differently get the very same values."""
    for result in earlier:
        if result.recipe.sampling == recipe.sampling:
            sampled = result.coalitions[: result.evaluations]
            return result.unshuffled(result.values), result.unshuffled(result.errors), sampled
    start = max((each for each in earlier if _tightens(recipe, each)), key=lambda each: each.evaluations, default=None)
    known = start.coalitions[: start.evaluations] if start else None
    found: Estimate = estimate(
        game,
        players,
        method=recipe.estimator,
        budget=recipe.budget,
        tolerance=recipe.tolerance,
        seed=recipe.seed,
        known=None if known is None else (known, game(known)),
    )
    return found.values, found.errors, found.coalitions


def _tightens(recipe: Recipe, earlier: Result) -> bool:
    """Whether to carry on from an earlier run. A looser recipe must not gain from it: a study may compare the two."""
    if not recipe.estimator == earlier.recipe.estimator == "adaptive":
        return False
    tolerance = stopping_tolerance(recipe.estimator, recipe.budget, recipe.tolerance) or 0
    too_rough = bool(np.linalg.norm(earlier.errors) > tolerance * np.linalg.norm(earlier.values))
    return too_rough and earlier.evaluations < evaluation_limit(len(earlier.values), recipe.estimator, recipe.budget)


def _word_values(game: SentenceGame, coalitions: Coalitions, recipe: Recipe) -> Floats:
    """(words, regions). A word's game is its probability, on the coalitions that the sentence's game evaluated."""
    players = coalitions.shape[1]

    def values_of(word: int) -> Floats:
        def worth(rows: Coalitions) -> Floats:
            return game.word_probabilities(rows)[:, word]

        known = (coalitions, worth(coalitions))
        return estimate(worth, players, method=recipe.estimator, budget=len(coalitions), known=known).values

    return np.array([values_of(word) for word in range(game.word_probabilities(coalitions[:1]).shape[1])])


def _shuffle(values: Floats, seed: int, picture: Image, question: str | None) -> list[int]:
    """An order of this item's own, in which no value stays with its region.

    Swapping two equal values would leave the picture as it was, so an order that correlates with the real one is
    drawn again.
    """
    generator = np.random.default_rng([seed, zlib.crc32(picture.tobytes()), zlib.crc32((question or "").encode())])
    players, centred = len(values), values - values.mean()
    orders = (generator.permutation(players) for _ in range(SHUFFLES))
    moved = [order for order in orders if (order != np.arange(players)).all()] or [np.roll(np.arange(players), 1)]
    order = min(moved, key=lambda order: max(centred[order] @ centred, MOST_ALIKE * (centred @ centred)))
    return [int(region) for region in order]
