"""How often each claim of the findings is false, in simulated studies of regular and of awkward designs.

    python benchmarks/false_positives.py [--runs 4000] [--claims difference equivalence correlation] [--designs REGEX]

Each rate is the share of studies with an uncorrected p < .05, which Holm's correction can only lower. The exit status
is 1 if a rate is above 6.5%, or if the power of the paper's design is below 80%.
"""

import argparse
import re
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy.stats import ttest_ind
from threadpoolctl import threadpool_limits

from analysis.correlations import rank_within
from analysis.simulation import Design
from analysis.stats.correlation import estimate_correlation
from analysis.stats.pair_test import PairTest
from analysis.table import Scale
from study.score_model import Population

MAX_FALSE_RATE, MIN_POWER = 0.065, 0.8
EFFECT, MARGIN, SCALE = 0.7, 0.3, Scale(1, 5, "low")
"""The effect is in log odds, the margin in scale points."""
INTERACTIONS = [(0, 0), (0.3, 0.5), (0.6, 0.9), (0, 0.9), (0.6, 0)]
"""The SDs of participant x condition and item x condition."""
CEILING = (2.0, 3.5, 4.5, 5.5)
"""Thresholds at which four in five ratings are 1."""
SCORES_PER_BATCH = 1_000_000
PAPER = "14 x 40"


def select_trials(design, rows):
    return Design(design.participant[rows], design.item[rows], design.condition[rows])


def build_ragged_design(generator):
    """Groups of 8, 6 and 5 on 40 items. A third of the people stop somewhere in their own order of trials."""
    design = Design.latin_square(24, 40, 3)
    stops = np.where(generator.random(24) < 1 / 3, generator.integers(3, 40, 24), 40)
    stops[[17, 19, 20, 22, 23]] = 0
    position = generator.permuted(np.tile(np.arange(40), (24, 1)), axis=1).ravel()
    return select_trials(design, position < stops[design.participant])


def build_nested_design(sample, larger, smaller, other_count):
    """Each level of `sample` meets one condition, the smaller group the second, and all levels of the other sample."""
    nested, other = np.indices((larger + smaller, other_count)).reshape(2, -1)
    return Design(*((nested, other) if sample == "participant" else (other, nested)), (nested >= larger) * 1)


def build_batched_design(batch_count, raters, items):
    """Each batch of `items` items has its own `raters` participants."""
    batch, rater, item = np.indices((batch_count, raters, items)).reshape(3, -1)
    return Design(batch * raters + rater, batch * items + item, (rater + item) % 2)


def build_chained_design(generator):
    """Each participant rates one item under each condition, and each item is rated at most once under each."""
    first = generator.permutation(220)[:200]
    second = generator.permutation(220)
    second = np.where(second[:200] == first, second[200], second[:200])
    item = np.unique(np.concatenate([first, second]), return_inverse=True)[1]
    return Design(np.tile(np.arange(200), 2), item, np.arange(2).repeat(200))


def build_designs():
    square = Design.latin_square(22, 40, 2)
    return {
        PAPER: Design.latin_square(14, 40, 2),
        "14 x 10": Design.latin_square(14, 10, 2),
        "14 x 20": Design.latin_square(14, 20, 2),
        "14 x 80": Design.latin_square(14, 80, 2),
        "60 x 30": Design.latin_square(60, 30, 2),
        "60 x 40": Design.latin_square(60, 40, 2),
        "60 x 80": Design.latin_square(60, 80, 2),
        "6 x 12": Design.latin_square(6, 12, 2),
        "groups of 11 and 3": select_trials(square, (square.participant % 2 == 0) | (square.participant < 6)),
        "19 x 40, ragged, 3 conditions": build_ragged_design(np.random.default_rng(0)),
        "30 x 20 of 100": Design.latin_square(30, 100, 2, each=20),
        "60 x 4 of 80": Design.latin_square(60, 80, 2, each=4),
        "350 x 8 of 500, 4 conditions": Design.latin_square(350, 500, 4, each=8),
        "9 x 12, each under both": Design(*np.indices((9, 12, 2)).reshape(3, -1)),
        "4 batches of 4 x 10": build_batched_design(4, 4, 10),
        "10 batches of 3 x 8": build_batched_design(10, 3, 8),
        "between people, 10 v 10": build_nested_design("participant", 10, 10, 40),
        "between people, 20 v 4": build_nested_design("participant", 20, 4, 40),
        "between people, 40 v 10": build_nested_design("participant", 40, 10, 40),
        "between people, 120 v 30": build_nested_design("participant", 120, 30, 40),
        "one rating a person, 48 v 12": Design(np.arange(60), np.arange(60) % 12, (np.arange(60) >= 48) * 1),
        "nested items, 30 v 5": build_nested_design("item", 30, 5, 14),
        "nested items, 120 v 30": build_nested_design("item", 120, 30, 14),
        "200 x 2 of 220": build_chained_design(np.random.default_rng(0)),
    }


