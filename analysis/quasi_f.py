"""The headline test: a quasi-F that treats both participants and items as samples.

The difference between two conditions is a weighted sum of the scores, so its variance follows from three components:
participant x condition, item x condition and the residual. Each is estimated from the mean square that it adds to a
fit of everything else (Henderson's method III), and Satterthwaite's formula gives the degrees of freedom. In a
complete Latin square this is by-participant + by-item - residual. With dropouts the coefficients change to suit.

A sample that is nested in the conditions has one component per condition, as in Welch's test. A sparse design, in
which that fit would absorb most ratings or take cubic time, uses a two-way cluster-robust variance instead.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from analysis.least_squares import FactorFit, SparseTwoWayFit
from analysis.stats.clustering import ClusteredVariance
from analysis.table import Floats, Ints, Undefined, renumber

Method = Literal["quasi-F", "cluster-robust"]

MAX_DENSE_LEVELS = 200
"""Above this many participants and items, mean squares are used only if a quarter of all their pairs are rated."""
MIN_RESIDUAL_SHARE = 0.25
"""Mean squares need this many residual degrees of freedom per rating, unless clusters are too few."""
MIN_CLUSTERS = 10
MIN_RETAINED_INFORMATION = 0.25
"""Item effects are fitted only if they leave this share of the information on the difference."""
PAIRED_SHARE = 0.8
_NOTHING = 1e-9


@dataclass(frozen=True)
class Estimates:
    """One value of each per run. Where the scores do not vary, `se` is 0 and all that follows from it is NaN."""

    difference: Floats
    se: Floats
    df: Floats

    @property
    def p(self) -> Floats:
        p: Floats = 2 * stdtr(self.df, -np.abs(self.difference) / np.where(self.se > 0, self.se, np.nan))
        return p

    @property
    def half_width(self) -> Floats:
        """Of the 95% interval."""
        width: Floats = stdtrit(self.df, 0.975) * self.se
        return width


@dataclass(frozen=True)
class _Sample:
    """The participants, or the items."""

    name: str
    levels: Ints
    cells: Ints
    """Its levels crossed with the condition."""
    own_effects: list[Ints]
    """Its levels, if they meet both conditions and so serve as their own controls. Otherwise nothing."""

    @classmethod
    def of(cls, name: str, levels: Ints, condition: Ints) -> _Sample:
        levels = renumber(levels)
        share = np.bincount(levels, condition) / np.bincount(levels)
        meets_both = ((share > 0) & (share < 1))[levels]
        return cls(name, levels, renumber(2 * levels + condition), [levels] if meets_both.mean() >= 0.5 else [])

    @property
    def level_count(self) -> int:
        return int(self.levels.max()) + 1

    @property
    def repeated(self) -> bool:
        """With one rating a cell, its variance is part of the residual."""
        return bool(self.cells.max() + 1 < len(self.cells))

    @property
    def all_effects(self) -> list[Ints]:
        return [self.cells] if self.repeated else self.own_effects


@dataclass(frozen=True)
class _Term:
    """A mean square: what the full fit explains beyond `reduced`. `coefficient` times it is a part of the variance."""

    reduced: FactorFit
    df: int
    coefficient: float


class _MeanSquares:
    """The variance of a weighted sum of the scores, by Henderson's method III."""

    def __init__(self, full: FactorFit, people: _Sample, items: _Sample, second: Ints, weights: Floats) -> None:
        self._full, self._second, self._weights = full, second, weights
        self._terms = [
            self._fit_terms(sample, other) for sample, other in ((people, items), (items, people)) if sample.repeated
        ]
        if full.df < 1:
            raise Undefined("there are too few ratings to estimate their noise")
        if not (people.repeated or items.repeated) and min(np.bincount(renumber(second))) < 2:
            raise Undefined("it takes at least two ratings of each condition")

    def _fit_terms(self, sample: _Sample, other: _Sample) -> list[_Term]:
        if sample.own_effects:
            reductions = [(np.ones(len(self._second), dtype=bool), sample.levels)]
        else:
            conditions = [self._second == condition for condition in np.unique(self._second)]
            reductions = [(rows, renumber(np.where(rows, -1, sample.cells))) for rows in conditions]
        terms = []
        for rows, merged_cells in reductions:
            reduced = FactorFit([self._second, merged_cells, *other.all_effects])
            if (df := reduced.df - self._full.df) < 1:
                raise Undefined(f"too few {sample.name} share their ratings to show how {sample.name} differ")
            exposure = (np.bincount(sample.cells, self._weights * rows) ** 2).sum()
            terms.append(_Term(reduced, df, exposure * df / reduced.unexplained(sample.cells)))
        return terms

    def estimate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the variance and its degrees of freedom for each column of the (ratings, runs) `scores`."""
        squares = self._full.residuals(scores) ** 2
        residual_ss = squares.sum(axis=0)
        residual = residual_ss / self._full.df
        parts, dfs, pooling_excess = [], [], np.zeros_like(residual)
        for terms in self._terms:
            added = np.array([(term.reduced.residuals(scores) ** 2).sum(axis=0) - residual_ss for term in terms])
            term_dfs, coefficients = np.array([(term.df, term.coefficient) for term in terms]).T
            # No variance component is negative, so no mean square is less than the residual.
            separate = coefficients[:, None] * np.maximum(added / term_dfs[:, None], residual)
            # Near an end of the scale, a small group that scores unusually well also varies unusually little.
            pooled = coefficients.sum() * added.sum(axis=0) / term_dfs.sum()
            pooling_excess += (pooled - separate.sum(axis=0)).clip(min=0)
            if 2 * term_dfs.min() < term_dfs.max():
                # Welch's degrees of freedom are too many whenever the variance of a small group is underestimated.
                separate, term_dfs = separate.sum(axis=0, keepdims=True), term_dfs.min(keepdims=True)
            parts += list(separate)
            dfs += list(term_dfs)
        remainder = self._weights @ self._weights - sum(term.coefficient for terms in self._terms for term in terms)
        if remainder > _NOTHING * (self._weights @ self._weights):
            residual_parts, residual_dfs = self._split_residual(squares, remainder)
            pooling_excess += (remainder * residual - sum(residual_parts)).clip(min=0)
        else:
            residual_parts, residual_dfs = [remainder * residual], [self._full.df]
        parts, dfs = parts + residual_parts, dfs + residual_dfs
        variance = np.sum(parts, axis=0)
        variance[variance < _NOTHING**2] = np.nan
        satterthwaite = variance**2 / sum(part**2 / df for part, df in zip(parts, dfs, strict=True))
        # The subtraction can take the formula below the degrees of freedom of its weakest part, which wastes power.
        return variance + pooling_excess, satterthwaite.clip(min=max(1, min(dfs)))

    def _split_residual(self, squares: Floats, coefficient: float) -> tuple[list[Floats], list[float]]:
        """Return each condition's part of `coefficient` times the residual mean square, and its degrees of freedom."""
        conditions = [self._second == condition for condition in np.unique(self._second)]
        free_rows = [max(int(rows.sum()) - 1, 1) for rows in conditions]
        dfs = [self._full.df * count / sum(free_rows) for count in free_rows]
        shares = [(self._weights[rows] ** 2).sum() / (self._weights @ self._weights) for rows in conditions]
        means = [squares[rows].sum(axis=0) / df for rows, df in zip(conditions, dfs, strict=True)]
        return [coefficient * share * mean for share, mean in zip(shares, means, strict=True)], dfs


