"""The findings in plain sentences. None says more than its test or interval shows."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import stdtrit

from analysis.agreement import Agreement, get_metric
from analysis.contrasts import Contrast
from analysis.correlations import FAITHFULNESS, QUALITY, Measure
from analysis.notation import count, listed, number, p_equals, span
from analysis.participant_text import describe_flags
from analysis.quasi_f import holm
from analysis.results import CriterionResults, Headline, Results
from analysis.table import SIGNIFICANCE, Scale

MOST_PAIRS_SPELLED_OUT = 3
RELIABLE, TENTATIVE = 0.8, 0.667
"""Krippendorff's (2004) thresholds for alpha."""
_MEASURED = [
    ("Answer quality", QUALITY, "answers closer to their references"),
    ("Faithfulness", FAITHFULNESS, "more faithful explanations"),
]


@dataclass(frozen=True)
class Finding:
    topic: str
    claim: str
    detail: str = ""


def findings(results: Results) -> list[Finding]:
    if not results.ratings:
        return [Finding("Ratings", "Nothing can be computed yet, since there are no ratings.")]
    return [
        *(found for name, each in results.criteria.items() for found in _effects(name, each, results)),
        *_report_flags(results),
        *_exclusions(results),
        _agreement(results),
        *(
            _tracking(results, topic, measures, better_ones)
            for topic, measures, better_ones in _MEASURED
            if results.study or results.measured & measures.keys()  # most tables have no such columns
        ),
    ]


def verdict(contrast: Contrast, scale: Scale) -> str:
    """In a word or two, for a table."""
    if not contrast.better:
        return contrast.verdict
    return f"{contrast.better} {'lower' if scale.assumed else 'better'}" + ", within margin" * bool(contrast.equivalent)


def _effects(name: str, criterion: CriterionResults, results: Results) -> list[Finding]:
    if not criterion.contrasts:
        ((condition, scores),) = criterion.conditions.items()
        mean = f"The mean score of {condition} is {number(scores.mean)}." if scores.n else ""
        return [Finding(name, "There is only one condition, so no comparison can be made.", mean)]
    if not (primary := [contrast for contrast in criterion.contrasts if contrast.primary]):
        return [Finding(name, "No primary contrast is on this criterion.", "Its differences are exploratory.")]
    if len(primary) > MOST_PAIRS_SPELLED_OUT:
        return [Finding(name, *_many_pairs(criterion, results.scale))]
    return [Finding(name, *_pair(contrast, results.scale, results.equivalence_margin)) for contrast in primary]


def _rated(scale: Scale, *, better: bool = True) -> str:
    """As long as nobody has said which end is best, in words that are true either way."""
    word, literally = ("better", "lower") if better else ("worse", "higher")
    return f"{literally} ({word}, if {scale.low} is best)" if scale.assumed else word


def _pair(contrast: Contrast, scale: Scale, margin: float | None) -> tuple[str, str]:
    a, b = contrast.a, contrast.b
    if contrast.ci is None or contrast.difference is None:
        return f"{a} and {b} cannot be compared.", f"The test cannot be computed: {contrast.undefined}."
    corrected = f"corrected {p_equals(contrast.p_holm)}"
    equivalence = f"equivalence test, corrected {p_equals(contrast.p_equivalence_holm)}"
    if contrast.better:
        low, high = contrast.ci if contrast.difference > 0 else (-contrast.ci[1], -contrast.ci[0])
        detail = (
            f"The difference is {number(abs(contrast.difference))} scale points ({span((low, high))}; {corrected})."
        )
        if contrast.equivalent:
            detail += f" It is smaller than the margin of {margin:g} points ({equivalence})."
        return f"{contrast.better} was rated {_rated(scale)} than {a if contrast.better == b else b}.", detail
    extent = "The uncorrected 95% interval runs from {} to {}".format(
        *(_lead(end, contrast, scale) for end in contrast.ci)
    )
    if min(map(abs, contrast.ci)) >= scale.high - scale.low:
        extent = "The 95% interval covers every difference that the scale allows"
    if contrast.equivalent:
        return f"{a} and {b} are equivalent to within {margin:g} scale points.", f"{extent} ({equivalence})."
    extent += f" ({corrected})."
    if contrast.ci[0] * contrast.ci[1] > 0:
        extent += " It excludes 0, but that does not survive the correction for the number of tests."
    caveat = "This does not show that they are equally good."
    if margin:
        caveat = f"Nor are they shown to be within {margin:g} points of each other ({equivalence})."
        caveat += _explain_equivalence_limit(contrast, margin)
    return f"The ratings leave open whether {a} or {b} is better.", f"{extent} {caveat}"


