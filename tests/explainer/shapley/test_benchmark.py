"""The parts of benchmarks/estimators on which the published figures rest."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.estimators.games import SolvedGame, read_games, side_by_side
from benchmarks.estimators.runs import Cache, Contender, measure
from benchmarks.estimators.scores import budget_for, grouped
from explainer.shapley import estimate

ADDITIVE = SolvedGame("additive", lambda rows: rows @ [3.0, 4.0], np.array([3.0, 4.0]))


def off_by_a_budgeth(game, budget, seed):
    game(np.array([[1, 0], [1, 0], [1, 1]]))
    return np.array([3, 4 + 50 / budget]), np.full(2, 0.1)


CONTENDER = Contender("off", off_by_a_budgeth, budgets=[50, 200], seeds=2)


def test_a_run_is_scored_against_the_exact_values():
    run = measure(CONTENDER, ADDITIVE, 50, seed=0)
    assert (run.error, run.squared_error, run.coverage, run.evaluations, run.calls) == (0.2, 0.5, 0.5, 2, 1)


def test_the_cache_gives_back_finished_runs_of_the_same_version_only(tmp_path):
    path = tmp_path / "runs.jsonl"
    first = list(Cache(path).runs(CONTENDER, [ADDITIVE], deadline=math.inf))
    assert len(first) == 4
    assert list(Cache(path).runs(CONTENDER, [ADDITIVE], deadline=0)) == first
    assert not list(Cache(path).runs(replace(CONTENDER, version="2"), [ADDITIVE], deadline=0))


def test_the_budget_for_an_error_is_interpolated_but_never_extrapolated():
    by_budget = grouped(Cache(None).runs(CONTENDER, [ADDITIVE], deadline=math.inf))["off"]
    assert budget_for(0.1, by_budget) == pytest.approx(100)
    assert math.isnan(budget_for(0.01, by_budget))


def test_games_side_by_side_keep_their_values():
    game = side_by_side([ADDITIVE, read_games(Path(__file__).parents[2] / "data/games")[0]])
    assert estimate(game.play, game.players, method="exact").values == pytest.approx(game.exact)