class _ClusterRobust:
    """The two-way cluster-robust variance, floored at that of independent residuals."""

    def __init__(self, clustered: ClusteredVariance, fit: SparseTwoWayFit, weights: Floats, *, paired: bool) -> None:
        self._clustered, self._fit, self._weights, self._paired = clustered, fit, weights, paired
        if clustered.cluster_count < 2 - _NOTHING:
            raise Undefined("it takes at least two participants and two items under each condition")

    def estimate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the variance and its degrees of freedom for each column of the (ratings, runs) `scores`."""
        variance = self._clustered.estimate(scores)
        if self._fit.df > MIN_CLUSTERS:
            floor = self._weights @ self._weights * (self._fit.compute_residuals(scores) ** 2).sum(axis=0)
            # Unless the scores are paired differences, the fit has left the effect of the condition in the residuals.
            effect, effect_df = (0, 0) if self._paired else ((self._weights @ scores) ** 2, 1)
            variance = np.maximum(variance, (floor - effect) / (self._fit.df - effect_df))
        variance[variance < _NOTHING * (self._weights @ self._weights)] = np.nan
        return variance, np.full(len(variance), self._clustered.cluster_count - 1)


def _paired_rows(participant: Ints, item: Ints, second: Ints) -> tuple[Ints, Ints] | None:
    """If people mostly rated an item under both conditions: the rows of their first and their second ratings."""
    cell, rows = participant * (item.max() + 1) + item, [np.flatnonzero(second == each) for each in (0, 1)]
    both, in_first, in_second = np.intersect1d(cell[rows[0]], cell[rows[1]], return_indices=True)
    return (rows[0][in_first], rows[1][in_second]) if 2 * len(both) >= PAIRED_SHARE * len(cell) else None


def _fit_own_effects(people: _Sample, items: _Sample, second: Ints) -> tuple[SparseTwoWayFit, Floats]:
    """Return the fit of both samples' own effects, and the residuals of `second`, which weight the scores."""
    intercept = np.zeros_like(second)
    fit = SparseTwoWayFit(*[*people.own_effects, *items.own_effects, intercept, intercept][:2])
    return fit, fit.compute_residuals(second[:, None].astype(float))[:, 0]


