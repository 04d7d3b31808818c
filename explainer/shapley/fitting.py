"""Choosing the kernel: the likeliest one given the answers, under a prior that holds the players together."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from explainer.shapley.answers import kinds_of_answer, share_repeated
from explainer.shapley.coalitions import Coalitions, Floats
from explainer.shapley.kernel import SCALES, Kernel
from explainer.shapley.process import Process

# The prior, chosen on the games in tests/data/games. Spreads are standard deviations, of the logarithm
# for the rates and the nugget.
TOTAL_RATE = 1.2
SHARED_RATE_SPREAD = 0.7
OWN_RATE_SPREAD = 0.6
SLOPE = 0.5  # answers vary more when most of the photo is shown
SLOPE_SPREAD = 0.5
NUGGET = 0.1
NUGGET_SPREAD = 0.8
# In standard deviations. It keeps the nugget above 1e-5, so the covariance can always be factorised.
BOUND = 10
# Where the answer changes says more about the players than how far the worth moves: as much as this many games.
KINDS_WEIGHT = 6.0
# A player that has changed no answer yet gets a rate near zero, and would be neither tried nor doubted again.
# So each rate is drawn this far towards their mean.
POOLING = 0.15

# Each step of the fit is cubic in the coalitions, and M + 3 parameters gain little from more than this.
MAX_FITTED_COALITIONS = 384
MAX_STEPS = 15


def fit_kernel(coalitions: Coalitions, worths: Floats) -> Kernel:
    """The likeliest kernel for these centred worths; the prior's centre if they are all equal."""
    players = coalitions.shape[1]
    coalitions, worths = coalitions[:MAX_FITTED_COALITIONS], worths[:MAX_FITTED_COALITIONS]
    centre, loadings = _prior(players)

    def kernel_at(scores: Floats) -> Kernel:
        *log_rates, slope, log_nugget = centre + loadings @ scores
        return Kernel(np.exp(log_rates), slope, np.exp(log_nugget))

    scores = np.zeros(loadings.shape[1])
    if not np.ptp(worths):
        return kernel_at(scores)
    kinds = kinds_of_answer(worths)
    # Worths that seldom repeat come from a smooth game, whose kinds are mere rounding.
    weight = KINDS_WEIGHT * share_repeated(worths) ** 2

    def loss(scores: Floats) -> tuple[float, Floats]:
        process = Process(kernel_at(scores), coalitions, worths)
        surprise, gradient = negative_log_likelihood(process, kinds - kinds.mean(axis=0), weight)
        return surprise + float(scores @ scores) / 2, gradient @ loadings + scores

    bounds = [(-BOUND, BOUND)] * len(scores)
    best = minimize(loss, scores, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": MAX_STEPS})
    kernel = kernel_at(best.x)
    return replace(kernel, rates=(1 - POOLING) * kernel.rates + POOLING * kernel.rates.mean())


def negative_log_likelihood(process: Process, kinds: Floats, weight: float) -> tuple[float, Floats]:
    """Of the worths, plus `weight` times that of the mean column of `kinds`: (coalitions, kinds), centred.

    Each is taken at its likeliest scale and up to a constant. The gradient is in (log rates, slope, log nugget).
    For one column y and the covariance K it is trace(W dK), with W = (inv(K) - inv(K) y y' inv(K) / scale) / 2.
    """
    kernel, coalitions, whitener = process.kernel, process.coalitions, process.whitener
    surprise = (1 + weight) * np.log(process.amplitudes / np.diag(whitener)).sum()
    w = (1 + weight) / 2 * (whitener.T @ whitener)
    for share, residuals in (1, process.residuals[:, None]), (weight, process.whiten(kinds)):
        scale = np.sum(residuals**2) / len(coalitions)
        surprise += share * len(coalitions) / 2 * np.log(scale)
        solved = whitener.T @ residuals
        w -= solved @ (share / 2 / scale * solved.T)

    by_nugget = kernel.nugget * np.diag(w)
    by_amplitudes, by_rates = 2 * by_nugget, np.zeros_like(kernel.rates)
    for (_, factor), term in zip(SCALES, kernel.correlations_by_scale(coalitions, coalitions), strict=True):
        term *= w
        by_amplitudes += 2 * term.sum(axis=1)
        by_rates -= 2 * factor * kernel.rates * np.sum(coalitions * (term @ (1.0 - coalitions)), axis=0)
    return float(surprise), np.append(by_rates, [by_amplitudes @ (coalitions.mean(axis=1) - 0.5), by_nugget.sum()])


def _prior(players: int) -> tuple[Floats, Floats]:
    """(log rates, slope, log nugget) = centre + loadings @ scores, for standard normal scores.

    The rates have one score that all players share, and one for each player.
    """
    centre = np.repeat([np.log(TOTAL_RATE / players), SLOPE, np.log(NUGGET)], [players, 1, 1])
    rates = np.hstack([np.full((players, 1), SHARED_RATE_SPREAD), OWN_RATE_SPREAD * np.eye(players)])
    return centre, block_diag(rates, SLOPE_SPREAD, NUGGET_SPREAD)
