"""Conjugate gradients for many right-hand sides at once. SciPy's solver takes one, and hides its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.table import Floats


@dataclass(frozen=True)
class Solution:
    values: Floats
    """(unknowns, columns)."""
    step_sizes: Floats
    """(iterations, columns); 0 once a column has converged."""
    residual_norms: Floats
    """(iterations + 1, columns), squared."""

    def compute_log_quadratic_form(self) -> float:
        """Return the sum of b' log(matrix) b over the right-hand sides b, by Lanczos quadrature."""
        active, size = self.step_sizes > 0, len(self.step_sizes)
        inverse_steps = 1 / np.where(active, self.step_sizes, 1)
        ratios = self.residual_norms[1:-1] / np.where(active[1:], self.residual_norms[:-2], np.inf)
        # One Lanczos matrix per column, padded with the identity. eigh reads the lower triangle alone.
        matrices, index = np.zeros((active.shape[1], size, size)), np.arange(size)
        matrices[:, index, index] = inverse_steps.T
        matrices[:, index[1:], index[1:]] += (ratios * inverse_steps[:-1]).T
        matrices[:, index[1:], index[:-1]] = (np.sqrt(ratios) * inverse_steps[:-1]).T
        eigenvalues, eigenvectors = np.linalg.eigh(matrices)
        return float(self.residual_norms[0] @ (eigenvectors[:, 0] ** 2 * np.log(eigenvalues)).sum(axis=1))


def solve_system(multiply: Callable[[Floats], Floats], right_sides: Floats, tolerance: float | Floats) -> Solution:
    """Solve matrix @ values = right_sides until the residual norm of each column is at most `tolerance`.

    `multiply` applies the matrix, which is symmetric and positive semidefinite, to (unknowns, columns) values.
    """
    values, residuals, directions = np.zeros_like(right_sides), right_sides.copy(), right_sides.copy()
    norms = [np.einsum("ij,ij->j", residuals, residuals)]
    step_sizes: list[Floats] = []
    while (active := norms[-1] > tolerance**2).any():
        if len(step_sizes) > 100 + 10 * len(values):
            raise FloatingPointError(f"conjugate gradients did not converge in {len(step_sizes)} iterations")
        products = multiply(directions)
        curvatures = np.einsum("ij,ij->j", directions, products)
        step_sizes.append(np.divide(norms[-1], curvatures, out=np.zeros_like(curvatures), where=active))
        values += step_sizes[-1] * directions
        residuals -= step_sizes[-1] * products
        norms.append(np.einsum("ij,ij->j", residuals, residuals))
        directions *= np.divide(norms[-1], norms[-2], out=np.zeros_like(curvatures), where=active)
        directions += residuals
    return Solution(values, np.reshape(step_sizes, (-1, right_sides.shape[1])), np.array(norms))
