"""The Gaussian process's closed forms, against dense matrices over all the coalitions of a small game."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from explainer.shapley.coalitions import all_coalitions, shapley_weights
from explainer.shapley.fitting import negative_log_likelihood
from explainer.shapley.kernel import SCALES, Kernel
from explainer.shapley.process import Process
from explainer.shapley.selection import Selection

KERNEL = Kernel(rates=np.array([0.1, 0.9, 0.3, 2.0, 0.02]), slope=0.9, nugget=0.15)
ALL = all_coalitions(5)
WEIGHTS = shapley_weights(ALL)
SEEN = [0, 31, 3, 8, 13, 22, 27, 17]
WORTHS = np.random.default_rng(0).normal(size=len(SEEN))

AMPLITUDES = np.exp(KERNEL.slope * (ALL.sum(axis=1) / 5 - 0.5))
DISTANCES = (ALL[:, None] != ALL) @ KERNEL.rates
CORRELATIONS = sum(variance * np.exp(-factor * DISTANCES) for variance, factor in SCALES)
PRIOR = 1 + np.outer(AMPLITUDES, AMPLITUDES) * (CORRELATIONS + KERNEL.nugget * np.eye(len(ALL)))
UNSEEN = sorted(set(range(len(ALL))) - set(SEEN))


def gain(seen):
    return np.linalg.solve(PRIOR[np.ix_(seen, seen)], PRIOR[seen])


def value_variances(seen):
    return np.diag(WEIGHTS.T @ (PRIOR - PRIOR[:, seen] @ gain(seen)) @ WEIGHTS)


def test_the_values_are_those_of_the_posterior_mean():
    assert Process(KERNEL, ALL[SEEN], WORTHS).values() == pytest.approx(WORTHS @ gain(SEEN) @ WEIGHTS)


def test_the_variances_are_those_of_the_posterior():
    scale = WORTHS @ np.linalg.solve(PRIOR[np.ix_(SEEN, SEEN)], WORTHS) / len(SEEN)
    assert Process(KERNEL, ALL[SEEN], WORTHS).variances() == pytest.approx(scale * value_variances(SEEN))


def test_the_misfit_weighs_leave_one_out_residuals_by_what_each_worth_stands_in_for():
    process = Process(KERNEL, ALL[SEEN], WORTHS)
    found = expected = 0
    for index, left_out in enumerate(SEEN):
        others = np.delete(SEEN, index)
        residual = WORTHS[index] - np.delete(WORTHS, index) @ gain(others)[:, left_out]
        variance = PRIOR[left_out, left_out] - PRIOR[left_out, others] @ gain(others)[:, left_out]
        weight = np.sum((gain(SEEN)[index, UNSEEN] @ WEIGHTS[UNSEEN]) ** 2)
        found += weight * residual**2
        expected += weight * process.scale * variance
    assert process.misfit() == pytest.approx(found / expected)


def test_candidates_get_the_means_and_variances_of_the_posterior():
    selection = Selection(Process(KERNEL, ALL[SEEN], WORTHS), ALL[UNSEEN])
    means = WORTHS.mean() + (WORTHS - WORTHS.mean()) @ gain(SEEN)
    assert selection.predict(WORTHS[:, None])[:, 0] == pytest.approx(means[UNSEEN])
    assert selection.variances() == pytest.approx(np.diag(PRIOR - PRIOR[:, SEEN] @ gain(SEEN))[UNSEEN])


def test_each_pick_lowers_the_total_variance_most():
    picks = []
    for _ in range(10):
        picks.append(min(set(UNSEEN) - set(picks), key=lambda new: value_variances([*SEEN, *picks, new]).sum()))
    batch = Selection(Process(KERNEL, ALL[SEEN], WORTHS), ALL[UNSEEN]).most_informative(np.ones(len(UNSEEN)), 10)
    assert np.array_equal(batch, ALL[picks])


def test_the_likelihood_has_the_gradient_that_it_reports():
    kinds = np.random.default_rng(1).normal(size=(len(SEEN), 3))

    def at(parameters):
        kernel = Kernel(np.exp(parameters[:5]), parameters[5], np.exp(parameters[6]))
        return negative_log_likelihood(Process(kernel, ALL[SEEN], WORTHS), kinds, 2.5)

    parameters = np.append(np.log(KERNEL.rates), [KERNEL.slope, np.log(KERNEL.nugget)])
    assert at(parameters)[1] == pytest.approx(approx_fprime(parameters, lambda point: at(point)[0]), abs=1e-5)
