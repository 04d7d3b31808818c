"""The report's tables as text, which the HTML page and the LaTeX files both set."""

from collections.abc import Iterable
from dataclasses import dataclass

from analysis.agreement import Agreement, get_metric
from analysis.contrasts import Contrast
from analysis.correlations import FAITHFULNESS, MEASURES, QUALITY, Correlation
from analysis.findings import verdict
from analysis.notation import UNDEFINED, count, listed, number, p_value, with_interval
from analysis.ordinal import TERMS
from analysis.results import CriterionResults, Headline, Results
from analysis.table import MOST_POINTS, Scale
from explainer.divergence import DIVERGENT

MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"
MAX_FIGURE_CHARACTERS = 100
POOLED = "criteria pooled"
SUBSETS = {
    "divergent": ("Divergent", "items whose explanations diverge between conditions, and for the others"),
    "question_type": ("Question type", "each type of question"),
    "answer_correct": ("Answer correct?", "each reply to the question whether the model's answer is correct"),
}


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    alignment: str
    """One letter a column: l for a name, r for a figure, p for text that may wrap."""
    rows: list[list[str]]
    note: str = ""

    @property
    def is_wide(self) -> bool:
        """Whether its figures alone would fill a line of an A4 page."""
        columns = zip(self.alignment, self.header, *self.rows, strict=True)
        widths = [
            max([*map(len, cells), *(min(len(word), 16) for word in head.split())])
            for kind, head, *cells in columns
            if kind == "r"
        ]
        return sum(widths) + 2 * len(widths) > MAX_FIGURE_CHARACTERS

    @property
    def grouped_rows(self) -> list[tuple[bool, list[str]]]:
        """Each row, with whether it starts a group. A first cell that repeats the one above it is left blank."""
        above = [None, *(row[0] for row in self.rows)]
        pairs = zip(above, self.rows, strict=False)
        return [(row[0] != last, row if row[0] != last else ["", *row[1:]]) for last, row in pairs]


def tables(results: Results) -> dict[str, Table]:
    """By file name. A table with nothing in it is left out."""
    found = {
        "scores": _scores(results),
        "contrasts": _contrasts(results),
        "ordinal-model": _ordinal_model(results),
        "variances": _variances(results),
        "agreement": _agreement(results),
        "measures": _tabulate_measures(results),
        "answer-quality": _answer_quality(results),
        "faithfulness": _faithfulness(results),
        **{column.replace("_", "-"): _subsets(results, column) for column in SUBSETS},
        "exclusions": _exclusions(results),
        "scores-with-excluded": _scores_with_excluded(results),
        "contrasts-with-excluded": _tabulate_alternative(
            results, results.with_excluded, "without the excluded ratings, as reported, and with them", "Excluded"
        ),
        "contrasts-without-flagged": _tabulate_alternative(
            results, results.without_flagged, "with the flagged participants, as reported, and without them", "Flagged"
        ),
        "demographics": _demographics(results),
    }
    if not results.divergent_items:
        del found["divergent"]
    return {name: table for name, table in found.items() if table.rows}


def sign_of_difference(results: Results) -> str:
    favoured = "first" if results.scale.best == "high" else "second"
    return f"As {results.scale.direction}, a positive value favours the condition named {favoured}."


def pair_name(contrast: Contrast) -> str:
    return f"{contrast.b} {MINUS} {contrast.a}"


def _reasons(reasons: Iterable[str | None], outcome: str = "Undefined") -> str:
    distinct = list(dict.fromkeys(filter(None, reasons)))
    return f"{outcome} where {'; or where '.join(distinct)}." if distinct else ""


def shows_counts(scale: Scale) -> bool:
    """Whether `scale` has few enough points for a column and a colour each. Otherwise quartiles are shown."""
    return not scale.is_continuous and len(scale.points) <= MOST_POINTS


def _format_corrected_p(contrast: Contrast, p: float | None) -> str:
    return p_value(p) if contrast.primary else "\N{EN DASH}"


