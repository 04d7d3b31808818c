"""The record of a run's evaluations. It alone calls the game, so it alone keeps the budget."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from explainer.shapley.coalitions import Coalitions, Floats, binomials
from xaistudy.errors import UserError

Game = Callable[[Coalitions], ArrayLike]  # (coalitions, players) -> (coalitions,)


class Ledger:
    """At most `limit` distinct coalitions with their worths. The first two are the empty and the full one."""

    def __init__(self, game: Game, players: int, limit: int, known: tuple[ArrayLike, ArrayLike] | None = None) -> None:
        self.players = players
        self.limit = limit
        self.coalitions: Coalitions = np.empty((0, players), dtype=bool)
        self.worths: Floats = np.empty(0)
        self._game = game
        self._seen: set[bytes] = set()

        coalitions, worths = (self.coalitions, self.worths) if known is None else _checked_known(*known, players)
        self._known = {row.tobytes(): float(worth) for row, worth in zip(coalitions, worths, strict=True)}
        if len(self._known) > limit:
            # Only some fit, and the first ones may be lopsided, so keep those that the values depend on most.
            coalitions = coalitions[np.argsort(binomials(players)[coalitions.sum(axis=1)], kind="stable")]
        self.evaluate(np.vstack([np.zeros(players, dtype=bool), np.ones(players, dtype=bool), coalitions]))

    def __len__(self) -> int:
        return len(self.worths)

    @property
    def remaining(self) -> int:
        return self.limit - len(self)

    @property
    def complete(self) -> bool:
        return len(self) == 1 << self.players

    def unseen(self, coalitions: Coalitions) -> Coalitions:
        """The rows that have not been evaluated, each once, in their order."""
        row_of = {row.tobytes(): index for index, row in enumerate(coalitions)}
        return coalitions[[index for key, index in row_of.items() if key not in self._seen]]

    def evaluate(self, coalitions: Coalitions) -> None:
        """Evaluate, in one call of the game, as many of the unseen rows as the limit allows."""
        batch = self.unseen(coalitions)[: self.remaining]
        keys = [row.tobytes() for row in batch]
        worths = np.array([self._known.get(key, np.nan) for key in keys])
        missing = np.isnan(worths)
        if missing.any():
            worths[missing] = _checked_worths(self._game(batch[missing]), batch[missing], "The game's result")
        self._seen.update(keys)
        self.coalitions = np.vstack([self.coalitions, batch])
        self.worths = np.concatenate([self.worths, worths])


def _checked_known(coalitions: ArrayLike, worths: ArrayLike, players: int) -> tuple[Coalitions, Floats]:
    rows = np.asarray(coalitions)
    if rows.shape == (0,):
        rows = rows.reshape(0, players)
    if rows.ndim != 2 or rows.shape[1] != players or not np.isin(rows, (0, 1)).all():
        raise UserError(f"`known` has coalitions of shape {rows.shape}: give booleans of shape (n, {players}).")
    rows = rows.astype(bool)
    numbers = _checked_worths(worths, rows, "`known`")
    if len(np.unique(np.column_stack([rows, numbers]), axis=0)) > len(np.unique(rows, axis=0)):
        raise UserError("`known` gives one coalition two different worths: pass evaluations of this game only.")
    return rows, numbers


def _checked_worths(worths: ArrayLike, coalitions: Coalitions, source: str) -> Floats:
    try:
        numbers = np.asarray(worths, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{source} is not an array of numbers: give one number for each coalition.") from error
    if numbers.shape != (len(coalitions),):
        raise UserError(
            f"{source} has shape {numbers.shape} for {len(coalitions)} coalitions: give one number for each."
        )
    if not np.isfinite(numbers).all():
        row = np.flatnonzero(~np.isfinite(numbers))[0]
        members = np.flatnonzero(coalitions[row]).tolist()
        raise UserError(f"{source} has {numbers[row]} for the coalition {members}: every worth must be finite.")
    return numbers
