import numpy as np
import pytest

from analysis.contrasts import Contrast, compare_conditions, correct_family
from analysis.descriptives import by_condition
from analysis.ordinal import fit_ordinal
from analysis.quasi_f import holm
from analysis.simulation import Design
from analysis.stats.pair_test import PairTest
from analysis.table import Scale
from study.score_model import Population
from tests.analysis.known import load

RATINGS, EXPECTED = load("latin-2x2")
CONDITIONS, SCALE = EXPECTED["conditions"], Scale(1, 5, "low")
each_criterion = pytest.mark.parametrize("criterion", EXPECTED["criteria"])


def of(criterion):
    return RATINGS[RATINGS["criterion"] == criterion], EXPECTED["criteria"][criterion]


def differences(ratings, conditions):
    return compare_conditions(ratings, conditions, SCALE)


def simulated(design, seed=0, **population):
    return design.table(design.draw_scores(Population(**population), 1, np.random.default_rng(seed))[:, 0], "q")


@each_criterion
def test_descriptives_match_r(criterion):
    ratings, expected = of(criterion)
    for name, found in by_condition(ratings, CONDITIONS, SCALE).items():
        for key, value in expected["descriptives"][name].items():
            assert getattr(found, key) == pytest.approx(value, abs=1e-9)


@each_criterion
def test_the_ordinal_model_matches_clmm(criterion):
    ratings, expected = of(criterion)
    model, r = fit_ordinal(ratings, CONDITIONS), expected["clmm_interaction_intercepts"]
    effect = r["coefficients"]["conditionsuperpixel"]
    assert model.contrast(*CONDITIONS) == pytest.approx((effect["estimate"], effect["se"]), abs=1e-3)
    assert model.thresholds == pytest.approx(list(r["thresholds"].values()), abs=1e-3)
    assert model.variances == pytest.approx({term["group"]: term["variance"][0] for term in r["random"]}, abs=1e-3)
    assert model.log_likelihood == pytest.approx(r["logLik"], abs=1e-4)


def test_a_contrast_of_the_ordinal_model_does_not_depend_on_the_reference():
    ratings = simulated(Design.latin_square(12, 18, 3), effects=(0, 0.5, -0.5)).sample(frac=0.8, random_state=0)
    first, second = (fit_ordinal(ratings, order) for order in (["c1", "c2", "c3"], ["c2", "c3", "c1"]))
    assert first.contrast("c2", "c3") == pytest.approx(second.contrast("c2", "c3"), abs=1e-3)


def test_scores_that_never_overlap_have_no_ordinal_model():
    ratings = of("detail")[0].assign(score=lambda rows: np.where(rows["condition"] == "dff", 1, 5))
    model = fit_ordinal(ratings, CONDITIONS)
    assert "no maximum" in model.undefined
    assert model.contrast(*CONDITIONS) == (None, None)


@each_criterion
def test_the_quasi_f_agrees_with_lmer(criterion):
    ratings, expected = of(criterion)
    r = expected["lmer_interaction_intercepts"]["coefficients"]["conditionsuperpixel"]
    (found,) = differences(ratings, CONDITIONS)
    assert found.difference == pytest.approx(r["estimate"], abs=1e-9)
    assert found.se == pytest.approx(r["se"], rel=0.02)  # they part only where a variance is held at 0


def test_with_every_item_under_both_conditions_it_is_the_textbook_quasi_f():
    participant, item, condition = np.indices((9, 12, 2)).reshape(3, -1)
    ratings = simulated(Design(participant, item, condition), participant_condition=1.5, item_condition=1.5)
    gaps = np.diff(ratings["score"].to_numpy(float).reshape(9, 12, 2))[..., 0]
    people, items = gaps.mean(axis=1), gaps.mean(axis=0)
    residual = ((gaps - people[:, None] - items + gaps.mean()) ** 2).sum() / 88
    parts = np.array([people.var(ddof=1) / 9, items.var(ddof=1) / 12, -residual / 108])
    (found,) = differences(ratings, ["c1", "c2"])
    assert found.se**2 == pytest.approx(parts.sum())
    assert found.df == pytest.approx(parts.sum() ** 2 / (parts**2 / [8, 11, 88]).sum())


def test_dropouts_and_unequal_groups_do_not_turn_hard_items_into_an_effect():
    design = Design.latin_square(12, 20, 2)
    ratings = design.table(1 + 3 * (design.item % 2) + (design.participant % 3 == 0), "q")
    ratings = ratings[~ratings["participant"].isin(["p2", "p4", "p6"]) & ((design.participant > 0) | (design.item < 7))]
    ratings.loc[ratings.index[-1], "score"] -= 1
    assert abs(np.diff(ratings.groupby("condition")["score"].mean())[0]) > 0.5
    assert differences(ratings, ["c1", "c2"])[0].difference == pytest.approx(0, abs=0.03)


def test_the_headline_test_holds_its_level_and_has_its_power():
    design, generator = Design.latin_square(14, 40, 2), np.random.default_rng(0)
    null, effect = Population(participant_condition=0.6, item_condition=0.9), Population(effects=(0, 0.7))
    false, true = (
        (PairTest(design, 0, 1, SCALE).run(design.draw_scores(each, 4000, generator)).p < 0.05)
        for each in (null, effect)
    )
    assert 0.04 < false.mean() <= 0.06
    assert true.mean() >= 0.8


def test_holm_by_hand_with_an_untested_member():
    assert holm(np.array([0.04, 0.01, np.nan, 0.03])) == pytest.approx([0.09, 0.04, np.nan, 0.09], nan_ok=True)


@pytest.mark.parametrize(("best", "better"), [("low", "a"), ("high", "b")])
def test_the_family_is_corrected_together_and_the_scale_decides_who_is_better(best, better):
    tests = {"x": (0.5, 0.001, 0.9), "y": (0.21, 0.04, 0.2), "z": (0, 1, 0.01)}
    family = {name: [Contrast("a", "b", gap, p=p, p_equivalence=within)] for name, (gap, p, within) in tests.items()}
    (x,), (y,), (z,) = correct_family(family, Scale(1, 5, best)).values()
    assert (x.better, x.p_holm, y.p_holm, z.p_equivalence_holm) == (better, 0.003, 0.08, 0.03)
    assert [each.verdict for each in (x, y, z)] == ["different", "inconclusive", "equivalent"]
    (x,), (y,), (z,) = correct_family(family, Scale(1, 5, best), [("y", "a", "b")]).values()
    assert (x.p_holm, x.better, y.p_holm, y.better, z.equivalent) == (None, None, 0.04, better, None)
    assert [each.verdict for each in (x, y, z)] == ["exploratory", "different", "exploratory"]


def test_a_condition_without_ratings_leaves_the_other_pairs_tested():
    found = differences(of("detail")[0], [*CONDITIONS, "new"])
    assert [each.undefined for each in found] == [None, *["there are no ratings of new"] * 2]
