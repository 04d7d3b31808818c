"""The Laplace approximation to the likelihood of a cumulative-logit model with two crossed samples, and its gradient.

    logit P(score <= j) = threshold[j] - (effect[condition] + b[outer level, condition] + b[inner level, condition])

Within a level, b has covariance S = intercept variance * ones + interaction variance * identity, which is the same
model as one intercept for the level and one for each level x condition. The outer sample is the one with more levels.
Its levels are independent given the inner ones, so they are eliminated in closed form and only a dense system the
size of the inner sample is solved; a large one is left to `IterativeCurvature`. S is never inverted: the mode is kept
as b = S a, and a variance may be exactly 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from analysis.stats.iterative_curvature import IterativeCurvature, create_probes
from analysis.table import Floats, Ints

MAX_DENSE_SIZE = 250_000
"""Outer cells times inner cells, up to which the curvature is dense and exact."""
MIN_ITERATIVE_CELLS = 200
"""With fewer inner cells, the dense curvature costs no more than the iterative one, whatever the outer sample."""
_TOLERANCE = 1e-9
_MAX_STEPS = 50


@dataclass(frozen=True)
class _Point:
    """The random effects, as a and as b = S a, and what the ratings make of them."""

    a: Floats
    b: Floats
    below_upper: Floats
    """Each rating's probability of being at most what it was."""
    below_lower: Floats
    cost: float

    @property
    def slope(self) -> Floats:
        return self.below_upper + self.below_lower - 1

    @property
    def densities(self) -> tuple[Floats, Floats]:
        return self.below_upper * (1 - self.below_upper), self.below_lower * (1 - self.below_lower)


class DenseCurvature:
    """V = (S^-1 + M)^-1, the posterior covariance of the cells, where M = [[diag(outer), K], [K', diag(inner)]]."""

    def __init__(self, cross: Any, outer_prior: Floats, inner_prior: Floats) -> None:
        self.cross, self._cross_t, self._dense = cross, cross.T, cross.toarray()
        self._size = len(outer_prior)
        self._outer = self._dense.sum(axis=1)
        blocks = np.eye(self._size) + outer_prior * self._outer.reshape(-1, 1, self._size)
        self._outer_cov = np.linalg.solve(blocks, outer_prior[None])
        self._gain = self._given_inner(self._dense)
        self._information = np.diag(self._dense.sum(axis=0)) - self._cross_t @ self._gain
        self._inner_prior = inner_prior
        system = np.eye(len(self._information)) + _by_level(inner_prior, self._information)
        self._lu = linalg.lu_factor(system, check_finite=False)
        self.log_determinant = np.linalg.slogdet(blocks)[1].sum() + np.log(np.abs(self._lu[0].diagonal())).sum()

    def solve(self, vector: Floats) -> Floats:
        outer, inner = vector[: len(self._outer)], vector[len(self._outer) :]
        inner = linalg.lu_solve(self._lu, _by_level(self._inner_prior, inner - outer @ self._gain), check_finite=False)
        return np.concatenate([self._given_inner(outer) - self._gain @ inner, inner])

    def variances_and_traces(self, outer: Ints, inner: Ints) -> tuple[Floats, Floats]:
        """The posterior variance of each rating's predictor, and the log-determinant's slope in the four variances."""
        inverse = linalg.lu_solve(self._lu, np.eye(len(self._information)), check_finite=False)
        inner_cov = _by_level(self._inner_prior, inverse.T)
        cross_cov = self.cross @ inner_cov
        gain_cov = self._given_inner(cross_cov)
        outer_variance = np.einsum("lcc->lc", self._outer_cov).ravel() + np.einsum("ij,ij->i", self._gain, gain_cov)
        variances = outer_variance[outer] + inner_cov.diagonal()[inner] - 2 * gain_cov[outer, inner]

        # The slopes are sums over the diagonal blocks of M - M V M.
        size, weights = self._size, self._outer.reshape(-1, self._size)
        levels = len(inverse) // size
        left = (self._dense - self._outer[:, None] * self._gain).reshape(len(weights), size, -1)
        right = (cross_cov - self._outer[:, None] * gain_cov).reshape(left.shape)
        outer_sum = np.diag(weights.sum(axis=0)) - np.einsum("lc,lcd,ld->cd", weights, self._outer_cov, weights)
        outer_sum -= np.einsum("lcm,ldm->cd", left, right)
        inner_sum = np.einsum(
            "lcm,mld->cd", self._information.reshape(levels, size, -1), inverse.reshape(-1, levels, size)
        )
        return variances, np.array([outer_sum.sum(), outer_sum.trace(), inner_sum.sum(), inner_sum.trace()])

    def _given_inner(self, values: Floats) -> Floats:
        return _by_level(self._outer_cov, values)


