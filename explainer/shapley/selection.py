"""Choosing, among candidate coalitions, the batch that tells most about the Shapley values."""

import numpy as np

from explainer.shapley.coalitions import Coalitions, Floats
from explainer.shapley.process import Process


class Selection:
    """What `process` expects of coalitions that have not been evaluated."""

    def __init__(self, process: Process, candidates: Coalitions) -> None:
        self._process, self._candidates = process, candidates
        self._amplitudes = process.kernel.amplitudes(candidates)
        # cov(whitened residual, v(S) / a(S)): (evaluated coalitions, candidates)
        self._rows = process.whitener @ process.covariances(process.coalitions, candidates)
        self._unexplained = 1 + process.kernel.nugget + self._amplitudes**-2 - np.sum(self._rows**2, axis=0)

    def predict(self, targets: Floats) -> Floats:
        """The posterior means of columns that are known for the evaluated coalitions: (candidates, targets)."""
        means = targets.mean(axis=0)
        return np.asarray(means + self._amplitudes[:, None] * (self._rows.T @ self._process.whiten(targets - means)))

    def variances(self) -> Floats:
        """The posterior variances of the worths, up to the process's scale: (candidates,)."""
        return np.asarray(self._amplitudes**2 * self._unexplained)

    def most_informative(self, preferences: Floats, count: int) -> Coalitions:
        """Pick, one by one, the candidate with the greatest preference x fall in the values' total variance.

        A posterior variance does not depend on the worths, so each pick is conditioned on, by one more row of a
        Cholesky factor, before any of them is evaluated.
        """
        process, candidates = self._process, self._candidates
        rows = np.vstack([self._rows, np.empty((count, len(candidates)))])
        with_values = process.kernel.covariances_with_values(candidates).T - process.explained.T @ self._rows
        variances = self._unexplained.copy()
        picks: list[int] = []
        for row in range(len(self._rows), len(rows)):
            gains = preferences * np.sum(with_values**2, axis=0) / variances
            gains[picks] = -np.inf
            pick = int(gains.argmax())
            deviation = np.sqrt(variances[pick])
            covariances = process.covariances(candidates[[pick]], candidates)
            rows[row] = (covariances - rows[:row, pick] @ rows[:row]) / deviation
            with_values -= np.outer(with_values[:, pick] / deviation, rows[row])
            variances -= rows[row] ** 2
            variances[pick] = np.inf
            picks.append(pick)
        return candidates[picks]
