"""A stand-in for the game, fitted to its evaluations: estimates of the values, their errors, and what to ask next."""

from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from explainer.shapley.answers import doubts, kinds_of_answer, share_repeated
from explainer.shapley.coalitions import Coalitions, Floats
from explainer.shapley.fitting import fit_kernel
from explainer.shapley.process import Process
from explainer.shapley.selection import Selection

# The matrices are too small to gain from threads, and with one the result cannot depend on how many cores there are.
# This covers the surrogate only: the game keeps its threads.
_one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")

# Corrections to the variances, set so that intervals cover as they should on the games in tests/data/games.
# The posterior understates them, since it takes as given a kernel that was fitted to the same worths.
FITTED_SURCHARGE = 3.0  # times players / evaluations
# The misfit overstates them in a game of repeated answers, whose coalitions are chosen where the answer is in doubt.
CHOSEN_DISCOUNT = 0.35  # times the share of repeated worths
CALIBRATED_PLAYERS = 12  # the discount fades in larger games, where it would make the errors too small


class Surrogate:
    """The first two coalitions must be the empty and the full one."""

    def __init__(self, coalitions: Coalitions, worths: Floats) -> None:
        count, players = coalitions.shape
        unit = np.ptp(worths) or 1.0
        gains = (worths - worths[0]) / unit
        gains -= gains.mean()
        self._gains = gains
        with _one_thread():
            self._process = Process(fit_kernel(coalitions, gains), coalitions, gains)
            values, variances = unit * self._process.values(), self._process.variances() * self._process.misfit()

        self.values: Floats = values + (worths[1] - worths[0] - values.sum()) / players  # only rounding is left over
        discount = CHOSEN_DISCOUNT * share_repeated(worths) * min(1, CALIBRATED_PLAYERS / players) ** 2
        self.errors: Floats = unit * np.sqrt(variances * (1 + FITTED_SURCHARGE * players / count - discount))

    def next_batch(self, candidates: Coalitions, count: int, rng: np.random.Generator) -> Coalitions:
        """The `count` candidates whose worths should tell most about the values."""
        # Players are interchangeable at first, and without the jitter rounding would settle their ties.
        preferences = 1 + 1e-6 * rng.random(len(candidates))
        kinds = kinds_of_answer(self._gains)
        with _one_thread():
            selection = Selection(self._process, candidates)
            if len(kinds) > 2 * candidates.shape[1]:  # fewer answers say little about where the next will change
                # The kernel's own variance is blind to the answers, so the doubt takes its place.
                preferences *= doubts(selection.predict(kinds), self._gains @ kinds / kinds.sum(axis=0))
                preferences /= selection.variances()
            return selection.most_informative(preferences, count)