def _by_level(blocks: Floats, values: Floats) -> Floats:
    """Multiply (cells, ...) values by a block-diagonal matrix: one block for all levels, or one each."""
    size = blocks.shape[-1]
    products: Floats = blocks @ values.reshape(len(values) // size, size, -1)
    return products.reshape(values.shape)


class Laplace:
    """Call it for minus the log-likelihood and its gradient. Each call starts from the mode of the last."""

    def __init__(self, outer: Ints, inner: Ints, condition: Ints, category: Ints) -> None:
        self._size = size = int(condition.max()) + 1
        order = np.lexsort((inner, condition, outer))  # the order of a CSR matrix's entries
        self._outer, self._inner = (outer * size + condition)[order], (inner * size + condition)[order]
        self._condition, self._category = condition[order], category[order]
        self._shape = (size * (int(outer.max()) + 1), size * (int(inner.max()) + 1))
        starts = np.searchsorted(self._outer, np.arange(self._shape[0] + 1))
        self._cross = sparse.csr_array((np.ones(len(order)), self._inner, starts), shape=self._shape)
        self._a = np.zeros(sum(self._shape))
        self.is_exact = self._shape[0] * self._shape[1] <= MAX_DENSE_SIZE or self._shape[1] < MIN_ITERATIVE_CELLS
        """Otherwise the determinant and its gradient are estimates, which agree only to within their error."""
        self._build_curvature: Callable[..., DenseCurvature | IterativeCurvature] = (
            DenseCurvature
            if self.is_exact
            else partial(IterativeCurvature, probes=create_probes(outer, inner, condition))
        )

    def __call__(self, thresholds: Floats, effects: Floats, variances: Floats) -> tuple[float, Floats, Floats, Floats]:
        """`variances`: outer, outer x condition, inner, inner x condition. The gradient is in the same three parts."""
        self._priors = [
            intercept + interaction * np.eye(self._size) for intercept, interaction in variances.reshape(2, 2)
        ]
        cuts = np.concatenate([[-np.inf], thresholds, [np.inf]])
        self._upper = cuts[self._category + 1] - effects[self._condition]
        self._lower = cuts[self._category] - effects[self._condition]
        point, curvature = self._find_mode()
        self._a = point.a
        ratio = np.exp(-np.diff(cuts))[self._category]
        value = point.cost - np.log1p(-ratio).sum() + curvature.log_determinant / 2

        # The determinant depends on the parameters directly, and through the mode.
        variance, traces = curvature.variances_and_traces(self._outer, self._inner)
        upper, lower = point.densities
        bend_upper = variance / 2 * upper * (1 - 2 * point.below_upper)
        bend_lower = variance / 2 * lower * (1 - 2 * point.below_lower)
        pull = -self._gather(bend_upper + bend_lower)
        shift = self._spread(curvature.solve(pull))
        by_upper = point.below_upper - 1 - ratio / (1 - ratio) + bend_upper + shift * upper
        by_lower = point.below_lower + ratio / (1 - ratio) + bend_lower + shift * lower
        by_thresholds = np.bincount(self._category, by_upper)[:-1] + np.bincount(self._category, by_lower)[1:]
        partner = pull - self._gather((upper + lower) * shift) - point.a / 2
        products = [a.T @ other for a, other in zip(self._split(point.a), self._split(partner), strict=True)]
        by_variances = traces / 2 + np.ravel([(product.sum(), product.trace()) for product in products])
        by_effects = -np.bincount(self._condition, by_upper + by_lower).astype(float)
        return value, by_thresholds.astype(float), by_effects, by_variances

    def _find_mode(self) -> tuple[_Point, DenseCurvature | IterativeCurvature]:
        """Newton's method, halving any step that does not help."""
        point = self._at(self._a)
        for _ in range(_MAX_STEPS):
            self._cross.data = weights = np.add(*point.densities)
            curvature = self._build_curvature(self._cross, *self._priors)
            # A factorisation costs several steps' worth, so it serves for as long as the steps shrink quickly.
            last = np.inf
            while True:
                gradient = self._gather(point.slope) - point.a
                change = curvature.solve(gradient)
                step = gradient - self._gather(weights * self._spread(change))
                size = np.abs(change).max()
                while (better := self._at(point.a + step)).cost > point.cost * (1 + 1e-12) + 1e-12:
                    step /= 2
                point = better
                if size < _TOLERANCE and last == np.inf:
                    return point, curvature
                if not _TOLERANCE / 10 < size < min(last / 4, 0.5):
                    break
                last = size
        raise FloatingPointError("the random effects did not settle")

    def _at(self, a: Floats) -> _Point:
        b = np.concatenate([(part @ prior).ravel() for part, prior in zip(self._split(a), self._priors, strict=True)])
        predictor = self._spread(b)
        upper, above_lower = expit(self._upper - predictor), expit(predictor - self._lower)
        cost = a @ b / 2 - np.log((upper * above_lower).clip(min=1e-300)).sum()
        return _Point(a, b, upper, 1 - above_lower, cost)

    def _split(self, cells: Floats) -> tuple[Floats, Floats]:
        """(levels, conditions) of the outer and of the inner sample."""
        return cells[: self._shape[0]].reshape(-1, self._size), cells[self._shape[0] :].reshape(-1, self._size)

    def _spread(self, cells: Floats) -> Floats:
        ratings: Floats = cells[self._outer] + cells[self._shape[0] :][self._inner]
        return ratings

    def _gather(self, ratings: Floats) -> Floats:
        sums = np.bincount(self._outer, ratings, self._shape[0]), np.bincount(self._inner, ratings, self._shape[1])
        return np.concatenate(sums, dtype=float)
