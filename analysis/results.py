"""Every number of a report. results.json is a `Results`, key for key."""

import json
import platform
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.agreement import Agreement, agreement, agreement_by, get_metric
from analysis.contrasts import Contrast, compare_conditions, correct_family
from analysis.correlations import FAITHFULNESS, MEASURES, Correlation, correlate
from analysis.descriptives import Distribution, by_condition
from analysis.evidence import Evidence, Flow, LeftOut, mark
from analysis.ordinal import OrdinalModel, fit_ordinal
from analysis.quasi_f import Method
from analysis.ranking import RankedItem, best_and_worst
from analysis.subsets import SPLITS, Subset, count_divergent_items, split_by
from analysis.table import COLUMNS, Scale

LIBRARIES = ("xaistudy", "numpy", "scipy", "pandas", "krippendorff", "sacrebleu")


@dataclass(frozen=True)
class Headline:
    """The main results of one criterion."""

    conditions: dict[str, Distribution]
    contrasts: list[Contrast]
    alpha: Agreement


@dataclass(frozen=True)
class CriterionResults(Headline):
    ordinal_model: OrdinalModel
    alpha_by_group: dict[str, Agreement]
    alpha_by_condition: dict[str, Agreement]
    correlations: dict[str, Correlation]
    faithfulness_within_conditions: dict[str, Correlation]
    subsets: dict[str, dict[str, Subset]]

    def tracking(self, measure: str) -> Correlation:
        """The correlation that findings rest on. Conditions differ in faithfulness, but share their answers."""
        return self.faithfulness_within_conditions.get(measure, self.correlations[measure])


@dataclass(frozen=True)
class Results:
    study: str | None
    """None for a table, whose results do not depend on the name of its file."""
    protocol_hash: str | None
    simulated: bool
    pilot: bool
    scale: Scale
    equivalence_margin: float | None
    participants: int
    items: int
    ratings: int
    conditions: list[str]
    criteria: dict[str, CriterionResults]
    alpha: Agreement
    """This and the next two pool the criteria, as the paper does. No finding rests on them."""
    alpha_by_group: dict[str, Agreement]
    alpha_by_condition: dict[str, Agreement]
    measure_means: dict[str, dict[str, float]]
    """By measure and condition, over the rated items that have the measure."""
    divergent_items: int | None
    """None if that is known of no item."""
    compared_items: int
    """Those of which divergence is known."""
    best_items: list[RankedItem]
    worst_items: list[RankedItem]
    flow: Flow | None
    exclusions: list[LeftOut]
    with_excluded: dict[str, Headline]
    """By criterion, had nobody and nothing been excluded. Empty if no rating was."""
    without_flagged: dict[str, Headline]
    """By criterion, had every flagged participant been excluded. Empty if nobody or everybody was flagged."""
    demographics: dict[str, dict[str, int]]
    versions: dict[str, str]

    @property
    def mark(self) -> str:
        return mark(simulated=self.simulated, pilot=self.pilot)

    @property
    def measured(self) -> set[str]:
        """The measures that some rating has."""
        return {key for each in self.criteria.values() for key, found in each.correlations.items() if found.n}

    @property
    def family(self) -> list[tuple[str, Contrast]]:
        """Every contrast, primary or not, with its criterion."""
        return [(name, contrast) for name, each in self.criteria.items() for contrast in each.contrasts]

    @property
    def test_methods(self) -> list[Method]:
        """Those by which some contrast was tested."""
        return sorted({contrast.method for _, contrast in self.family if contrast.method}, reverse=True)


