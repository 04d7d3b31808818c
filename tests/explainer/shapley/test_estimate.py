import json
import subprocess
import sys
from itertools import combinations, product
from math import factorial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from explainer.shapley import adaptive, estimate
from explainer.shapley.coalitions import all_coalitions, shapley_weights
from explainer.shapley.kernel_shap import kernel_shap
from xaistudy.errors import UserError

ROOT = Path(__file__).parents[3]
SAMPLERS = ["adaptive", "priority", "monte_carlo"]
METHODS = ["exact", *SAMPLERS]


class Table:
    """A game that looks its worths up, and remembers what it was asked."""

    def __init__(self, worths):
        self.worths = np.asarray(worths, dtype=float)
        self.players = len(self.worths).bit_length() - 1
        self.batches = []

    def __call__(self, coalitions):
        assert coalitions.dtype == bool
        self.batches.append((coalitions @ 2 ** np.arange(self.players)).tolist())
        return self.worths[self.batches[-1]]

    @property
    def asked(self):
        return [number for batch in self.batches for number in batch]


def recorded(name="5802-dff-action"):
    record = json.loads((ROOT / "tests/data/games" / f"{name}.json").read_text())
    return Table(np.array(record["similarity"])[record["answer_of_coalition"]])


def by_definition(table):
    """Shapley's sum of marginal contributions."""
    players = table.players
    values = np.zeros(players)
    for player, size in product(range(players), repeat=2):
        weight = factorial(size) * factorial(players - size - 1) / factorial(players)
        for others in combinations(set(range(players)) - {player}, size):
            without = sum(2**other for other in others)
            values[player] += weight * (table.worths[without + 2**player] - table.worths[without])
    return values


def relative_error(values, truth):
    return np.linalg.norm(values - truth) / np.linalg.norm(truth)


def glove(coalitions):
    return np.minimum(coalitions[:, :2].sum(axis=1), coalitions[:, 2])


def council_of_1958(coalitions):
    return coalitions @ [4, 4, 4, 2, 2, 1] >= 12


def airport(coalitions):
    return (coalitions * [8, 11, 13, 18]).max(axis=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("game", "values"),
    [
        (glove, [1 / 6, 1 / 6, 2 / 3]),
        (council_of_1958, [7 / 30, 7 / 30, 7 / 30, 3 / 20, 3 / 20, 0]),
        (airport, [2, 3, 4, 9]),
        (lambda coalitions: 5 + 2 * coalitions[:, 0], [2]),
        (lambda coalitions: coalitions.all(axis=1) + coalitions[:, 0] * 1.0, [1.5, 0.5]),
    ],
)
def test_every_method_gives_the_known_values_once_the_budget_covers_all_coalitions(method, game, values):
    result = estimate(game, len(values), method=method, budget=64)
    assert result.values == pytest.approx(values)
    assert result.evaluations == 2 ** len(values)
    assert not result.errors.any()


def test_exact_values_and_kernel_shap_with_every_coalition_match_the_definition_on_a_recorded_game():
    game = recorded()
    result = estimate(game, game.players, method="exact")
    assert result.values == pytest.approx(by_definition(game), abs=1e-12)
    assert kernel_shap(result.coalitions, result.worths) == pytest.approx(by_definition(game), abs=1e-12)


@st.composite
def tables(draw):
    worths = st.floats(-100, 100) | st.sampled_from([0.0, 0.5, 1.0])
    return Table(draw(arrays(float, 2 ** draw(st.integers(1, 6)), elements=worths)))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(tables())
def test_exact_values_match_the_definition_on_any_game(game):
    assert estimate(game, game.players, method="exact").values == pytest.approx(by_definition(game), abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=90)
@given(tables(), st.sampled_from(SAMPLERS), st.integers(1, 50), st.integers(0, 1000))
def test_any_run_spends_its_budget_once_and_its_values_have_the_right_sum(game, method, spare, seed):
    budget = game.players + spare
    result = estimate(game, game.players, method=method, budget=budget, seed=seed)
    assert result.evaluations == len(game.asked) == len(set(game.asked)) == min(budget, len(game.worths))
    assert result.values.sum() == pytest.approx(game.worths[-1] - game.worths[0], abs=1e-9)
    assert np.isfinite(result.errors).all()
    assert result.baseline == game.worths[0]
    assert np.array_equal(result.worths, game(result.coalitions))


