"""The curvature of the ordinal model for large samples, at a cost that is linear in the number of ratings.

It answers what `laplace.DenseCurvature` answers. Given the other sample, each level's cells have the posterior
covariance R R', where R has a column for each cell and one for the level's intercept. With A = R_outer' K R_inner,
all that remains is the sparse matrix G = I - A'A. Systems in G are solved by conjugate gradients.

Its log-determinant and the needed entries of its inverse are estimated from fixed probe vectors (Hutchinson 1989;
Bekas, Kokiopoulou and Saad 2007). Each column of G is in one probe, with a random sign, and columns that are near
each other in the design are in different probes. The estimate is exact if each connected part of the design has
fewer cells than there are probes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from analysis.least_squares import indicators
from analysis.stats.conjugate_gradient import Solution, solve_system
from analysis.table import Floats, Ints

PROBE_COUNT = 32
"""For the cells, and as many again for the intercepts."""
SEED = 0
_TOLERANCE = 1e-6
_RATINGS_PER_BLOCK = 20_000


def create_probes(outer: Ints, inner: Ints, condition: Ints) -> Floats:
    """Return (inner cells + inner levels, probes): one entry of 1 or -1 in each row."""
    links = indicators(inner).T @ indicators(outer)
    order = reverse_cuthill_mckee(sparse.block_array([[None, links], [links.T, None]], format="csr"), True)
    ranks = np.argsort(order[order < links.shape[0]])
    occupied = (indicators(inner).T @ indicators(condition)).toarray() > 0
    cell_ranks = occupied[np.argsort(ranks)].cumsum().reshape(occupied.shape)[ranks].ravel()
    # Cells and intercepts never share a probe, which keeps the estimates smooth where a variance reaches 0.
    columns = np.concatenate([cell_ranks % PROBE_COUNT, PROBE_COUNT + ranks % PROBE_COUNT])
    signs = np.random.default_rng(SEED).choice([-1.0, 1.0], len(columns))
    probes: Floats = indicators(columns).toarray() * signs[:, None]
    return probes


@dataclass(frozen=True)
class _Side:
    """One sample, given the other. D is the diagonal matrix of `weights`."""

    weights: Floats
    """(cells,): the summed weights of each cell's ratings."""
    root: Any
    """R, sparse (cells, cells + levels)."""
    level_sums: Any
    """Sparse (levels, cells): sums the cells of each level."""
    log_determinant: float

    @classmethod
    def build(cls, weights: Floats, prior: Floats) -> _Side:
        """`prior` is the (conditions, conditions) covariance of one level's cells."""
        intercept, interaction, size = prior[0, 1], prior[0, 0] - prior[0, 1], len(prior)
        shrinkage = 1 / (1 + interaction * weights)
        cells, level_count = np.arange(len(weights)), len(weights) // size
        level_sums = sparse.csr_array((np.ones(len(cells)), cells, size * np.arange(level_count + 1)))
        level_factors = 1 + intercept * (level_sums @ (weights * shrinkage))
        entries = np.sqrt(interaction * shrinkage), shrinkage * np.sqrt(intercept / level_factors).repeat(size)
        columns = cells, len(cells) + cells // size
        root = sparse.csr_array((np.ravel(entries, "F"), np.ravel(columns, "F"), 2 * np.arange(len(cells) + 1)))
        return cls(weights, root, level_sums, float(np.log(level_factors).sum() - np.log(shrinkage).sum()))

    def compute_traces(self, coupling: Any, left: Floats, right: Floats) -> list[float]:
        """Return the log-determinant's slope in this sample's intercept variance and in its interaction variance.

        Both are sums over diagonal blocks of D - D R R' D - F (I + left right') F', where F = (I - D R R') `coupling`.
        """
        weighted_root = sparse.diags_array(self.weights) @ self.root
        residual = coupling - weighted_root @ (self.root.T @ coupling)
        parts = [weighted_root, residual, residual @ left, residual @ right]
        return [
            self.weights.sum() - (own.data**2).sum() - (coupled.data**2).sum() - np.vdot(first, second)
            for own, coupled, first, second in ([self.level_sums @ part for part in parts], parts)
        ]


class IterativeCurvature:
    def __init__(self, cross: Any, outer_prior: Floats, inner_prior: Floats, probes: Floats) -> None:
        self._cross, self._probes = cross.copy(), probes
        self._outer = _Side.build(cross.sum(axis=1), outer_prior)
        self._inner = _Side.build(cross.sum(axis=0), inner_prior)
        self._coupling = (self._outer.root.T @ cross @ self._inner.root).tocsr()
        self._transposed = self._coupling.T.tocsr()
        self._probe_solution: Solution | None = None

    @property
    def log_determinant(self) -> float:
        estimated = self._solve_probes().compute_log_quadratic_form()
        return self._outer.log_determinant + self._inner.log_determinant + estimated

    def solve(self, vector: Floats) -> Floats:
        outer_count = len(self._outer.weights)
        outer, inner = self._outer.root.T @ vector[:outer_count], self._inner.root.T @ vector[outer_count:]
        inner = self._solve_reduced((inner - self._transposed @ outer)[:, None]).values[:, 0]
        return np.concatenate([self._outer.root @ (outer - self._coupling @ inner), self._inner.root @ inner])

    def variances_and_traces(self, outer: Ints, inner: Ints) -> tuple[Floats, Floats]:
        """The posterior variance of each rating's predictor, and the log-determinant's slope in the four variances."""
        solved, probes = self._solve_probes().values, self._probes  # solved @ probes.T estimates the inverse of G
        coupled = [self._coupling @ values for values in (solved, probes)]
        inner_cells = [self._inner.root @ values for values in (solved, probes)]
        outer_cells = [self._outer.root @ values for values in coupled]
        variances = self._outer.root.power(2).sum(axis=1)[outer]
        for start in range(0, len(outer), _RATINGS_PER_BLOCK):
            rows = slice(start, start + _RATINGS_PER_BLOCK)
            left, right = (i[inner[rows]] - o[outer[rows]] for i, o in zip(inner_cells, outer_cells, strict=True))
            variances[rows] += np.einsum("ij,ij->i", left, right)
        traces = [
            *self._outer.compute_traces(self._cross @ self._inner.root, solved - probes, probes),
            *self._inner.compute_traces(self._cross.T @ self._outer.root, *coupled),
        ]
        return variances, np.array(traces)

    def _solve_probes(self) -> Solution:
        self._probe_solution = self._probe_solution or self._solve_reduced(self._probes)
        return self._probe_solution

    def _solve_reduced(self, right_sides: Floats) -> Solution:
        return solve_system(
            lambda values: values - self._transposed @ (self._coupling @ values),
            right_sides,
            _TOLERANCE * np.linalg.norm(right_sides, axis=0),
        )
