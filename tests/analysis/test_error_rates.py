"""Seeded simulations of awkward designs, and reference results. benchmarks/false_positives.py has the full grid."""

import numpy as np
import pytest
from scipy import stats

from analysis.correlations import rank_within
from analysis.least_squares import FactorFit, SparseTwoWayFit
from analysis.simulation import Design
from analysis.stats.correlation import estimate_correlation
from analysis.stats.pair_test import PairTest
from analysis.table import Scale, Undefined, renumber
from study.score_model import Population

SCALE, RUNS, MAX_FALSE_RATE = Scale(1, 5, "low"), 2000, 0.065
CEILING = (2.0, 3.5, 4.5, 5.5)


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def create_nested_design(larger, smaller, other_count, *, nested_items=False):
    nested, other = np.indices((larger + smaller, other_count)).reshape(2, -1)
    return Design(*((other, nested) if nested_items else (nested, other)), (nested >= larger) * 1)


def test_participants_nested_in_conditions_get_welchs_test(generator):
    design = create_nested_design(12, 8, 6)
    means = generator.normal(0, np.where(np.arange(20) < 12, 1, 3))
    noise = generator.normal(0, 1e-4, len(design.item))
    result = PairTest(design, 0, 1, SCALE).run((means[design.participant] + noise)[:, None])
    welch = stats.ttest_ind(means[12:], means[:12], equal_var=False)
    assert (result.p[0], result.df[0]) == pytest.approx((welch.pvalue, welch.df), rel=1e-3)


@pytest.mark.parametrize(("larger", "smaller", "nested_items"), [(20, 4, False), (40, 10, False), (30, 5, True)])
def test_a_small_group_with_a_large_spread_causes_no_false_differences(larger, smaller, nested_items, generator):
    design = create_nested_design(larger, smaller, 10, nested_items=nested_items)
    levels = design.item if nested_items else design.participant
    effects = generator.normal(0, 1, (larger + smaller, RUNS))[levels] * (1 + 2 * design.condition[:, None])
    result = PairTest(design, 0, 1, SCALE).run(effects + generator.normal(0, 1, effects.shape))
    assert 0.03 < (result.p < 0.05).mean() <= MAX_FALSE_RATE


def test_a_condition_with_one_participant_is_not_tested():
    with pytest.raises(Undefined, match="too few participants"):
        PairTest(create_nested_design(10, 1, 10), 0, 1, SCALE)


@pytest.mark.parametrize(("participants", "items"), [(14, 10), (14, 20), (60, 30)])
def test_rare_failures_cause_no_false_equivalence(participants, items, generator):
    design = Design.latin_square(participants, items, 2)
    scores = design.draw_scores(Population(thresholds=(3.5, 5, 6, 7)), 500, generator)
    fails = (generator.random((items, 500)) < 0.08)[design.item] & (design.condition == 1)[:, None]
    result = PairTest(design, 0, 1, SCALE, margin=0.3).run(np.where(fails, 5, scores))
    assert result.difference.mean() > 0.29
    assert (result.p_equivalence < 0.05).mean() <= MAX_FALSE_RATE


def test_a_gap_at_the_margin_near_a_ceiling_is_not_called_equivalent_but_no_gap_is(generator):
    design, population = create_nested_design(80, 20, 20), Population(thresholds=CEILING)
    test = PairTest(design, 0, 1, SCALE, margin=0.8)
    false, true = (
        test.run(design.draw_scores(population.with_differences([0, gap]), 500, generator)).p_equivalence < 0.05
        for gap in (0.8, 0)
    )
    assert false.mean() <= MAX_FALSE_RATE
    assert true.mean() > 0.8


def test_in_the_middle_of_the_scale_equivalence_is_the_textbook_test(generator):
    design = Design.latin_square(14, 80, 2)
    population = Population(thresholds=(-2.4, -0.7, 0.7, 2.4), participant_condition=0.6)
    result = PairTest(design, 0, 1, SCALE, margin=0.3).run(design.draw_scores(population, 50, generator))
    textbook = stats.t.sf((0.3 - np.abs(result.difference)) / result.se, result.df)
    assert (result.p_equivalence >= textbook - 1e-12).all()
    assert result.p_equivalence == pytest.approx(textbook, abs=0.01)


def test_a_sparse_design_is_tested_with_an_unbiased_standard_error(generator):
    design = Design.latin_square(240, 400, 4, each=8)
    test = PairTest(design, 0, 1, SCALE)
    result = test.run(design.draw_scores(Population(effects=(0,) * 4, item_condition=0.9), 800, generator))
    assert test.method == "cluster-robust"
    assert result.se.mean() == pytest.approx(result.difference.std(), rel=0.06)
    assert 0.03 < (result.p < 0.05).mean() <= MAX_FALSE_RATE


@pytest.mark.parametrize("seed", range(5))
def test_the_sparse_fit_matches_the_dense_one(seed):
    generator = np.random.default_rng(seed)
    first, second = (renumber(generator.integers(0, count, 60)) for count in generator.integers(1, 50, 2))
    values, sparse, dense = generator.normal(size=(60, 3)), SparseTwoWayFit(first, second), FactorFit([first, second])
    assert sparse.df == dense.df
    assert sparse.compute_residuals(values) == pytest.approx(dense.residuals(values), abs=1e-8)


@pytest.mark.parametrize("items_per_participant", [4, 6, 8])
def test_a_simulated_subset_never_repeats_an_item_and_gives_all_items_evenly(items_per_participant):
    design = Design.latin_square(30, 22, 2, each=items_per_participant)
    assert len(set(zip(design.participant, design.item, strict=True))) == 30 * items_per_participant
    assert np.ptp(np.bincount(2 * design.item + design.condition)) <= 1


def compute_false_correlation_rate(design, measure, generator):
    scores, groups = design.draw_scores(Population(), RUNS, generator), np.zeros_like(design.item)
    ranks = [rank_within(values, groups) for values in (measure[design.item], scores)]
    return (estimate_correlation(design.participant, design.item, *ranks).p < 0.05).mean()


def test_four_wrong_answers_among_forty_cause_no_false_correlation(generator):
    measure = np.tile(np.arange(40) >= 4, (RUNS, 1)).T * 100.0
    assert compute_false_correlation_rate(Design.latin_square(8, 40, 2), measure, generator) <= MAX_FALSE_RATE


def test_raters_in_separate_batches_cause_no_false_correlation(generator):
    batch, rater, item = np.indices((4, 3, 15)).reshape(3, -1)
    design = Design(batch * 3 + rater, batch * 15 + item, (rater + item) % 2)
    measure = generator.random((60, RUNS)) + 2 * generator.random((4, RUNS)).repeat(15, axis=0)
    assert 0.02 < compute_false_correlation_rate(design, measure, generator) <= MAX_FALSE_RATE


def test_a_chain_of_participants_and_items_is_still_tested(generator):
    """Participant n rates items n and n + 1, so fitted item effects would absorb the whole difference."""
    participant, condition = np.indices((100, 2)).reshape(2, -1)
    design = Design(participant, participant + condition, condition)
    test = PairTest(design, 0, 1, SCALE)
    false, true = (test.run(design.draw_scores(Population(effects=(0, x)), RUNS, generator)).p < 0.05 for x in (0, 1.2))
    assert false.mean() <= MAX_FALSE_RATE
    assert true.mean() > 0.8
