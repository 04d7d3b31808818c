"""A Gaussian process conditioned on the evaluated coalitions, and what it says of the Shapley values."""

from functools import cached_property

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from explainer.shapley.coalitions import Coalitions, Floats, shapley_weights
from explainer.shapley.kernel import Kernel


class Process:
    """The posterior of v = constant + a function drawn from `kernel`, up to a common scale.

    It works on v(S) / a(S), whose covariance stays well conditioned whatever the amplitudes. The constant has unit
    variance and no effect on Shapley values, so worths should be centred. The formulas are those of Rasmussen and
    Williams (2006), chapters 2 and 5.
    """

    def __init__(self, kernel: Kernel, coalitions: Coalitions, worths: Floats) -> None:
        self.kernel = kernel
        self.coalitions = coalitions
        self.amplitudes = kernel.amplitudes(coalitions)
        covariance = self.covariances(coalitions, coalitions)
        covariance[np.diag_indices_from(covariance)] += kernel.nugget
        factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        self.whitener: Floats = dtrtri(factor, lower=True, overwrite_c=True)[0]  # the inverse Cholesky factor
        self.residuals: Floats = self.whiten(worths[:, None])[:, 0]
        self.scale = float(np.mean(self.residuals**2))  # the likeliest factor on the kernel

    def whiten(self, targets: Floats) -> Floats:
        """Centred columns (coalitions, targets), mapped to numbers that are independent if the kernel is right."""
        whitened: Floats = self.whitener @ (targets / self.amplitudes[:, None])
        return whitened

    def values(self) -> Floats:
        """The Shapley values of the posterior mean, which passes through the worths: (players,)."""
        values: Floats = self.residuals @ self.explained
        return values

    def variances(self) -> Floats:
        """The posterior variances of the Shapley values: (players,)."""
        variances: Floats = self.kernel.value_variances() - np.sum(self.explained**2, axis=0)
        return self.scale * np.maximum(variances, 0)

    def misfit(self) -> float:
        """How much rougher the game is than the kernel says, where it matters to the values. 1 if just as rough.

        The kernel takes the game to be equally rough everywhere, and it is not. So each worth is compared with what
        all the others predict, and counts by how much it stands in for coalitions that were not evaluated.
        """
        precisions = np.sum(self.whitener**2, axis=0)
        surprises = (self.residuals @ self.whitener) ** 2 / precisions
        stands_in = self.whitener.T @ self.explained - shapley_weights(self.coalitions) * self.amplitudes[:, None]
        weights = np.sum(stands_in**2, axis=1) / precisions
        expected = self.scale * weights.sum()
        return float(weights @ surprises / expected) if expected else 1.0

    @cached_property
    def explained(self) -> Floats:
        """cov(whitened residual, value): (coalitions, players)."""
        covariances: Floats = self.whitener @ self.kernel.covariances_with_values(self.coalitions)
        return covariances

    def covariances(self, rows: Coalitions, columns: Coalitions) -> Floats:
        """cov(v(S) / a(S), v(T) / a(T)) without the nugget: (rows, columns)."""
        covariances = self.kernel.correlations(rows, columns)
        covariances += np.outer(1 / self.kernel.amplitudes(rows), 1 / self.kernel.amplitudes(columns))
        return covariances