def create_population(design, **settings):
    return Population(effects=(0,) * (design.condition.max() + 1), **settings)


def draw_unequal_spread(design, runs, generator):
    """Equal means in the middle of the scale. Participants and items vary three times as much in condition 1."""
    population = create_population(design, thresholds=(-2.4, -0.7, 0.7, 2.4), participant=0.5, item=0.5)
    level_effects = sum(
        population.draw_level_effects(sample, levels.max() + 1, runs, generator)[levels, design.condition]
        for sample, levels in (("participant", design.participant), ("item", design.item))
    )
    spread = np.where(design.condition == 1, 3, 1)[:, None]
    return population.draw_scores(design.condition, spread * level_effects, generator)


def draw_rare_failures(design, sample, share, runs, generator):
    """Nearly all scores are 1, but condition 1 gets a 5 from a `share` of the levels of `sample`: gap 3.9 * share."""
    scores = design.draw_scores(create_population(design, thresholds=(3.5, 5, 6, 7)), runs, generator)
    levels = getattr(design, sample)
    fails = (generator.random((levels.max() + 1, runs)) < share)[levels] & (design.condition == 1)[:, None]
    return np.where(fails, 5.0, scores)


def create_gap_sampler(design, gap, *, condition=1, **settings):
    population = create_population(design, **settings)
    differences = [gap * (index == condition) for index in range(len(population.effects))]
    return partial(design.draw_scores, population.with_differences(differences))


