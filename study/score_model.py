"""The one model of simulated scores, which both `simulate_participants` and `plan_study` draw from.

A score is a latent logistic variable, cut at thresholds. Its mean is the sum of the condition's effect and of normal
effects for participant, item, participant x condition and item x condition.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from xaistudy.errors import UserError

MAX_LOG_ODDS = 200
MAX_SD = 20


@dataclass(frozen=True)
class Population:
    """On the logit scale. The defaults are assumptions, which give an agreement near the paper's alpha of 0.23."""

    effects: tuple[float, ...] = (0.0, 0.0)
    thresholds: tuple[float, ...] = (-1.6, 0.3, 1.5, 3.1)
    scores: tuple[float, ...] = (1, 2, 3, 4, 5)
    participant: float = 0.8
    """This and the next three are standard deviations."""
    item: float = 1.05
    participant_condition: float = 0.3
    item_condition: float = 0.5

    @property
    def standard_deviations(self) -> tuple[float, float, float, float]:
        return self.participant, self.item, self.participant_condition, self.item_condition

    def draw_level_effects(
        self, sample: Literal["participant", "item"], level_count: int, runs: int, generator: np.random.Generator
    ) -> NDArray[np.float64]:
        """Return (levels, conditions, runs): each level's own effect plus its interaction with the condition."""
        own, interaction = self.standard_deviations[1::2] if sample == "item" else self.standard_deviations[::2]
        own_effects = generator.normal(0, own, (level_count, 1, runs))
        return generator.normal(own_effects, interaction, (level_count, len(self.effects), runs))

    def draw_scores(
        self, condition: NDArray[np.intp], level_effects: NDArray[np.float64], generator: np.random.Generator
    ) -> NDArray[np.float64]:
        """Return (trials, runs) scores, given each trial's condition and the sum of its level effects."""
        latent = generator.logistic(np.array(self.effects)[condition, None] + level_effects)
        scores: NDArray[np.float64] = np.array(self.scores, dtype=float)[np.searchsorted(self.thresholds, latent)]
        return scores

    @classmethod
    def assumed(
        cls, scores: Sequence[float], conditions: int, best: Literal["low", "high"], spreads: Sequence[float] = ()
    ) -> Self:
        """The default thresholds, stretched to these `scores` and mirrored so that they lean towards the `best` end.

        `spreads` replace the four standard deviations.
        """
        if not all(0 <= spread <= MAX_SD for spread in spreads):
            raise UserError(f"--sd takes standard deviations in log odds, from 0 to {MAX_SD}")
        known = np.array([-3.5, *cls.thresholds, 4.7])
        thresholds = np.interp(np.arange(1, len(scores)) / len(scores), np.linspace(0, 1, len(known)), known)
        if best == "high":
            thresholds = -thresholds[::-1]
        return cls((0.0,) * conditions, tuple(thresholds.tolist()), tuple(scores), *spreads)

    def mean_score(self, effect: float) -> float:
        weights, exceedance = self._compute_exceedance(effect)
        return float(self.scores[0] + weights @ exceedance @ np.diff(self.scores))

    def compute_noise(self) -> float:
        """Return the standard deviation, in scale points, of a rating around the mean of its trial."""
        weights, exceedance = self._compute_exceedance(0)
        scores = np.array(self.scores) - self.scores[0]
        return float(np.sqrt(weights @ (exceedance @ np.diff(scores**2) - (exceedance @ np.diff(scores)) ** 2)))

    def with_differences(self, differences: Sequence[float]) -> Self:
        """Set the effects so that each condition's mean score is that of no effect plus its entry of `differences`."""
        base = self.mean_score(0)
        for points in differences:
            if not self.scores[0] < base + points < self.scores[-1]:
                raise UserError(
                    f"an effect of {abs(points):g} points from a mean of {base:.1f} leaves the scale; use a smaller one"
                )
        effects = [
            _find_root(self.mean_score, base + points, -MAX_LOG_ODDS, MAX_LOG_ODDS) if points else 0.0
            for points in differences
        ]
        return replace(self, effects=tuple(effects))

    def with_advantages(self, points: Sequence[float], best: Literal["low", "high"]) -> Self:
        """Set the effects so that each condition is better by its entry of `points`."""
        return self.with_differences([value if best == "high" else -value for value in points])

    def with_noise(self, points: float) -> Population:
        """Rescale the logistic noise so that `compute_noise` gives `points`. Set the effects afterwards."""

        def rescale(log_factor: float) -> Population:
            # Noise that is larger by a factor equals everything else being smaller by that factor.
            factor = np.exp(-log_factor)
            spreads = (float(factor * spread) for spread in self.standard_deviations)
            return Population(self.effects, tuple((factor * np.array(self.thresholds)).tolist()), self.scores, *spreads)

        if points >= (largest := rescale(3).compute_noise()):
            raise UserError(f"noise: {points:g} points is more than this scale allows; use less than {largest:.2f}")
        return rescale(_find_root(lambda log_factor: rescale(log_factor).compute_noise(), points, -2.5, 3))

    def _compute_exceedance(self, effect: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return quadrature weights over the random effects, and at each node the chance to exceed each threshold."""
        nodes = np.linspace(-7, 7, 701)
        weights = np.exp(-(nodes**2) / 2)
        latent = effect + np.linalg.norm(self.standard_deviations) * nodes[:, None] - np.array(self.thresholds)
        return weights / weights.sum(), (1 + np.tanh(latent / 2)) / 2


def _find_root(function: Callable[[float], float], value: float, low: float, high: float) -> float:
    """Return where the increasing `function` equals `value`, or the nearer bound if it never does."""
    if function(low) >= value:
        return low
    return float(brentq(lambda x: function(x) - value, low, high)) if function(high) > value else high
