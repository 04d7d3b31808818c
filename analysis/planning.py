"""Power by number of participants and items: the share of simulated studies in which the report would find it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, groupby, product
from typing import Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.contrasts import ContrastKey
from analysis.evidence import Evidence
from analysis.ordinal import TERMS, OrdinalModel, fit_ordinal
from analysis.quasi_f import holm
from analysis.simulation import Design
from analysis.stats.pair_test import PairTest
from analysis.table import MOST_POINTS, SIGNIFICANCE, Floats, Scale, Undefined
from study.effects import parse_effects
from study.score_model import Population
from xaistudy.errors import UserError

MAX_TRIALS = 200_000
"""Of one simulated study."""
LOGISTIC_VARIANCE = np.pi**2 / 3
_SCORES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Assumptions:
    conditions: list[str]
    populations: dict[str, Population]
    """By criterion. The criteria are simulated independently of each other."""
    scale: Scale
    margin: float | None = None
    items_each: int | None = None
    pilot_participants: int | None = None
    simulated_pilot: bool = False
    primary: list[ContrastKey] = field(default_factory=list)
    """The contrasts that Holm's correction covers. Empty for all."""

    def with_effects(self, options: Sequence[str]) -> Assumptions:
        """Replace all effects by those of the `--effect` options."""
        effects = parse_effects(options, list(self.populations), self.conditions)
        populations = {
            name: population.with_advantages(effects[name], self.scale.best)
            for name, population in self.populations.items()
        }
        return replace(self, populations=populations)


@dataclass(frozen=True)
class Target:
    """Something true of the simulated population, which a study may or may not show."""

    criterion: str
    a: str
    b: str
    difference: float
    claim: Literal["difference", "equivalence"]


@dataclass(frozen=True)
class Power:
    participants: int
    items: int
    power: list[float] | None
    """For each target. None if a study of this size cannot be tested."""


@dataclass(frozen=True)
class Plan:
    assumptions: Assumptions
    runs: int
    seed: int
    tests: int
    """The size of the family that Holm's correction covers."""
    targets: list[Target]
    sizes: list[Power]


def assumed(conditions: list[str], criteria: Sequence[str], scale: Scale, spreads: Sequence[float] = ()) -> Assumptions:
    """No effects yet. `spreads` replace the four standard deviations."""
    if scale.high <= scale.low:
        raise UserError("a scale must rise; write its lowest score first, as in --scale 1-7")
    population = Population.assumed(_list_simulated_scores(scale), len(conditions), scale.best, spreads)
    return Assumptions(conditions, dict.fromkeys(criteria, population), scale)


def from_pilot(pilot: Evidence) -> Assumptions:
    if pilot.ratings.empty:
        raise UserError("the pilot has no ratings; run one, or plan from --effect alone")
    scores, populations = np.array(_list_simulated_scores(pilot.scale)), {}
    nearest = np.searchsorted((scores[1:] + scores[:-1]) / 2, pilot.ratings["score"].to_numpy(float))
    for name in pilot.criteria:
        ratings = pilot.ratings.assign(score=scores[nearest])[pilot.ratings["criterion"] == name]
        model = fit_ordinal(ratings, pilot.conditions)
        if list(model.effects) != pilot.conditions:
            reason = model.undefined or "a condition has no ratings"
            raise UserError(f"the pilot's ratings of {name} cannot be modelled: {reason}; plan from --effect alone")
        populations[name] = _fit_population(model, ratings)
    people = pilot.ratings["participant"].nunique()
    return Assumptions(
        pilot.conditions, populations, pilot.scale, pilot_participants=people, simulated_pilot=pilot.simulated
    )


def _list_simulated_scores(scale: Scale) -> list[float]:
    """Return the points of `scale`, or evenly spaced ones if it is continuous."""
    return np.linspace(scale.low, scale.high, MOST_POINTS).tolist() if scale.is_continuous else scale.points


