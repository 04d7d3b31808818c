"""Differences between conditions, and what may be said of each once the whole family is corrected for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from analysis.ordinal import OrdinalModel
from analysis.quasi_f import Method, holm
from analysis.stats.pair_test import PairTest, Trials
from analysis.table import SIGNIFICANCE, Interval, Scale, Undefined, codes

ContrastKey = tuple[str, str, str]
"""(criterion, a, b), with a before b in the order of the conditions."""


@dataclass(frozen=True)
class Difference:
    """b - a in scale points, net of which participants and items happened to meet each condition."""

    a: str
    b: str
    difference: float | None = None
    ci: Interval | None = None
    """Cut to the differences that the scale allows."""
    se: float | None = None
    df: float | None = None
    undefined: str | None = None
    """Why there is no interval and no test. The difference is then that of the plain means, if there are two."""
    method: Method | None = None


@dataclass(frozen=True)
class Contrast(Difference):
    p: float | None = None
    p_holm: float | None = None
    better: str | None = None
    """None unless the corrected test shows it."""
    p_equivalence: float | None = None
    p_equivalence_holm: float | None = None
    equivalent: bool | None = None
    """Whether the difference is shown to lie within the margin. None if there is no margin or no test."""
    equivalence_se: float | None = None
    """The standard error of the equivalence test, which is at least `se`."""
    primary: bool = True
    """False if the study names other contrasts as primary. It then has no corrected p and supports no claim."""
    log_odds: float | None = None
    log_odds_se: float | None = None

    @property
    def verdict(self) -> Literal["untested", "exploratory", "different", "equivalent", "inconclusive"]:
        if self.undefined:
            return "untested"
        if not self.primary:
            return "exploratory"
        return "different" if self.better else "equivalent" if self.equivalent else "inconclusive"

    def with_model(self, model: OrdinalModel) -> Contrast:
        log_odds, se = model.contrast(self.a, self.b)
        return replace(self, log_odds=log_odds, log_odds_se=se)

    def drop_tests(self) -> Difference:
        return Difference(self.a, self.b, self.difference, self.ci, self.se, self.df, self.undefined, self.method)


def compare_conditions(
    ratings: pd.DataFrame, conditions: Sequence[str], scale: Scale, margin: float | None = None
) -> list[Contrast]:
    """Test every pair of conditions on the `ratings` of one criterion, without correction."""
    condition = pd.Index(conditions).get_indexer(pd.Index(ratings["condition"]))
    trials = Trials(codes(ratings["participant"]), codes(ratings["item"]), condition)
    scores, width = ratings["score"].to_numpy(float), scale.high - scale.low
    contrasts = []
    for (first, a), (second, b) in combinations(enumerate(conditions), 2):
        if empty := [conditions[index] for index in (first, second) if not (condition == index).any()]:
            contrasts.append(
                Contrast(a, b, undefined="there are no ratings" + ("" if empty[1:] else f" of {empty[0]}"))
            )
            continue
        try:
            test = PairTest(trials, first, second, scale, margin)
            result = test.run(scores[:, None])
            if not result.se[0]:
                raise Undefined("the scores show no variation to judge a difference against")
        except Undefined as reason:
            plain = float(scores[condition == second].mean() - scores[condition == first].mean())
            contrasts.append(Contrast(a, b, plain, undefined=str(reason)))
            continue
        low, centre, high = (result.difference + np.array([-1, 0, 1]) * result.half_width).clip(-width, width).tolist()
        contrasts.append(
            Contrast(
                a,
                b,
                difference=centre,
                ci=(low, high),
                se=float(result.se[0]),
                df=float(result.df[0]),
                method=test.method,
                p=float(result.p[0]),
                p_equivalence=_convert_nan(result.p_equivalence[0]),
                equivalence_se=_convert_nan(result.equivalence_se[0]),
            )
        )
    return contrasts


def correct_family(
    contrasts: Mapping[str, list[Contrast]], scale: Scale, primary: Collection[ContrastKey] = ()
) -> dict[str, list[Contrast]]:
    """Apply Holm's correction over the `primary` contrasts, or over all if none is named. Both are by criterion."""
    by_key = {(criterion, pair.a, pair.b): pair for criterion, pairs in contrasts.items() for pair in pairs}
    family = [key for key in by_key if key in primary or not primary]
    p_values = np.array([(by_key[key].p, by_key[key].p_equivalence) for key in family], dtype=float).reshape(-1, 2)
    corrected = {
        key: _apply_correction(by_key[key], scale, *map(_convert_nan, row))
        for key, row in zip(family, holm(p_values), strict=True)
    }
    return {
        criterion: [corrected.get((criterion, pair.a, pair.b), replace(pair, primary=False)) for pair in pairs]
        for criterion, pairs in contrasts.items()
    }


def _apply_correction(pair: Contrast, scale: Scale, p_holm: float | None, equivalence_holm: float | None) -> Contrast:
    leader = pair.b if scale.sign * (pair.difference or 0) > 0 else pair.a
    return replace(
        pair,
        p_holm=p_holm,
        better=leader if p_holm is not None and p_holm < SIGNIFICANCE else None,
        p_equivalence_holm=equivalence_holm,
        equivalent=None if equivalence_holm is None else equivalence_holm < SIGNIFICANCE,
    )


def _convert_nan(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