def _explain_equivalence_limit(contrast: Contrast, margin: float) -> str:
    """Return why equivalence is not shown, if the interval suggests that it is or the study could never show it."""
    if not (contrast.equivalence_se and contrast.se and contrast.ci) or abs(contrast.difference or 0) >= margin:
        return ""
    if contrast.equivalence_se > contrast.se and max(map(abs, contrast.ci)) < margin:
        return (
            " The interval does not allow for rare failures that so few items or participants can miss; the test does."
        )
    if contrast.equivalence_se * stdtrit(contrast.df, 1 - SIGNIFICANCE) >= margin:
        return " The study has too few items or participants to show that."
    return ""


def _lead(difference: float, contrast: Contrast, scale: Scale) -> str:
    leader = contrast.b if difference * scale.sign > 0 else contrast.a
    return f"{leader} being {number(abs(difference))} points {'lower' if scale.assumed else 'better'}"


def _many_pairs(criterion: CriterionResults, scale: Scale) -> tuple[str, str]:
    contrasts = [contrast for contrast in criterion.contrasts if contrast.primary]
    beaten = {
        name: [each.a if each.b == name else each.b for each in contrasts if each.better == name]
        for name in criterion.conditions
    }
    winners = sorted((name for name in beaten if beaten[name]), key=lambda name: -len(beaten[name]))
    sentences = [f"{name} was rated {_rated(scale)} than {listed(beaten[name])}." for name in winners]
    for kind, words in (
        ("equivalent", "Equivalent within the margin"),
        ("inconclusive", "Left open, which does not show them to be equally good"),
        ("untested", "Cannot be tested"),
    ):
        if pairs := sum(each.verdict == kind for each in contrasts):
            sentences.append(f"{words}: {count(pairs, 'pair')}.")
    different = sum(each.verdict == "different" for each in contrasts)
    noun = "pairs of conditions" if len(contrasts) == len(criterion.contrasts) else "primary contrasts"
    return f"A difference is shown in {different} of the {len(contrasts)} {noun}.", "\n".join(["", *sentences])


def _compare_conclusions(results: Results, alternative: dict[str, Headline], action: str) -> tuple[str, str]:
    """Return a sentence on how many conclusions the `action` changes, and one that lists them."""
    changed = [
        f"{name}, {kept.a} against {kept.b}: “{verdict(kept, results.scale)}” becomes “{verdict(other, results.scale)}”"
        for name, headline in alternative.items()
        for kept, other in zip(results.criteria[name].contrasts, headline.contrasts, strict=True)
        if kept.primary and verdict(kept, results.scale) != verdict(other, results.scale)
    ]
    if not changed:
        return f"{action} changes none of these conclusions.", ""
    return f"{action} changes {count(len(changed), 'conclusion')}.", f"On {'; on '.join(changed)}."


def _exclusions(results: Results) -> list[Finding]:
    if not (results.with_excluded and results.family):
        return []
    action = "Putting the excluded ratings back"
    return [Finding("Exclusions", *_compare_conclusions(results, results.with_excluded, action))]


def _report_flags(results: Results) -> list[Finding]:
    if not (results.flow and results.flow.flagged):
        return []
    claim, detail = describe_flags(results.flow)
    if results.family and results.without_flagged:
        sentences = _compare_conclusions(results, results.without_flagged, "Leaving them out")
        detail = " ".join(filter(None, [detail, *sentences]))
    return [Finding("Flags", claim, detail)]


def _classify_agreement(alpha: Agreement) -> str:
    if alpha.value is None:
        return "undefined"
    if alpha.value <= 0 or (alpha.ci and alpha.ci[0] <= 0):
        return "not shown to be above chance"
    return "high" if alpha.value >= RELIABLE else "moderate" if alpha.value >= TENTATIVE else "low"