def to_json(results: Any) -> bytes:
    return (json.dumps(asdict(results), indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def analyze(evidence: Evidence, progress: Callable[[str], None] = lambda step: None) -> Results:
    # Sums come out the same to the last bit only in one order of the rows, and on one thread.
    ratings, fieldwork = evidence.ratings.sort_values(COLUMNS, ignore_index=True), evidence.fieldwork
    with threadpool_limits(1):
        headlines = _headlines(ratings, evidence, progress)
        criteria = {
            name: _criterion(ratings[ratings["criterion"] == name], name, headlines[name], evidence, progress)
            for name in evidence.criteria
        }
        progress("Computing the pooled agreement")
        best, worst = best_and_worst(ratings, evidence.scale)
        metric, (divergent_items, compared_items) = get_metric(evidence.scale), count_divergent_items(ratings)
        return Results(
            study=evidence.name if fieldwork else None,
            protocol_hash=fieldwork.protocol_hash if fieldwork else None,
            simulated=evidence.simulated,
            pilot=evidence.pilot,
            scale=evidence.scale,
            equivalence_margin=evidence.margin,
            participants=ratings["participant"].nunique(),
            items=ratings["item"].nunique(),
            ratings=len(ratings),
            conditions=evidence.conditions,
            criteria=criteria,
            alpha=agreement(ratings, metric),
            alpha_by_group=agreement_by(ratings, "group", metric),
            alpha_by_condition=agreement_by(ratings, "condition", metric),
            measure_means=_compute_measure_means(ratings),
            divergent_items=divergent_items,
            compared_items=compared_items,
            best_items=best,
            worst_items=worst,
            flow=fieldwork.flow if fieldwork else None,
            exclusions=fieldwork.left_out if fieldwork else [],
            with_excluded=_with_excluded(evidence, progress),
            without_flagged=_analyze_without_flagged(ratings, evidence, progress),
            demographics=fieldwork.demographics if fieldwork else {},
            versions={"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
        )


def _headlines(ratings: pd.DataFrame, evidence: Evidence, progress: Callable[[str], None]) -> dict[str, Headline]:
    conditions, scale = evidence.conditions, evidence.scale
    parts, contrasts = {name: ratings[ratings["criterion"] == name] for name in evidence.criteria}, {}
    for name, rows in parts.items():
        progress(f"Analysing {name}: comparing the conditions")
        contrasts[name] = compare_conditions(rows, conditions, scale, evidence.margin)
    contrasts = correct_family(contrasts, scale, evidence.primary)
    return {
        name: Headline(by_condition(rows, conditions, scale), contrasts[name], agreement(rows, get_metric(scale)))
        for name, rows in parts.items()
    }


def _with_excluded(evidence: Evidence, progress: Callable[[str], None]) -> dict[str, Headline]:
    if not evidence.fieldwork or evidence.fieldwork.excluded_ratings.empty:
        return {}
    everything = pd.concat([evidence.ratings[COLUMNS], evidence.fieldwork.excluded_ratings[COLUMNS]])
    return _headlines(everything.sort_values(COLUMNS), evidence, progress)


def _analyze_without_flagged(
    ratings: pd.DataFrame, evidence: Evidence, progress: Callable[[str], None]
) -> dict[str, Headline]:
    flagged = ratings["participant"].isin(evidence.fieldwork.flagged_participants if evidence.fieldwork else [])
    return _headlines(ratings[~flagged], evidence, progress) if flagged.any() and not flagged.all() else {}


def _compute_measure_means(ratings: pd.DataFrame) -> dict[str, dict[str, float]]:
    means = {
        key: ratings[key].astype(float).groupby([ratings["condition"], ratings["item"]]).mean().groupby(level=0).mean()
        for key in MEASURES
        if key in ratings and ratings[key].notna().any()
    }
    return {key: {str(name): mean for name, mean in values.dropna().items()} for key, values in means.items()}


def _criterion(
    ratings: pd.DataFrame, name: str, headline: Headline, evidence: Evidence, progress: Callable[[str], None]
) -> CriterionResults:
    conditions, scale, metric = evidence.conditions, evidence.scale, get_metric(evidence.scale)
    if scale.is_continuous:
        model = OrdinalModel(undefined="the scale is continuous, and the model is for ordered categories")
    else:
        model = fit_ordinal(ratings, conditions, lambda step: progress(f"Analysing {name}: {step}"))
    subsets = {}
    for column in SPLITS:
        progress(f"Analysing {name}: subsets by {column}")
        subsets[column] = split_by(ratings, column, conditions, scale)
    progress(f"Analysing {name}: agreement and correlations")
    return CriterionResults(
        conditions=headline.conditions,
        contrasts=[contrast.with_model(model) for contrast in headline.contrasts],
        alpha=headline.alpha,
        ordinal_model=model,
        alpha_by_group=agreement_by(ratings, "group", metric),
        alpha_by_condition=agreement_by(ratings, "condition", metric),
        correlations={measure: correlate(ratings, measure) for measure in MEASURES},
        faithfulness_within_conditions={key: correlate(ratings, key, within_conditions=True) for key in FAITHFULNESS},
        subsets=subsets,
    )
