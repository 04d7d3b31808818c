"""The iterative curvature, which large studies use, against R and against the dense one."""

import numpy as np
import pytest

from analysis import laplace
from analysis.ordinal import fit_ordinal
from analysis.simulation import Design
from analysis.stats.conjugate_gradient import solve_system
from study.score_model import Population
from tests.analysis.known import load


def fit_iteratively(ratings, conditions, monkeypatch):
    monkeypatch.setattr(laplace, "MAX_DENSE_SIZE", 0)
    monkeypatch.setattr(laplace, "MIN_ITERATIVE_CELLS", 0)
    model = fit_ordinal(ratings, conditions)
    assert not model.exact
    return model


def test_conjugate_gradients_give_the_solution_and_the_log_determinant():
    root = np.random.default_rng(0).normal(size=(12, 30))
    matrix, right_sides = root @ root.T, np.column_stack([np.eye(12), np.zeros(12)])
    solution = solve_system(lambda values: matrix @ values, right_sides, 1e-12)
    assert solution.values == pytest.approx(np.linalg.solve(matrix, right_sides))
    assert solution.compute_log_quadratic_form() == pytest.approx(np.linalg.slogdet(matrix)[1])


def test_the_iterative_fit_matches_clmm(monkeypatch):
    ratings, expected = load("latin-2x2")
    model = fit_iteratively(ratings[ratings["criterion"] == "detail"], expected["conditions"], monkeypatch)
    r = expected["criteria"]["detail"]["clmm_interaction_intercepts"]
    effect = r["coefficients"]["conditionsuperpixel"]
    assert model.contrast(*expected["conditions"]) == pytest.approx((effect["estimate"], effect["se"]), abs=1e-3)
    assert model.variances == pytest.approx({term["group"]: term["variance"][0] for term in r["random"]}, abs=1e-3)
    assert model.log_likelihood == pytest.approx(r["logLik"], abs=1e-4)


def test_with_more_levels_than_probes_the_iterative_fit_stays_close_to_the_dense_one(monkeypatch):
    design, conditions = Design.latin_square(70, 80, 2, each=10), ["c1", "c2"]
    ratings = design.table(design.draw_scores(Population(effects=(0, 0.7)), 1, np.random.default_rng(0))[:, 0], "q")
    dense = fit_ordinal(ratings, conditions)
    iterative = fit_iteratively(ratings, conditions, monkeypatch)
    assert dense.exact
    assert iterative.contrast(*conditions) == pytest.approx(dense.contrast(*conditions), abs=2e-3)
    assert iterative.variances == pytest.approx(dense.variances, abs=0.01)


@pytest.mark.slow
def test_a_study_of_thousands_of_cells_is_fitted_and_reports_progress():
    design, steps = Design.latin_square(700, 1000, 4, each=8), []
    scores = design.draw_scores(Population(effects=(0, 0.7, 0, 0)), 1, np.random.default_rng(0))[:, 0]
    model = fit_ordinal(design.table(scores, "q"), ["c1", "c2", "c3", "c4"], steps.append)
    log_odds, se = model.contrast("c1", "c2")
    assert abs(log_odds - 0.7) < 3 * se < 0.3
    assert len(steps) > 10