def _fit_population(model: OrdinalModel, ratings: pd.DataFrame) -> Population:
    """Return the population of `model`, with each interaction variance raised by its approximate standard error.

    Those two variances decide the power, and a small pilot often estimates them as 0. Planning with an upper bound
    follows Browne (1995). The differences between the conditions stay the same in scale points.
    """
    spreads = [model.variances[term] ** 0.5 for term in TERMS]
    fitted = Population(tuple(model.effects.values()), tuple(model.thresholds), tuple(model.scores), *spreads)
    bounds = []
    for sample in "participant", "item":
        variance, cell_count = model.variances[f"{sample}:condition"], ratings.groupby([sample, "condition"]).ngroups
        noise = LOGISTIC_VARIANCE * cell_count / len(ratings)
        df = max(cell_count - ratings[sample].nunique() - len(model.effects) + 1, 0) or cell_count - len(model.effects)
        bounds.append(float(np.sqrt(variance + (variance + noise) * np.sqrt(2 / max(df, 1)))))
    raised = replace(fitted, participant_condition=bounds[0], item_condition=bounds[1])
    return raised.with_differences([fitted.mean_score(effect) - fitted.mean_score(0) for effect in fitted.effects])


def plan(
    assumptions: Assumptions,
    participants: Sequence[int],
    items: Sequence[int],
    *,
    runs: int = 1000,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> Plan:
    conditions, each = len(assumptions.conditions), assumptions.items_each
    if conditions < 2:
        raise UserError("there is nothing to plan: a comparison takes two conditions")
    width = assumptions.scale.high - assumptions.scale.low
    if assumptions.margin is not None and not 0 < assumptions.margin < width:
        raise UserError(f"--margin is in scale points: it must be above 0 and less than the whole scale, {width}")
    if min(*participants, *items, each or conditions) < conditions:
        raise UserError(f"a Latin square of {conditions} conditions takes at least as many participants and items")
    if max(participants) * min(max(items), each or MAX_TRIALS) > MAX_TRIALS:
        raise UserError(f"a study of more than {MAX_TRIALS:,} trials is too large to simulate; try smaller sizes")
    family = [
        (name, first, second)
        for name in assumptions.populations
        for (first, a), (second, b) in combinations(enumerate(assumptions.conditions), 2)
        if {(name, a, b), (name, b, a)} & set(assumptions.primary) or not assumptions.primary
    ]
    if len(family) < len(assumptions.primary):
        raise UserError("the pilot lacks a condition or criterion of the study's primary contrasts; use their names")
    targets = [(index, target) for index, test in enumerate(family) for target in _targets(assumptions, *test)]
    if not targets:
        raise UserError("there is nothing to detect; give an --effect in scale points, a --margin or a --pilot")
    sizes = []
    for people, pool in product(sorted(set(participants)), sorted(set(items))):
        progress(f"Simulating {people} participants and {pool} items")
        design, generator = (
            Design.latin_square(people, pool, conditions, each),
            np.random.default_rng([seed, people, pool]),
        )
        try:
            with threadpool_limits(1):
                sizes.append(Power(people, pool, _power(design, assumptions, family, targets, runs, generator)))
        except Undefined:
            sizes.append(Power(people, pool, None))
    return Plan(assumptions, runs, seed, len(family), [target for _, target in targets], sizes)


def _targets(assumptions: Assumptions, criterion: str, a: int, b: int) -> list[Target]:
    population = assumptions.populations[criterion]
    difference = population.mean_score(population.effects[b]) - population.mean_score(population.effects[a])
    target = Target(criterion, assumptions.conditions[a], assumptions.conditions[b], difference, "difference")
    within = abs(difference) < (assumptions.margin or 0) - 1e-9
    return [target] * bool(difference) + [replace(target, claim="equivalence")] * within


def _power(
    design: Design,
    assumptions: Assumptions,
    family: list[tuple[str, int, int]],
    targets: list[tuple[int, Target]],
    runs: int,
    generator: np.random.Generator,
) -> list[float]:
    """`targets` come with their indices in `family`. A difference counts only if it is found with the right sign."""
    pairs = {(a, b) for _, a, b in family}
    tests = {pair: PairTest(design, *pair, assumptions.scale, assumptions.margin) for pair in pairs}
    found: Floats = np.zeros(len(targets))
    batch = max(1, _SCORES_AT_ONCE // len(design.item))
    for done in range(0, runs, batch):
        results = []
        for criterion, members in groupby(family, key=lambda member: member[0]):
            scores = design.draw_scores(assumptions.populations[criterion], min(batch, runs - done), generator)
            results += [tests[a, b].run(scores) for _, a, b in members]
        different = holm(np.array([result.p for result in results])) < SIGNIFICANCE
        alike = holm(np.array([result.p_equivalence for result in results])) < SIGNIFICANCE
        for number, (index, target) in enumerate(targets):
            right_sign = results[index].difference * target.difference > 0
            found[number] += (alike[index] if target.claim == "equivalence" else different[index] & right_sign).sum()
    return [float(hits / runs) for hits in found]