@pytest.mark.parametrize("method", SAMPLERS)
def test_the_seed_fixes_the_result(method):
    first, again, other = (estimate(recorded(), 11, method=method, budget=48, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.values, again.values)
    assert np.array_equal(first.errors, again.errors)
    assert not np.array_equal(first.coalitions, other.coalitions)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_units_of_the_game_do_not_matter(factor):
    plain = estimate(recorded(), 11, tolerance=0.4)
    scaled = estimate(Table((recorded().worths + 3) * factor), 11, tolerance=0.4)
    assert scaled.values / factor == pytest.approx(plain.values, abs=1e-6)
    assert scaled.errors / factor == pytest.approx(plain.errors, abs=1e-6)


def test_priority_sampling_takes_sizes_by_falling_weight():
    sizes = estimate(recorded(), 11, method="priority", budget=100).coalitions.sum(axis=1)
    assert sizes.tolist() == [0, 11] + [1] * 11 + [10] * 11 + [2] * 55 + [9] * 21


class TestAccuracy:
    GAMES = ("5802-dff-action", "5802-dff-scene", "391895-dff-action", "391895-dff-rationale")

    def runs(self, **options):
        games = [recorded(name) for name in self.GAMES]
        return [(estimate(game, game.players, **options), by_definition(game)) for game in games]

    def mean_error(self, runs):
        return np.mean([relative_error(result.values, truth) for result, truth in runs])

    @pytest.mark.parametrize("budget", [24, 75])
    def test_adaptive_beats_the_others_given_twice_its_budget(self, budget):
        ours = self.mean_error(self.runs(budget=budget))
        for method in "priority", "monte_carlo":
            assert ours < self.mean_error(self.runs(method=method, budget=2 * budget))

    @pytest.mark.parametrize("method", SAMPLERS)
    def test_standard_errors_are_the_size_of_the_true_errors(self, method):
        scores = [(result.values - truth) / result.errors for result, truth in self.runs(method=method, budget=128)]
        assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.3

    def test_the_default_stops_near_ten_percent(self):
        runs = self.runs()
        assert all(0.07 < np.linalg.norm(run.errors) / np.linalg.norm(run.values) <= 0.1 for run, _ in runs)
        assert self.mean_error(runs) < 0.12  # four runs; the benchmark measures the mean over many

    def test_evaluations_go_where_the_answer_changes(self):
        worths = np.random.default_rng(0).choice([0.2, 0.5, 1.0], 2048)
        worths[::2] = 0.5  # without the first player the answer is always the same
        chosen = estimate(Table(worths), 11, budget=200).coalitions
        middling = chosen[np.isin(chosen.sum(axis=1), [4, 5, 6, 7])]
        assert middling[:, 0].mean() > 0.65

    def test_a_game_in_which_no_one_missing_player_matters_still_gets_its_middling_coalitions_tried(self):
        game = recorded("60623-dff-scene")
        runs = [estimate(game, 11, budget=64, seed=seed) for seed in range(3)]
        assert all(np.isin(run.coalitions.sum(axis=1), range(3, 9)).sum() >= 20 for run in runs)

    @pytest.mark.slow
    def test_games_with_wide_flat_parts_get_values_of_the_right_size_and_honest_errors(self):
        coalitions, sizes, scores = all_coalitions(16), [], []
        weights = shapley_weights(coalitions)
        for seed in range(24):  # one size has a standard deviation of 0.04
            rng = np.random.default_rng(seed)
            pulls = rng.lognormal(0, 0.6, (16, 1)) * rng.normal(size=(16, 12))  # of each player towards each answer
            answers = ((coalitions - 0.5) @ pulls + 2 * rng.normal(size=12)).argmax(axis=1)
            game = Table(rng.random(12)[answers])
            truth, result = game.worths @ weights, estimate(game, 16, budget=320)
            sizes.append(result.values @ truth / (truth @ truth))
            scores.append((result.values - truth) / result.errors)
        assert np.mean(sizes) == pytest.approx(1, abs=0.04)
        assert np.mean(np.abs(scores) < 1.96) > 0.9

    def test_an_additive_game_is_solved_from_few_coalitions(self):
        weights = np.linspace(-1, 2, 12)
        assert relative_error(estimate(lambda rows: rows @ weights, 12, budget=48).values, weights) < 0.01

    def test_sixty_four_players_need_no_enumeration(self):
        def game(coalitions):
            return coalitions[:, 3] + 2.0 * (coalitions[:, 10] & coalitions[:, 63]) - 0.5 * coalitions[:, 40]

        truth = np.zeros(64)
        truth[[3, 10, 63, 40]] = 1, 1, 1, -0.5
        result = estimate(game, 64)
        assert result.evaluations < 600
        assert relative_error(result.values, truth) < 0.1


class TestStopping:
    def test_a_budget_and_a_tolerance_stop_at_whichever_comes_first(self):
        assert estimate(recorded(), 11, budget=70, tolerance=0.01).evaluations == 70
        assert estimate(recorded(), 11, budget=2048, tolerance=0.3).evaluations < 200

    @pytest.mark.parametrize("options", [{"budget": 70}, {"budget": 128}, {"tolerance": 0.15}])
    def test_after_the_empty_and_the_full_coalition_every_batch_has_at_least_sixteen(self, options):
        game = recorded()
        estimate(game, 11, **options)
        assert game.batches[0] == [0, 2047]
        assert min(map(len, game.batches[1:])) >= 16

    @pytest.mark.parametrize("worth", [0.0, 0.1])
    def test_a_constant_game_stops_early_with_zero_values(self, worth):
        result = estimate(lambda rows: np.full(len(rows), worth), 12)
        assert 64 <= result.evaluations < 80
        assert not result.values.any()

    def test_rounding_noise_is_not_chased(self):
        game = Table(1 + 1e-7 * np.random.default_rng(0).normal(size=4096))
        assert estimate(game, 12).evaluations < 80

    def test_one_rare_answer_is_not_chased_to_the_last_coalition(self):
        game = Table(np.ones(4096))
        game.worths[4095 - 2 ** np.arange(12)] = 0.2  # every player's value is zero
        result = estimate(game, 12, tolerance=0.3)
        assert result.evaluations < 1000
        assert np.abs(result.values).max() < 0.01

    def test_pure_noise_ends_with_honest_errors(self):
        game = Table(np.random.default_rng(0).normal(size=1024))
        result = estimate(game, 10)
        assert result.evaluations < 1024
        assert np.all(np.abs(result.values - by_definition(game)) < 4 * result.errors)

    def test_a_tolerance_out_of_reach_ends_in_exact_values(self):
        result = estimate(council_of_1958, 6, tolerance=1e-9)
        assert result.evaluations == 64
        assert not result.errors.any()

    def test_a_full_surrogate_gives_way_to_enumeration_if_the_budget_allows(self, monkeypatch):
        monkeypatch.setattr(adaptive, "MAX_ADAPTIVE_EVALUATIONS", 30)
        game = recorded()
        result = estimate(game, 11, budget=2048, tolerance=0.2)
        assert result.values == pytest.approx(by_definition(game))


class TestReuse:
    @pytest.mark.parametrize("method", METHODS)
    def test_known_coalitions_count_and_are_not_asked_again(self, method):
        first, second = recorded(), recorded()
        earlier = estimate(first, 11, budget=24)
        budget = 2048 if method == "exact" else 60
        later = estimate(second, 11, method=method, budget=budget, known=(earlier.coalitions, earlier.worths))
        assert not set(first.asked) & set(second.asked)
        assert later.evaluations == 24 + len(second.asked) == budget

    def test_a_tolerance_already_met_asks_nothing(self):
        earlier, game = estimate(recorded(), 11, tolerance=0.3), recorded()
        later = estimate(game, 11, tolerance=0.3, seed=5, known=(earlier.coalitions, earlier.worths))
        assert game.asked == []
        assert np.array_equal(later.values, earlier.values)

    def test_more_known_than_the_budget_keeps_the_weightiest(self):
        earlier, game = estimate(recorded(), 11, method="exact"), recorded()
        later = estimate(game, 11, budget=24, known=(earlier.coalitions, earlier.worths))
        assert game.asked == []
        assert sorted(later.coalitions.sum(axis=1)) == [0] + [1] * 11 + [10] * 11 + [11]

    def test_known_may_be_empty_or_repeat_itself(self):
        assert estimate(glove, 3, known=([], [])).evaluations == 8
        assert estimate(glove, 3, known=([[1, 0, 1]] * 2, [1, 1])).values == pytest.approx([1 / 6, 1 / 6, 2 / 3])

    @pytest.mark.parametrize(
        ("known", "message"),
        [
            (([[1, 0]], [1]), r"shape \(n, 3\)"),
            (([[1, 0, 2]], [1]), "booleans"),
            (([[1, 0, 1]], [1, 2]), "one number for each"),
            (([[1, 0, 1]], [np.nan]), "must be finite"),
            (([[1, 0, 1]] * 2, [1, 0]), "two different worths"),
        ],
    )
    def test_bad_known_is_refused(self, known, message):
        with pytest.raises(UserError, match=message):
            estimate(glove, 3, known=known)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (lambda rows: np.where(rows.all(axis=1), np.nan, 0), r"nan for the coalition \[0, 1, 2\]"),
        (lambda rows: np.full(len(rows), np.inf), "must be finite"),
        (lambda rows: np.zeros((len(rows), 1)), r"shape \(2, 1\) for 2 coalitions"),
        (lambda rows: 1.0, r"shape \(\) for 2 coalitions"),
        (lambda rows: ["skiing"] * len(rows), "not an array of numbers"),
    ],
)
def test_a_bad_result_from_the_game_is_refused(game, message):
    with pytest.raises(UserError, match=message):
        estimate(game, 3)


def test_a_game_that_overwrites_its_argument_does_no_harm():
    def game(coalitions):
        worths = airport(coalitions)
        coalitions[:] = False
        return worths

    assert estimate(game, 4).values == pytest.approx([2, 3, 4, 9])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"budget": 11}, "at least 12"), ({"budget": 50.5}, "whole number"), ({"tolerance": "0.1"}, "'0.1' is not")],
)
def test_bad_options_are_refused_before_the_game_is_called(options, message):
    game = recorded()
    with pytest.raises(UserError, match=message):
        estimate(game, 11, **options)
    assert game.asked == []


def test_the_options_load_without_the_scientific_stack():
    code = "import sys, explainer.shapley.options; print(sorted({'numpy', 'scipy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