def _describe_alpha(alpha: Agreement) -> str:
    if alpha.value is None:
        return f"undefined ({alpha.undefined})"
    return f"{number(alpha.value)} ({span(alpha.ci) if alpha.ci else 'too few items for an interval'})"


def _agreement(results: Results) -> Finding:
    """Describe each criterion on its own, since pooling would count a gap between their means as agreement."""
    alphas = {name: criterion.alpha for name, criterion in results.criteria.items()}
    if all(alpha.value is None for alpha in alphas.values()):
        reasons = "; ".join(dict.fromkeys(str(alpha.undefined) for alpha in alphas.values()))
        return Finding("Agreement", "Krippendorff's alpha is undefined.", f"It cannot be computed: {reasons}.")
    by_level: dict[str, list[str]] = {}
    for name, alpha in alphas.items():
        by_level.setdefault(_classify_agreement(alpha), []).append(name)
    levels = "; ".join(f"{level} on {listed(names)}" for level, names in by_level.items())
    values = listed(f"{_describe_alpha(alpha)} on {name}" for name, alpha in alphas.items())
    if len(alphas) == 1:
        levels, values = next(iter(by_level)), _describe_alpha(*alphas.values())
    elif len(by_level) == 1:
        levels = f"{next(iter(by_level))} on each criterion"
    return Finding(
        "Agreement",
        f"Agreement between participants was {levels}.",
        f"Krippendorff's {get_metric(results.scale)} alpha is {values}, where 0 is chance and 1 is perfect.",
    )


def _tracking(results: Results, topic: str, measures: dict[str, Measure], better_ones: str) -> Finding:
    """Whether the ratings go with some measures: by Spearman's coefficient, corrected over criteria and measures."""
    scale = results.scale
    found = [(name, measures[key], x.tracking(key)) for name, x in results.criteria.items() for key in measures]
    if not (values := [each.spearman for *_, each in found if each.spearman is not None]):
        reason = explain_undefined(results, measures)
        return Finding(topic, "Its correlation with the ratings cannot be computed.", _because(reason))
    conditions = [
        name for name in results.conditions if any(name in correlation.conditions for *_, correlation in found)
    ]
    extent = f"Spearman correlations with the scores range from {number(min(values))} to {number(max(values))}"
    if len(values) == 1:
        extent = f"The Spearman correlation with the scores is {number(values[0])}"
    extent += ", within conditions." if measures is FAITHFULNESS and len(conditions) > 1 else "."
    if len(conditions) < len(results.conditions):
        extent = f"It was measured for {listed(conditions)} only. {extent}"
    if not (tested := [(name, measure, each) for name, measure, each in found if each.spearman_p is not None]):
        reason = next(each.untested for *_, each in found if each.untested)
        claim = f"The study cannot show whether {better_ones} were rated better."
        return Finding(topic, claim, f"{extent} No test can be made: {reason}.")
    corrected = holm(np.array([each.spearman_p for *_, each in tested]))
    if not (clear := list(compress(tested, corrected < SIGNIFICANCE))):
        claim = f"The ratings leave open whether {better_ones} were rated better."
        return Finding(topic, claim, f"{extent} Nothing is significant after Holm's correction.")
    good = {scale.sign * measure.sign * (each.spearman or 0) > 0 for _, measure, each in clear}
    way = "better by some measures and worse by others" if len(good) > 1 else _rated(scale, better=True in good)
    which = listed(f"{name} with {measure.label} ({number(each.spearman)})" for name, measure, each in clear)
    detail = f"{extent} Significant after Holm's correction: {which}."
    return Finding(topic, f"{better_ones.capitalize()} were rated {way}.", detail)


def explain_undefined(results: Results, measures: dict[str, Measure]) -> str | None:
    """Return why the correlation is undefined for the one of `measures` that most ratings have."""
    correlations = [criterion.tracking(key) for criterion in results.criteria.values() for key in measures]
    return max(correlations, key=lambda correlation: correlation.n).undefined


def _because(reason: str | None) -> str:
    return f"{reason[0].upper()}{reason[1:]}." if reason else ""
