"""Least squares on factors: a dense fit for few levels, and an iterative one whose cost is linear in the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from analysis.stats.conjugate_gradient import solve_system
from analysis.table import Floats, Ints


def indicators(factor: Ints) -> Any:
    """Sparse (rows, levels): a 1 in each row at its level."""
    rows = len(factor)
    return sparse.csr_array((np.ones(rows), factor, np.arange(rows + 1)), shape=(rows, factor.max() + 1))


def _normalize_indicators(factor: Ints) -> Any:
    """Return the indicators with orthonormal columns. Every level must occur."""
    return indicators(factor).multiply(np.bincount(factor) ** -0.5).tocsr()


class FactorFit:
    """Fits one effect per level of each factor. The largest is taken out by its means; the others cost cubic time."""

    def __init__(self, factors: Sequence[Ints]) -> None:
        largest, *others = sorted(factors, key=lambda factor: -factor.max())
        self._largest = _normalize_indicators(largest)
        self._others = sparse.hstack([indicators(factor) for factor in others or [largest]], format="csr")
        self._shared = self._others.T @ self._largest
        eigenvalues, eigenvectors = np.linalg.eigh(self._products(self._others).toarray())
        nonzero = eigenvalues > 1e-10 * len(largest)
        self._inverse = eigenvectors[:, nonzero] / eigenvalues[nonzero] @ eigenvectors[:, nonzero].T
        self.df = int(len(largest) - self._largest.shape[1] - nonzero.sum())
        """The residual degrees of freedom."""

    def residuals(self, values: Floats) -> Floats:
        """Of (rows,) or (rows, runs) values."""
        centred = self._centre(values)
        return centred - self._centre(self._others @ (self._inverse @ (self._others.T @ centred)))

    def unexplained(self, factor: Ints) -> float:
        """The residual sum of squares to expect from random effects of `factor` with variance 1."""
        columns = indicators(factor)
        products = self._products(columns)
        by_others = (products @ products.T).multiply(self._inverse).sum()
        return float(len(factor) - (self._largest.T @ columns).power(2).sum() - by_others)

    def _centre(self, values: Floats) -> Floats:
        centred: Floats = values - self._largest @ (self._largest.T @ values)
        return centred

    def _products(self, columns: Any) -> Any:
        return self._others.T @ columns - self._shared @ (self._largest.T @ columns)


class SparseTwoWayFit:
    """Fits one effect per level of two factors by conjugate gradients."""

    def __init__(self, first: Ints, second: Ints) -> None:
        self._first, self._second = _normalize_indicators(first), _normalize_indicators(second)
        self._shared = (self._second.T @ self._first).tocsr()
        # The indicators lose one rank for each connected component of the graph of levels.
        graph = sparse.block_array([[None, self._shared], [self._shared.T, None]])
        self.df = int(len(first) - sum(self._shared.shape) + connected_components(graph)[0])
        """The residual degrees of freedom."""

    def compute_residuals(self, values: Floats) -> Floats:
        """Return the residuals of (rows, runs) values."""
        centred, transposed = values - self._first @ (self._first.T @ values), self._shared.T
        solution = solve_system(
            lambda effects: effects - self._shared @ (transposed @ effects),
            self._second.T @ centred,
            1e-11 * np.linalg.norm(values, axis=0),
        )
        fitted = self._second @ solution.values
        residuals: Floats = centred - fitted + self._first @ (self._first.T @ fitted)
        return residuals