def _scores(results: Results) -> Table:
    points = results.scale.points if shows_counts(results.scale) else []
    rows = [
        [name, condition, f"{each.n:,}", number(each.mean), number(each.sd), number(each.median, 1)]
        + ([f"{n:,}" for n in each.counts] if points else [number(each.quantiles[index], 1) for index in (0, 1, 3, 4)])
        for name, criterion in results.criteria.items()
        for condition, each in criterion.conditions.items()
        if each.n
    ]
    header = ["Criterion", "Condition", "n", "Mean", "SD", "Median", *map(str, points)]
    if not points:
        header += ["Min", "Q1", "Q3", "Max"]
    detail = "and how often each was given" if points else "with their extremes and quartiles"
    caption = f"Scores by criterion and condition, {detail} ({results.scale.direction})."
    return Table(caption, header, "ll" + "r" * (len(header) - 2), rows)


def _contrasts(results: Results) -> Table:
    margin, family = results.equivalence_margin, results.family if results.ratings else []
    rows = [
        [name, pair_name(each), with_interval(each.difference, each.ci), p_value(each.p)]
        + [_format_corrected_p(each, each.p_holm)]
        + [_format_corrected_p(each, each.p_equivalence_holm)] * bool(margin)
        + [verdict(each, results.scale)]
        for name, each in family
    ]
    header = ["Criterion", "Pair", "Difference [95% CI]", "p", "Holm p", *["Equiv. p"] * bool(margin), "Conclusion"]
    tests = f"{' and '.join(results.test_methods)} tests".strip()
    tests, primary_count = tests[0].upper() + tests[1:], sum(contrast.primary for _, contrast in family)
    noun = "primary contrast" if primary_count < len(family) else "test"
    equivalence = (
        f"Equiv. p is that of two one-sided tests against a margin of {margin:g}, also Holm-corrected."
        if margin
        else ""
    )
    return Table(
        f"Differences between conditions in scale points. {sign_of_difference(results)}",
        header,
        "ll" + "r" * (len(header) - 3) + "l",
        rows,
        f"{tests} over participants and items, Holm-corrected over {count(primary_count, noun)}. "
        f"The intervals are not corrected. {equivalence} {_reasons(each.undefined for _, each in family)}",
    )


def _ordinal_model(results: Results) -> Table:
    family = results.family if any(each.ordinal_model.effects for each in results.criteria.values()) else []
    return Table(
        f"The differences as log odds of a higher score, from the ordinal mixed model. {sign_of_difference(results)}",
        ["Criterion", "Pair", "Log odds", "SE"],
        "llrr",
        [[name, pair_name(each), number(each.log_odds), number(each.log_odds_se)] for name, each in family],
        _reasons(each.ordinal_model.undefined for each in results.criteria.values()),
    )


def _variances(results: Results) -> Table:
    return Table(
        "Standard deviations of the ordinal model's random intercepts, in log odds.",
        ["Criterion", *(term.replace(":", f" {TIMES} ").capitalize() for term in TERMS)],
        "lrrrr",
        [
            [name, *(number(variances[term] ** 0.5) for term in TERMS)]
            for name, each in results.criteria.items()
            if (variances := each.ordinal_model.variances)
        ],
        "The last two are understated if a participant or an item has only one or two ratings under a condition.",
    )


def agreements(results: Results, *, split: bool = True) -> list[tuple[str, str, Agreement]]:
    """Return (criterion, which ratings, alpha). With `split`, the pooled criteria come last, and groups are added.

    A split into one part would repeat the whole, and is left out.
    """
    sources: list[tuple[str, Results | CriterionResults]] = list(results.criteria.items())
    if split and len(sources) > 1:
        sources.append((POOLED, results))
    rows = []
    for name, source in sources:
        rows.append((name, "all ratings", source.alpha))
        for prefix, parts in ("", source.alpha_by_condition), ("group ", source.alpha_by_group if split else {}):
            rows += [(name, prefix + part, alpha) for part, alpha in parts.items() if len(parts) > 1]
    return rows