def measure_rate(design, draw_scores, compute_p, runs, generator):
    """Return the share of runs with p < .05. Of several tests, which `compute_p` returns as rows, the highest."""
    batch = max(1, SCORES_PER_BATCH // len(design.item))
    p = [np.atleast_2d(compute_p(draw_scores(min(batch, runs - done), generator))) for done in range(0, runs, batch)]
    return (np.hstack(p) < 0.05).mean(axis=1).max()


def measure_differences(design, measure):
    pairs = list(combinations(range(design.condition.max() + 1), 2))[:3]
    tests = [PairTest(design, a, b, SCALE) for a, b in pairs]

    def compute_p(scores):
        return [test.run(scores).p for test in tests]

    def compute_pooled_p(scores):
        return ttest_ind(scores[design.condition == 0], scores[design.condition == 1]).pvalue

    samplers = {
        f"({people}, {items})": create_gap_sampler(design, 0, participant_condition=people, item_condition=items)
        for people, items in INTERACTIONS
    }
    samplers["unequal spread"] = partial(draw_unequal_spread, design)
    samplers["ceiling"] = create_gap_sampler(design, 0, thresholds=CEILING)
    population = create_population(design)
    effect = replace(population, effects=(0, EFFECT, *population.effects[2:]))
    return {name: measure(sampler, compute_p) for name, sampler in samplers.items()}, {
        "power": measure(partial(design.draw_scores, effect), lambda scores: tests[0].run(scores).p),
        "pooled t-test at (0.6, 0.9)": measure(samplers["(0.6, 0.9)"], compute_pooled_p),
    }


def measure_equivalence(design, measure):
    test = PairTest(design, 0, 1, SCALE, MARGIN)

    def compute_p(scores):
        return test.run(scores).p_equivalence

    samplers = {
        "gap at the margin": create_gap_sampler(design, MARGIN),
        "the same at a ceiling": create_gap_sampler(design, MARGIN, thresholds=CEILING),
        "the same, first worse": create_gap_sampler(design, MARGIN, condition=0, thresholds=CEILING),
        "fails on 10% of items": partial(draw_rare_failures, design, "item", 0.1),
        "on 7.7% of items": partial(draw_rare_failures, design, "item", 0.077),
        "for 7.7% of people": partial(draw_rare_failures, design, "participant", 0.077),
    }
    return {name: measure(sampler, compute_p) for name, sampler in samplers.items()}, {
        "power": measure(create_gap_sampler(design, 0), compute_p),
        "power at a ceiling": measure(create_gap_sampler(design, 0, thresholds=CEILING), compute_p),
    }


def measure_correlations(design, measure):
    item_count, generator = design.item.max() + 1, np.random.default_rng(1)
    participant = np.unique(design.participant, return_inverse=True)[1]

    def draw_uniform(scores):
        return generator.random((item_count, scores.shape[1]))[design.item]

    def draw_few_wrong(scores):
        return (generator.random((item_count, scores.shape[1])).argsort(axis=0) >= item_count / 10)[design.item] * 1.0

    def draw_by_batch(scores):
        """Neighbouring items have similar values, as when batches of items come from different sources."""
        return draw_uniform(scores) + 2 * generator.random((item_count, scores.shape[1]))[design.item * 4 // item_count]

    def draw_by_condition(scores):
        return draw_uniform(scores) ** (1 + 3 * design.condition[:, None])

    def compute_p(draw_measure, scores, *, within=False):
        groups = design.condition * within
        ranks = [rank_within(values, groups) for values in (draw_measure(scores), scores)]
        return estimate_correlation(participant, design.item, *ranks).p

    def draw_related(scores):
        """The measure correlates at about 0.5 with an item's mean score."""
        means = np.array([np.bincount(design.item, run) for run in scores.T]).T / np.bincount(design.item)[:, None]
        return (means / means.std(axis=0) + generator.normal(0, 3**0.5, means.shape))[design.item]

    usual, ceiling = create_gap_sampler(design, 0), create_gap_sampler(design, 0, thresholds=CEILING)
    return {
        "continuous": measure(usual, partial(compute_p, draw_uniform)),
        "a tenth wrong": measure(usual, partial(compute_p, draw_few_wrong)),
        "the same at a ceiling": measure(ceiling, partial(compute_p, draw_few_wrong)),
        "differs by batch": measure(usual, partial(compute_p, draw_by_batch)),
        "within conditions": measure(
            create_gap_sampler(design, 0.8, thresholds=CEILING), partial(compute_p, draw_by_condition, within=True)
        ),
    }, {"power": measure(usual, partial(compute_p, draw_related))}


CLAIMS = {"difference": measure_differences, "equivalence": measure_equivalence, "correlation": measure_correlations}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--claims", nargs="+", choices=CLAIMS, default=list(CLAIMS))
    parser.add_argument("--designs", default="", metavar="REGEX", help="only the designs whose name matches")
    options, missed = parser.parse_args(), []
    for claim in options.claims:
        designs = [entry for entry in enumerate(build_designs().items()) if re.search(options.designs, entry[1][0])]
        for index, (name, design) in designs:
            measure = partial(measure_rate, design, runs=options.runs, generator=np.random.default_rng(index))
            false_rates, others = CLAIMS[claim](design, measure)
            rates = false_rates | others
            if index == designs[0][0]:
                print(f"\n| {claim} | {' | '.join(rates)} |\n|{'---|' * (len(rates) + 1)}")
            print(f"| {name} | {' | '.join(f'{100 * rate:.1f}' for rate in rates.values())} |", flush=True)
            missed += [f"{claim}, {name}, {case}" for case, rate in false_rates.items() if rate > MAX_FALSE_RATE]
            if (claim, name) == ("difference", PAPER) and others["power"] < MIN_POWER:
                missed.append(f"power, {name}")
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nEvery target is met.")
    return bool(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(int(main()))
