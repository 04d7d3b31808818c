"""What the worths reveal of the answers behind them.

A sentence game is flat wherever the answer stays the same and jumps where it changes. The estimator sees no
sentences, but coalitions of about the same worth mostly have the same answer.
"""

import numpy as np

from explainer.shapley.coalitions import Floats

STEPS = 24  # the range of the worths is cut into this many
SHARPNESS = 1.5  # linear prediction spreads the chances too evenly, and this power undoes it
LEAST_DOUBT = 0.4  # of the mean: an answer that has not been seen yet can turn up anywhere


def kinds_of_answer(worths: Floats) -> Floats:
    """(coalitions, kinds): a 1 in each row, in one column for all worths that are about equal."""
    steps = np.rint(STEPS * (worths - worths.min()) / (np.ptp(worths) or 1))
    return np.asarray(steps[:, None] == np.unique(steps), dtype=np.float64)


def share_repeated(worths: Floats) -> float:
    """Near 1 for a game of a few answers, and 0 for a smooth one."""
    return 1 - len(np.unique(worths)) / len(worths)


def doubts(predictions: Floats, worths: Floats) -> Floats:
    """How far off each predicted worth may be, as a mean square and up to a common factor: (coalitions,).

    `predictions` (coalitions, kinds) are of the columns of `kinds_of_answer`, and `worths` (kinds,) are theirs.
    Where the answer is certain, a prediction that carries a trend on past it is still in doubt. Without that, flat
    parts of a game would never be visited, and the values would come out too large.
    """
    chances = np.maximum(predictions, 0) ** SHARPNESS
    chances /= chances.sum(axis=1, keepdims=True)
    squares = np.sum(chances * (worths - (predictions @ worths)[:, None]) ** 2, axis=1)
    return np.asarray(squares / (squares.mean() or 1) + LEAST_DOUBT)