def _agreement(results: Results) -> Table:
    parts = agreements(results) if any(alpha.value is not None for *_, alpha in agreements(results)) else []
    other_metrics = [] if results.scale.is_continuous else ["Nominal", "Interval"]
    note = "The intervals resample whole items."
    if len(results.criteria) > 1:
        note += (
            " The pooled rows follow Cafagna et al. (2023). They count a gap between the means of the criteria as "
            "agreement, so no finding rests on them."
        )
    return Table(
        "Krippendorff's alpha. A unit is one item under one condition on one criterion, rated by two or more people.",
        ["Criterion", "Ratings", "Units", f"{get_metric(results.scale).capitalize()} [95% CI]", *other_metrics],
        "llrr" + "r" * len(other_metrics),
        [
            [name, part, f"{alpha.units:,}", with_interval(alpha.value, alpha.ci)]
            + [number(value) for value in (alpha.nominal, alpha.interval) if other_metrics]
            for name, part, alpha in parts
        ],
        f"{note} {_reasons(alpha.undefined for *_, alpha in parts)}",
    )


def _correlations(caption: str, header: list[str], found: list[tuple[list[str], Correlation]]) -> Table:
    rows = [
        [*names, f"{x.items:,}", with_interval(x.pearson, x.pearson_ci), with_interval(x.spearman, x.spearman_ci)]
        for names, x in found
    ]
    return Table(
        caption,
        [*header, "Items", "Pearson [95% CI]", "Spearman [95% CI]"],
        "l" * len(header) + "rrr",
        rows if any(each.pearson is not None for _, each in found) else [],
        "Over single ratings. The intervals allow for other items and participants, and are not corrected for their "
        f"number. {_reasons(each.undefined for _, each in found)} "
        + _reasons((each.untested for _, each in found), "No interval"),
    )


def _tabulate_measures(results: Results) -> Table:
    return Table(
        "The mean of each measure, over the rated items that have it.",
        ["Measure", *results.conditions],
        "l" + "r" * len(results.conditions),
        [
            [
                MEASURES[key].label,
                *(number(means[name]) if name in means else "not measured" for name in results.conditions),
            ]
            for key, means in results.measure_means.items()
        ],
    )


def _answer_quality(results: Results) -> Table:
    good = "positive" if results.scale.best == "high" else "negative"
    return _correlations(
        "Correlations of the scores with the answer's closeness to its references. "
        f"As {results.scale.direction}, a {good} value means that better answers were rated better.",
        ["Measure", "Criterion"],
        [
            ([measure.label, name], each.correlations[key])
            for key, measure in QUALITY.items()
            if key in results.measured
            for name, each in results.criteria.items()
        ],
    )


def _faithfulness(results: Results) -> Table:
    found = []
    for key in FAITHFULNESS:
        for name, each in results.criteria.items():
            conditions = [
                condition for condition in results.conditions if condition in each.correlations[key].conditions
            ]
            scope = "all" if conditions == results.conditions else ", ".join(conditions)
            parts = [(f"{scope}, pooled", each.correlations[key]), (f"{scope}, within", each.tracking(key))]
            if len(conditions) < 2:
                parts = [(f"{condition} only", each.correlations[key]) for condition in conditions]
            found += [([MEASURES[key].label, name, part], correlation) for part, correlation in parts]
    pooling = ""
    if any(len(correlation.conditions) > 1 for _, correlation in found):
        pooling = ", pooled over the conditions that have the measure and within them"
    signs = listed(
        f"{'positive' if measure.sign == results.scale.sign else 'negative'} for {key}"
        for key, measure in FAITHFULNESS.items()
    )
    return _correlations(
        f"Correlations of the scores with measured faithfulness{pooling}. A faithful "
        f"explanation has a small deletion area and a large insertion area. As {results.scale.direction}, "
        f"ratings that track faithfulness make the value {signs}.",
        ["Measure", "Criterion", "Conditions"],
        found,
    )


