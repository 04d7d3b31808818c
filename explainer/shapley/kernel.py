"""The Gaussian process's prior: how the worths of coalitions, and the Shapley values, vary together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from explainer.shapley.coalitions import Coalitions, Floats

# (variance, factor on the rates). Sentence games have both broad trends and sudden changes of answer.
SCALES = ((2 / 3, 1.0), (1 / 3, 5.0))


@dataclass(frozen=True)
class Kernel:
    """cov(v(S), v(T)) = a(S) a(T) (sum over SCALES of variance x exp(-factor x d(S, T)) + nugget [S = T]).

    The distance d(S, T) is the sum of the rates of the players on which S and T differ, and the amplitude is
    a(S) = exp(slope x (|S| / M - 1/2)). The nugget is part of the game, not noise, so an evaluated coalition keeps
    its worth.

    Every term is a product of one factor a player. That gives Shapley values without enumerating: for a game
    f(S) = prod g_j([j in S]), Owen's multilinear formula is

        value_i = (g_i(1) - g_i(0)) x integral over q in (0, 1) of prod_{j != i} ((1 - q) g_j(0) + q g_j(1)),

    and the integrand is a polynomial, for which Gauss-Legendre quadrature is exact.
    """

    rates: Floats  # (players,) how much each player changes the worth
    slope: float  # how much more the worth varies among large coalitions
    nugget: float

    def amplitudes(self, coalitions: Coalitions) -> Floats:
        return np.asarray(np.exp(self.slope * (coalitions.mean(axis=1) - 0.5)))

    def correlations(self, rows: Coalitions, columns: Coalitions) -> Floats:
        """The exponential terms alone: (rows, columns)."""
        return np.asarray(reduce(iadd, self.correlations_by_scale(rows, columns)))

    def correlations_by_scale(self, rows: Coalitions, columns: Coalitions) -> Iterator[Floats]:
        distances = (0.5 - rows) * (2 * self.rates) @ (columns - 0.5).T
        distances += self.rates.sum() / 2
        for variance, factor in SCALES:
            term = distances * -factor
            term += np.log(variance)
            yield np.exp(term, out=term)

    def covariances_with_values(self, coalitions: Coalitions) -> Floats:
        """cov(v(S) / a(S), value_i): (coalitions, players)."""
        mixtures, weights = self._quadrature()
        covariances = np.zeros(coalitions.shape)
        for variance, factors in self._terms():
            factors = factors / self._amplitude_factors()
            # (nodes, players) and (players,), for a player outside the coalition and for a member
            outside, inside = mixtures @ factors[:, 0].T, mixtures @ factors[:, 1].T
            step_outside, step_inside = np.diff(factors)[:, :, 0].T
            products = variance * weights * np.exp(coalitions @ np.log(inside / outside).T + np.log(outside).sum(1))
            covariances += np.where(coalitions, products @ (step_inside / inside), products @ (step_outside / outside))
        return covariances

    def value_variances(self) -> Floats:
        """var(value_i): (players,). Owen's formula, applied to both arguments of the kernel."""
        mixtures, weights = self._quadrature()
        difference = np.array([-1, 1])
        variances = np.zeros(len(self.rates))
        for variance, factors in self._terms():
            mixed = mixtures @ factors @ mixtures.T  # (players, nodes, nodes)
            others = mixed.prod(axis=0) / mixed
            variances += variance * (factors @ difference @ difference) * (others @ weights @ weights)
        return variances

    def _terms(self) -> Iterator[tuple[float, Floats]]:
        """Each term's variance and factors: (players, absent or present in S, absent or present in T)."""
        amplitudes = self._amplitude_factors()
        for variance, factor in *SCALES, (self.nugget, np.inf):
            correlations = np.exp(-factor * self.rates)
            agreement = np.where(np.eye(2, dtype=bool), 1, correlations[:, None, None])
            yield variance, amplitudes * agreement * amplitudes.mT

    def _amplitude_factors(self) -> Floats:
        """What each player brings to a(S): (absent or present, 1)."""
        return np.asarray(np.exp(self.slope / len(self.rates) * np.array([[-0.5], [0.5]])))

    def _quadrature(self) -> tuple[Floats, Floats]:
        """(1 - q, q) at each node, and the nodes' weights."""
        nodes, weights = np.polynomial.legendre.leggauss(len(self.rates) // 2 + 1)
        return np.column_stack([1 - nodes, 1 + nodes]) / 2, weights / 2