class Comparison:
    """Who rated what under two conditions. All that does not depend on the scores is worked out once."""

    def __init__(self, participant: Ints, item: Ints, second: Ints) -> None:
        """`second` is 1 for ratings of the second condition and 0 for those of the first. Both must occur."""
        self._paired = _paired_rows(participant, item, second)
        if self._paired:
            # What a person makes of an item cancels in their two ratings of it, and must not be counted as noise.
            participant, item, second = (each[self._paired[0]] for each in (participant, item, second))
        people, items = _Sample.of("participants", participant, second), _Sample.of("items", item, second)
        for sample in people, items:
            if sample.level_count < 2:
                raise Undefined(f"it takes at least two {sample.name}")
        row_count = len(second)
        own_effects, contrast = _fit_own_effects(people, items, second)
        if people.own_effects and items.own_effects:
            # If few ratings link the items, their effects absorb the difference. They then count as noise instead.
            unfitted = replace(items, own_effects=[])
            smaller_fit, larger_contrast = _fit_own_effects(people, unfitted, second)
            if contrast @ contrast < MIN_RETAINED_INFORMATION * (larger_contrast @ larger_contrast):
                items, own_effects, contrast = unfitted, smaller_fit, larger_contrast
        self._weights = np.full(row_count, 1 / row_count) if self._paired else contrast / (contrast @ contrast)
        clustered = ClusteredVariance(people.levels, items.levels, second, self._weights)
        self._variance: _MeanSquares | _ClusterRobust
        if min(people.level_count, items.level_count) ** 2 <= max(MAX_DENSE_LEVELS**2, 4 * row_count):
            full = FactorFit([second, *people.all_effects, *items.all_effects])
            if full.df >= MIN_RESIDUAL_SHARE * row_count or clustered.cluster_count < MIN_CLUSTERS:
                self._variance = _MeanSquares(full, people, items, second, self._weights)
                return
        self._variance = _ClusterRobust(clustered, own_effects, self._weights, paired=bool(self._paired))

    @property
    def method(self) -> Method:
        return "quasi-F" if isinstance(self._variance, _MeanSquares) else "cluster-robust"

    def estimate(self, scores: Floats) -> Estimates:
        """Second minus first, from (ratings, runs) scores."""
        if self._paired:
            scores = scores[self._paired[1]] - scores[self._paired[0]]
        variance, df = self._variance.estimate(scores)
        return Estimates(self._weights @ scores, np.nan_to_num(np.sqrt(variance)), df)


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values over the first axis. A NaN, for a test that could not be made, stays in the family."""
    order = np.argsort(p, axis=0)
    steps = np.arange(len(p), 0, -1).reshape(-1, *[1] * (p.ndim - 1))
    adjusted = np.maximum.accumulate(np.take_along_axis(p, order, axis=0) * steps, axis=0).clip(max=1)
    return np.take_along_axis(adjusted, np.argsort(order, axis=0), axis=0)