def _subsets(results: Results, column: str) -> Table:
    head, description = SUBSETS[column]
    paired = len(results.conditions) == 2
    found = [(name, *part) for name, each in results.criteria.items() for part in each.subsets[column].items()]
    rows = [
        [name, part, f"{subset.items:,}", f"{sum(each.n for each in subset.conditions.values()):,}"]
        + [number(each.mean) for each in subset.conditions.values()]
        + [with_interval(each.difference, each.ci) for each in subset.differences if paired]
        for name, part, subset in found
    ]
    header = ["Criterion", head, "Items", "n", *results.conditions, *["Difference [95% CI]"] * paired]
    note = "Exploratory."
    if column == "divergent" and results.study:
        note += f" Explanations diverge if their signs differ on at least {DIVERGENT:.0%} of the weight they share."
    if paired:
        note += f" The difference is {pair_name(results.family[0][1])}; its intervals are not corrected."
        if any(each.undefined for *_, subset in found for each in subset.differences):
            note += " Where there is no interval, the ratings are too few or too uniform to give one."
    elif any(UNDEFINED in row[4:] for row in rows):
        note += " A mean is undefined where there are no ratings."
    caption = f"Mean scores ({results.scale.direction}) for {description}."
    return Table(caption, header, "ll" + "r" * (len(header) - 2), rows, note)


def _exclusions(results: Results) -> Table:
    return Table(
        "Who and what was left out. A dropped item was taken out before the study opened.",
        ["Left out", "Name", "Decided by", "Reason"],
        "lllp",
        [
            [
                x.kind,
                x.name,
                "the protocol" if x.by_rule else "a researcher",
                x.category if x.reason == x.category else f"{x.category}: {x.reason}",
            ]
            for x in results.exclusions
        ],
    )


def _scores_with_excluded(results: Results) -> Table:
    rows = [
        [name, which, f"{sum(each.n for each in x.conditions.values()):,}"]
        + [number(each.mean) for each in x.conditions.values()]
        + [with_interval(x.alpha.value, x.alpha.ci)]
        for name, other in results.with_excluded.items()
        for which, x in (("left out", results.criteria[name]), ("put back", other))
    ]
    return Table(
        f"Mean scores ({results.scale.direction}) and agreement without the excluded ratings, and with them.",
        ["Criterion", "Excluded", "n", *results.conditions, "Alpha [95% CI]"],
        "ll" + "r" * (len(results.conditions) + 2),
        rows,
    )


def _tabulate_alternative(results: Results, alternative: dict[str, Headline], description: str, head: str) -> Table:
    """Return the contrasts as reported, each followed by the same contrast in the `alternative` analysis."""
    labels = ("left out", "put back") if alternative is results.with_excluded else ("kept", "left out")
    rows = [
        [
            name,
            pair_name(contrast),
            label,
            with_interval(contrast.difference, contrast.ci),
            _format_corrected_p(contrast, contrast.p_holm),
            verdict(contrast, results.scale),
        ]
        for name, other in alternative.items()
        for both in zip(results.criteria[name].contrasts, other.contrasts, strict=True)
        for label, contrast in zip(labels, both, strict=True)
    ]
    return Table(
        f"The differences {description}. {sign_of_difference(results)}",
        ["Criterion", "Pair", head, "Difference [95% CI]", "Holm p", "Conclusion"],
        "lllrrl",
        rows,
    )


def _demographics(results: Results) -> Table:
    rows = [
        [question, answer, f"{n:,}", f"{n / results.participants:.0%}"]
        for question, answers in results.demographics.items()
        for answer, n in answers.items()
        if n
    ]
    caption = f"What the {count(results.participants, 'analysed participant')} said of themselves."
    return Table(caption, ["Question", "Answer", "n", "Share"], "lprr", rows)
