"""Inferring, from a table that could not be read, the options that would read it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from analysis.data.header_structure import infer_patterns
from analysis.data.layout import DEFAULT_ENDS, KEYS, SLOT, UNIT, Ends, Layout
from analysis.data.raw_table import RawTable, format_names
from analysis.data.reshaping import assign_roles, reshape_table
from analysis.data.scores import compute_score_share, find_missing_scores, fold_name, parse_scores
from analysis.data.validation import MAX_DISTINCT, MIN_OFF_SCALE_SHARE
from analysis.notation import count
from analysis.table import HALF_STEP, MOST_POINTS
from xaistudy.errors import UserError

ROLE_WORDS = {
    "participant": "participant|worker|rater|annotator|judge|subject|respondent|evaluator|user|pid|person",
    "condition": "condition|method|system|explainer|treatment|variant|(?<![a-z])arm(?![a-z])|model",
    "item": "item|image|photo|picture|img|stimulus|example|sample|instance",
}
COMMON_SCALES = (
    (1, 5),
    (0, 4),
    (0, 5),
    (1, 6),
    (1, 7),
    (-2, 2),
    (-3, 3),
    (1, 9),
    (1, 10),
    (0, 10),
    (0, 100),
    (-100, 100),
)
COMMON_LABELS = [
    labels.split("|")
    for labels in (
        "Disagree|Neutral|Agree",
        "Strongly disagree|Disagree|Agree|Strongly agree",
        "Strongly disagree|Disagree|Neutral|Agree|Strongly agree",
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
        "Strongly disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Strongly agree",
        "Strongly disagree|Disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Agree|Strongly agree",
        "Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree",
        "Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied",
        "Very poor|Poor|Fair|Good|Very good",
        "Poor|Fair|Good|Very good|Excellent",
        "Terrible|Poor|Average|Good|Excellent",
        "Never|Rarely|Sometimes|Often|Always",
    )
]
LABEL_PLACEHOLDERS = ("LOWEST", "...", "HIGHEST")
MAX_DUPLICATE_SHARE = 0.2
MAX_SCORE_GAP = 3
MAX_SMALL_SCORE_SHARE = 0.7
MAX_SAMPLED_COLUMNS = 200
MIN_ANSWER_SHARE = 0.25
"""A pattern that reads fewer of the cells that may be scores has matched side questions, such as age_group."""
MIN_COVERAGE = 0.8
"""The first candidate is advised that reads more than this share of the ratings of the best one."""


@dataclass(frozen=True)
class Advice:
    layout: Layout
    explanation: str
    """What the user must check or complete. It introduces the command."""


def infer_advice(table: RawTable, layout: Layout, path: Path) -> Advice | None:
    """Return options that differ from `layout`, or None. Each candidate is tried on the table first."""
    roles = assign_roles(table, layout)
    names = table.list_unassigned_columns(roles.values())
    stride = 1 + len(names) // MAX_SAMPLED_COLUMNS
    answers = [table.cells[name] for name in ([roles["score"]] if "score" in roles else names[::stride])]
    if not answers:
        return None
    labels = layout.labels or _find_common_labels(pd.concat(answers))
    candidates = list(
        {repr(option): option for option in _list_layouts(table, replace(layout, labels=labels))}.values()
    )
    rating_counts = [_count_plausible_ratings(table, candidate) for candidate in candidates]
    score_columns = [texts for texts in answers if _may_hold_scores(texts, labels)]
    answer_count = stride * sum(int((texts != "").sum()) for texts in score_columns)
    for candidate, rating_count in zip(candidates, rating_counts, strict=True):
        is_stray_match = candidate.is_wide and not layout.is_wide and rating_count < MIN_ANSWER_SHARE * answer_count
        if rating_count > MIN_COVERAGE * max(rating_counts) and not is_stray_match:
            ratings = _reshape_copy(table, candidate)
            if not layout.labels:
                labels = _find_common_labels(ratings["score"])
                is_complete = compute_score_share(ratings["score"], labels) >= 1 - MIN_OFF_SCALE_SHARE
                candidate = replace(candidate, labels=labels if labels and is_complete else layout.labels)
            advice = _complete_layout(candidate, ratings)
            return advice if advice.layout != layout else None
    if layout.is_wide or "item" in roles or "score" in roles:
        return None
    if len(score_columns) < 2:
        return None
    scores = parse_scores(pd.concat(score_columns), labels).dropna()
    ends = layout.ends or (None if labels else _find_common_scale(scores, min_share=0.8))
    return Advice(
        replace(layout, column_map=path.with_name(f"{path.stem}-columns.csv"), labels=labels, ends=ends, criteria=()),
        "If it has one row per participant, its headers do not tell the item and the condition of each column. "
        "This command writes a list of the columns for you to complete, and reads the table when it is run again",
    )


def _may_hold_scores(texts: pd.Series[str], labels: Sequence[str]) -> bool:
    answers = texts[texts != ""]
    return compute_score_share(answers, labels) >= 0.5 or 1 < answers.nunique() <= min(MOST_POINTS, len(answers) - 1)


def _list_layouts(table: RawTable, layout: Layout) -> Iterator[Layout]:
    """Yield candidates, those that assume least first."""
    roles = assign_roles(table, layout)
    if layout.is_wide or all(key in roles for key in KEYS):
        yield layout
        return
    guessed = _guess_key_columns(table, [key for key in KEYS if key not in roles], set(roles.values()))
    per_row = {role: header for role, header in guessed.items() if not re.search(r"\d$", header)}
    if "item" not in roles and not layout.criteria:
        names = table.list_unassigned_columns(roles.values())
        participant = {role: header for role, header in per_row.items() if role == "participant"}
        condition = {role: header for role, header in per_row.items() if role == "condition"}
        for texts in (table.headers, table.questions):
            headers = [texts[name] for name in names if name in texts]
            for pattern in infer_patterns(headers, has_condition_column=bool(condition) or "condition" in roles):
                added = participant if "{condition}" in pattern else participant | condition
                if "{condition}" in pattern or "item" not in guessed:
                    yield replace(layout, column_pattern=pattern, columns={**layout.columns, **added})
        if numbered := {role: re.sub(r"\d+$", SLOT, guessed[role]) for role in guessed if role not in per_row}:
            for pattern in ("Answer.{criterion}_{n}", "Answer.{criterion}{n}", "{criterion}_{n}", "{criterion}{n}"):
                yield replace(layout, column_pattern=pattern, columns={**layout.columns, **per_row, **numbered})
    yield replace(layout, columns={**layout.columns, **guessed})


def _guess_key_columns(table: RawTable, keys: list[str], assigned: set[str]) -> dict[str, str]:
    """Return a header for those of `keys` that a short header alludes to. MTurk's inputs are told apart by counts."""
    inputs = [name for name in table.cells.columns if name.startswith("input.")]
    names = [name for name in inputs or table.list_unassigned_columns(assigned) if name not in assigned]
    distinct_counts = table.cells[names].nunique().to_dict()
    guessed: dict[str, str] = {}
    for role in filter(keys.__contains__, ROLE_WORDS):
        limit = MAX_DISTINCT[role]
        free = [
            name for name in names if table.headers[name] not in guessed.values() and distinct_counts[name] <= limit
        ]
        pattern = rf"(input\.)?([a-z]+_)?({ROLE_WORDS[role]})_?(id|name|url|file|number)?_?\d*"
        if matches := [name for name in free if re.fullmatch(pattern, name)]:
            guessed[role] = table.headers[matches[0]]
        elif inputs and (varying := [name for name in free if distinct_counts[name] > 1]):
            choose = min if role == "condition" else max
            guessed[role] = table.headers[choose(varying, key=distinct_counts.__getitem__)]
    return guessed


