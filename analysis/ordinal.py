"""The cumulative-link mixed model that R's ordinal package writes as

clmm(score ~ condition + (1|participant) + (1|item) + (1|participant:condition) + (1|item:condition))
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logit

from analysis.laplace import Laplace
from analysis.table import Floats, Ints, Undefined, codes, renumber

TERMS = ("participant", "item", "participant:condition", "item:condition")
_MAX_VARIANCE = 400.0
_MAX_LOG_ODDS = 60.0
_MAX_SE = 20.0
_MAX_NEWTON_STEPS = 20
_NO_MAXIMUM = "the likelihood has no maximum, as happens when scores are few or almost never overlap"


@dataclass(frozen=True)
class OrdinalModel:
    """On the logit scale. A positive effect means higher scores than under the first condition."""

    effects: dict[str, float] = field(default_factory=dict)
    covariance: list[list[float]] = field(default_factory=list)
    """Of the effects, in their order."""
    scores: list[float] = field(default_factory=list)
    """Those that occur. A threshold lies between each and the next."""
    thresholds: list[float] = field(default_factory=list)
    variances: dict[str, float] = field(default_factory=dict)
    log_likelihood: float | None = None
    undefined: str | None = None
    exact: bool = True
    """False for a large study, whose log-determinant is estimated from probe vectors."""

    def contrast(self, a: str, b: str) -> tuple[float, float] | tuple[None, None]:
        """The log odds of b against a, and its standard error."""
        if a not in self.effects or b not in self.effects:
            return None, None
        weights = np.array([(name == b) - (name == a) for name in self.effects])
        return self.effects[b] - self.effects[a], float(np.sqrt(weights @ np.array(self.covariance) @ weights))


def fit_ordinal(
    ratings: pd.DataFrame, conditions: Sequence[str], progress: Callable[[str], None] = lambda step: None
) -> OrdinalModel:
    """Fit the ratings of one criterion. `progress` is called at every evaluation of the likelihood."""
    try:
        return _fit(ratings, [name for name in conditions if (ratings["condition"] == name).any()], progress)
    except Undefined as reason:
        return OrdinalModel(undefined=str(reason))
    except FloatingPointError, np.linalg.LinAlgError:
        return OrdinalModel(undefined=_NO_MAXIMUM)


def _fit(ratings: pd.DataFrame, conditions: list[str], progress: Callable[[str], None]) -> OrdinalModel:
    if len(conditions) < 2:
        raise Undefined("it takes ratings of two conditions")
    scores, category = np.unique(ratings["score"].to_numpy(), return_inverse=True)
    if len(scores) < 2:
        raise Undefined("all scores are the same")
    samples = {name: codes(ratings[name]) for name in ("participant", "item")}
    outer, inner = sorted(samples, key=lambda name: -samples[name].max())
    if samples[inner].max() + 1 < 3:
        raise Undefined(f"it takes at least three {inner}s")
    condition = pd.Index(conditions).get_indexer(pd.Index(ratings["condition"]))

    problem = _Problem(samples[outer], samples[inner], condition, category, progress)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        best, value, covariance = problem.solve()
    thresholds, effects, variances = problem.unpack(best)
    terms = [outer, f"{outer}:condition", inner, f"{inner}:condition"]
    return OrdinalModel(
        effects=dict(zip(conditions, effects.tolist(), strict=True)),
        covariance=np.pad(covariance, (1, 0)).tolist(),
        scores=scores.tolist(),
        thresholds=thresholds.tolist(),
        variances=dict(sorted(zip(terms, variances.tolist(), strict=True))),
        log_likelihood=-value,
        exact=problem.is_exact,
    )


class _Problem:
    """The parameters as the optimiser sees them: first threshold, log gaps to the next, effects and variances.

    Each is in units of a rough standard error, which spares the optimiser most of its steps.
    """

    def __init__(
        self, outer: Ints, inner: Ints, condition: Ints, category: Ints, progress: Callable[[str], None]
    ) -> None:
        self._laplace, self._progress, self._evaluation_count = Laplace(outer, inner, condition, category), progress, 0
        self.is_exact = self._laplace.is_exact
        counts, effects = np.bincount(category), int(condition.max())
        self._effects = slice(len(counts) - 1, len(counts) - 1 + effects)
        cells = [renumber(sample * (effects + 1) + condition) for sample in (outer, inner)]
        levels = np.array([each.max() + 1 for each in (outer, cells[0], inner, cells[1])])
        # A term with one rating a level is mere noise.
        # An interaction with one condition a level repeats its intercept.
        estimable = (levels < len(category)) & (levels > [0, levels[0], 0, levels[2]])
        variances = np.array([0.7, 0.2, 0.7, 0.2]) * estimable
        noise = 4 * levels / len(category)
        thresholds = 1.3 * logit(counts.cumsum()[:-1] / len(category))
        self._units = np.concatenate(
            [
                [np.sqrt(((variances + noise) / levels)[::2].sum())],
                counts[1:-1] ** -0.5,
                np.full(effects, np.sqrt((effects + 1) * ((variances + noise) / levels)[1::2].sum())),
                (variances + noise) * np.sqrt(4 / levels),
            ]
        )
        gaps = len(counts) - 2
        self._start = np.concatenate([thresholds[:1], np.log(np.diff(thresholds)), np.zeros(effects), variances])
        self._low = np.concatenate([[-_MAX_LOG_ODDS], [-15] * gaps, [-_MAX_LOG_ODDS] * effects, [0] * 4])
        self._high = np.concatenate([[_MAX_LOG_ODDS], [4] * gaps, [_MAX_LOG_ODDS] * effects, _MAX_VARIANCE * estimable])

    def unpack(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        values = point * self._units
        thresholds = np.concatenate([values[:1], np.exp(values[1 : self._effects.start])]).cumsum()
        return thresholds, np.concatenate([[0], values[self._effects]]), values[-4:]

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        self._evaluation_count += 1
        self._progress(f"fitting the mixed model, step {self._evaluation_count}")
        thresholds, effects, variances = self.unpack(point)
        value, by_thresholds, by_effects, by_variances = self._laplace(thresholds, effects, variances)
        by_gaps = by_thresholds[::-1].cumsum()[::-1] * np.concatenate([[1], np.diff(thresholds)])
        return value, np.concatenate([by_gaps, by_effects[1:], by_variances]) * self._units

    def solve(self) -> tuple[Floats, float, Floats]:
        """Return the maximum, minus its log-likelihood, and the covariance of the effects."""
        low, high = self._low / self._units, self._high / self._units
        options = {"maxcor": 30, "gtol": 1e-4, "ftol": 1e-14, "maxiter": 300}
        if not self.is_exact:  # a line search fails near the maximum, where Newton's method needs the gradient alone
            options |= {"gtol": 0.1, "ftol": 1e-7, "maxls": 5}
        start, bounds = self._start / self._units, np.column_stack([low, high])
        point = minimize(self.evaluate, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        free, inverse, travelled = np.zeros(len(point), dtype=bool), np.empty((0, 0)), 0.0
        tolerance = 1e-4 if self.is_exact else 1e-6
        for _ in range(_MAX_NEWTON_STEPS):
            value, gradient = self.evaluate(point)
            # As in R, the Hessian leaves out the variances that are 0.
            now_free = (point > low) | ((gradient < -1e-3) & (high > low))
            if not now_free[:-4].all():
                break
            converged = travelled and gradient[free] @ inverse @ gradient[free] <= tolerance
            if (now_free != free).any() or travelled > (0.01 if converged else 1):  # in standard errors
                free, inverse, travelled = now_free, self._invert_hessian(point, gradient, now_free), 0.0
            step = inverse @ gradient[free]
            covariance = (inverse * np.outer(self._units[free], self._units[free]))[self._effects, self._effects]
            if covariance.diagonal().max() > _MAX_SE**2:
                break
            if (decrement := gradient[free] @ step) <= tolerance:
                return point, value, covariance
            if self.is_exact:
                break
            point[free] = (point[free] - step).clip(low[free], high[free])
            travelled += np.sqrt(decrement)
        raise Undefined(_NO_MAXIMUM)

    def _invert_hessian(self, point: Floats, gradient: Floats, free: NDArray[np.bool_]) -> Floats:
        step = 1e-4 if self.is_exact else 1e-3
        rows = [(self.evaluate(point + step * unit)[1] - gradient)[free] / step for unit in np.eye(len(point))[free]]
        hessian = (np.array(rows) + np.transpose(rows)) / 2
        if np.linalg.eigvalsh(hessian)[0] <= 0:
            raise Undefined(_NO_MAXIMUM)
        inverse: Floats = np.linalg.inv(hessian)
        return inverse