def _reshape_copy(table: RawTable, layout: Layout) -> pd.DataFrame:
    return reshape_table(replace(table, notes=[], metadata=set(table.metadata)), layout)


def _count_plausible_ratings(table: RawTable, layout: Layout) -> int:
    """Return the number of ratings that `layout` reads, or 0 if they form no plausible design."""
    try:
        ratings = _reshape_copy(table, layout)
    except UserError:
        return 0
    is_plausible = (
        ratings.duplicated(UNIT).mean() <= MAX_DUPLICATE_SHARE
        and all(ratings[role].nunique() <= MAX_DISTINCT[role] for role in UNIT)
        and _may_hold_scores(ratings["score"], layout.labels)
    )
    return len(ratings) if is_plausible else 0


def _complete_layout(layout: Layout, ratings: pd.DataFrame) -> Advice:
    """Add the labels or the scale that the scores imply, and describe the resulting design."""
    texts = ratings["score"][~find_missing_scores(ratings["score"], layout.labels)]
    conditions, criteria = (format_names(map(repr, sorted(ratings[role].unique()))) for role in UNIT[2:])
    sentences = [
        f"It seems to hold {count(ratings['participant'].nunique(), 'participant')} and "
        f"{count(ratings['item'].nunique(), 'item')} (conditions: {conditions}; criteria: {criteria})"
    ]
    if layout.labels:
        sentences.append("Check that --labels lists every choice that people had")
    elif compute_score_share(texts, ()) < 0.5:
        layout = replace(layout, labels=LABEL_PLACEHOLDERS)
        words = format_names(map(repr, sorted(texts.unique())))
        sentences.append(f"After --labels, put {words} and any choice that nobody took in order")
    elif (
        not layout.ends
        and (ends := _find_common_scale(scores := parse_scores(texts).dropna(), min_share=0.99))
        and _fills_scale(scores, ratings["criterion"], ends)
    ):
        layout = replace(layout, ends=ends)
        sentences.append("Check that --scale has the ends that people saw")
    return Advice(layout, ". ".join([*sentences, "If that is right, this command reads it"]))


def _fills_scale(scores: pd.Series[float], criteria: pd.Series[str], ends: Ends) -> bool:
    """False if only a missing-value code such as 99, or a column such as response times, needs so wide a scale."""
    width = ends[1] - ends[0]
    if width < MOST_POINTS:
        return not (scores.drop_duplicates().sort_values().diff() > MAX_SCORE_GAP).any()
    return bool((scores.abs() < MOST_POINTS).groupby(criteria).mean().max() < MAX_SMALL_SCORE_SHARE)


def _find_common_scale(scores: pd.Series[float], min_share: float) -> Ends | None:
    """Return the narrowest common scale that holds `min_share` of the scores, or None if the default reads them."""
    is_slider = bool((scores % HALF_STEP).any())
    for low, high in [(0, 1), *COMMON_SCALES] if is_slider else COMMON_SCALES:
        if scores.between(low, high).mean() >= min_share:
            return (low, high) if is_slider or (low, high) != DEFAULT_ENDS else None
    return None


def _find_common_labels(texts: pd.Series[str]) -> Sequence[str]:
    """Return the shortest common scale of words that reads the most cells, unless numbers prevail."""
    word_counts = Counter[str]()
    for text, cell_count in texts.value_counts().items():
        word_counts[fold_name(str(text))] += cell_count

    def count_cells(labels: list[str]) -> int:
        return sum(word_counts[fold_name(label)] for label in labels)

    labels = max(COMMON_LABELS, key=lambda labels: (count_cells(labels), -len(labels)))
    return labels if 2 * count_cells(labels) > parse_scores(texts).count() else ()
