"""Converting one file's rows of text to typed ratings, and listing all that is wrong with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.bleu import compute_vqa_accuracy, sentence_bleu
from analysis.correlations import MEASURES
from analysis.data.layout import (
    CHOICES,
    DEFAULT_ENDS,
    NEVER_RESULTS,
    OPTIONAL,
    TEXTS,
    UNIT,
    Ends,
    Layout,
    LayoutError,
)
from analysis.data.participants import SEPARATE_FILES, check_single_export
from analysis.data.raw_table import RawTable, format_rows, remove_formula_guard
from analysis.data.scores import (
    MISSING,
    compute_score_share,
    find_missing_scores,
    fold_name,
    infer_step,
    parse_numbers,
    parse_scores,
)
from analysis.notation import count
from analysis.table import COLUMNS, HALF_STEP, Best, Scale
from explainer.problems import MAX_LISTED, list_problems
from explainer.references import AmbiguousSeparatorError, parse_references
from xaistudy.errors import UserError

MAX_DISTINCT = {
    "participant": 20_000,
    "item": 10_000,
    "condition": 20,
    "criterion": 20,
    "group": 50,
    "question_type": 100,
}
ANSWER_METRICS = {"bleu": sentence_bleu, "vqa_accuracy": compute_vqa_accuracy}
MAX_SCALE_END = 1000
MIN_OFF_SCALE_SHARE = 0.05
"""With more scores than this off the default scale, the cause is the scale rather than typing errors."""
_YES_OR_NO = {"true": "yes", "1": "yes", "1.0": "yes", "false": "no", "0": "no", "0.0": "no"}


@dataclass(frozen=True)
class FileRatings:
    ratings: pd.DataFrame
    """A score that was not given is NaN."""
    scale: Scale
    simulated: bool
    pilot: bool
    notes: list[str]
    is_scale_stated: bool


def find_misspellings(ratings: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """Yield the index and the message of each name that is spelt two ways. Raise if a column exceeds its limit."""
    for column in filter(ratings.__contains__, MAX_DISTINCT):
        names = ratings[column].dropna().drop_duplicates()
        if len(names) > (limit := MAX_DISTINCT[column]):
            raise UserError(f"the {column} column has {len(names):,} different values; the limit is {limit:,}")
        first_spellings: dict[str, str] = {}
        for index, name in zip(names.index, names, strict=True):
            if (other := first_spellings.setdefault(fold_name(name), name)) != name:
                yield index, f"the {column} {name!r} is also spelt {other!r}; spell it one way"


class RatingsValidator:
    def __init__(self, cells: pd.DataFrame, table: RawTable, layout: Layout) -> None:
        """`cells` is the result of `reshape_table`."""
        self._cells, self._table, self._layout = (
            cells.sort_values("row", kind="stable", ignore_index=True),
            table,
            layout,
        )
        self._rows: list[int] = self._cells["row"].tolist()
        self._problems: set[tuple[int, str]] = set()
        self._remedies: list[str] = []
        self._notes = list(table.notes)
        self._is_layout_wrong = False

    def validate(self) -> FileRatings:
        cells = self._cells
        if cells.empty:
            self._notes.append("The file has a header but no ratings.")
        ends, best = self._read_stated_scale()
        scores, scale = self._parse_scores(ends, best)
        simulated, pilot = self._parse_flag("simulated"), self._parse_flag("pilot")
        for column in filter(cells.__contains__, NEVER_RESULTS):
            marked = self._parse_choice(column, ("yes", "no")) == "yes"
            self._refuse(cells[column][marked], f"{column} is {{}}, so it is no result; delete the row")
        ratings = self._parse_attributes().assign(score=scores)
        ratings = ratings[[column for column in [*COLUMNS, *OPTIONAL] if column in ratings]]
        for column in UNIT:
            self._refuse(ratings[column][ratings[column] == ""], f"the {column} is empty")
        self._problems |= {(self._rows[index], message) for index, message in find_misspellings(ratings)}
        self._check_duplicates(ratings.dropna(subset="score"))
        if self._problems:
            listing = list_problems([f"row {row}: {problem}" for row, problem in sorted(self._problems)])
            raise (LayoutError if self._is_layout_wrong else UserError)(". ".join([listing, *self._remedies]))
        check_single_export(ratings.assign(row=self._rows), self._table)
        return FileRatings(ratings, scale, simulated, pilot, self._notes, is_scale_stated=ends is not None)

    def _refuse(self, texts: pd.Series[str], template: str) -> None:
        """`template` may have a {} for each row's text."""
        pairs = zip(texts.index, texts, strict=True)
        self._problems |= {(self._rows[index], template.format(repr(text[:40]))) for index, text in pairs}

    def _read_stated_scale(self) -> tuple[Ends | None, Best | None]:
        """The options override the columns of an exported table."""
        ends, best, labels = self._layout.ends, self._layout.best, self._layout.labels
        if {"best_score", "worst_score"} <= set(self._cells) and len(self._cells):
            stated = self._cells[["best_score", "worst_score"]].apply(parse_numbers).drop_duplicates()
            if invalid := [*stated.index[(stated % 1 != 0).any(axis=1)], *stated.index[1:]]:
                raise UserError(
                    f"row {self._rows[invalid[0]]}: best_score and worst_score must each be one whole number throughout"
                )
            good, bad = map(int, stated.iloc[0])
            ends, best = ends or (min(good, bad), max(good, bad)), best or ("low" if good < bad else "high")
        if ends and not -MAX_SCALE_END <= ends[0] < ends[1] <= MAX_SCALE_END:
            raise UserError(
                f"a scale from {ends[0]} to {ends[1]} cannot be used: it must rise, and lie within ±{MAX_SCALE_END:,}"
            )
        if ends and labels and len(labels) != ends[1] - ends[0] + 1:
            raise UserError(f"--labels has {len(labels)} labels, not one for each score from {ends[0]} to {ends[1]}")
        return ends or ((1, len(labels)) if labels else None), best

    def _parse_scores(self, ends: Ends | None, best: Best | None) -> tuple[pd.Series[float], Scale]:
        """What is not stated is as in the paper."""
        texts, labels = self._cells["score"], self._layout.labels
        low, high = ends or DEFAULT_ENDS
        if not labels and compute_score_share(texts, labels) < 0.5:
            words = texts[~find_missing_scores(texts, labels) & parse_scores(texts).isna()].unique()
            examples = ", ".join(repr(word[:40]) for word in sorted(words[:MAX_LISTED]))
            raise LayoutError(f"its scores are words ({examples}); list them with --labels, from the lowest score up")
        values, missing = parse_scores(texts, labels, low), find_missing_scores(texts, labels)
        step = infer_step(values, low, high, is_stated=ends is not None)
        scale = Scale(low, high, best or "low", tuple(labels), assumed=not best, step=step)
        is_valid = values.between(low, high) if scale.is_continuous else values.isin(scale.points)
        if high == MAX_SCALE_END:
            is_valid &= texts != "1,000"  # either 1 or 1000
        invalid = self._cells[~missing & ~is_valid]
        kind = "a number" if scale.is_continuous else "a whole or half point"
        expected = f"is not {'one of --labels or ' if labels else ''}{kind} from {low} to {high}"
        for row, criterion, text in zip(invalid["row"], invalid["criterion"], invalid["score"], strict=True):
            self._problems.add((row, f"{criterion[:40] or 'score'} {text[:40]!r} {expected}"))
        if len(invalid):
            self._is_layout_wrong = not ends and len(invalid) > max(1, MIN_OFF_SCALE_SHARE * (~missing).sum())
            if self._is_layout_wrong and len(invalid) > MAX_LISTED and values[invalid.index].notna().all():
                raise LayoutError(
                    f"its scores run from {values.min():g} to {values.max():g}, and {len(invalid):,} are not points "
                    f"from {low} to {high}; --scale sets the scale, and --criteria the columns of scores"
                )
            self._remedies.append("--scale sets the scale, and --criteria the columns of scores if there are several")
        if missing.any():
            subject = count(int(missing.sum()), "score is", "scores are")
            self._notes.append(f"{subject} empty or NA, and left out ({format_rows(self._cells['row'][missing])}).")
        if step == HALF_STEP:
            rows = format_rows(self._cells["row"][values % 1 == HALF_STEP])
            self._notes.append(f"The scale is taken to have half points, since some scores do ({rows}).")
        return values, scale

    def _parse_choice(self, column: str, choices: Sequence[str]) -> pd.Series[str]:
        texts = self._cells[column]
        values = texts.str.lower().replace(_YES_OR_NO).mask(texts.isin(MISSING))
        self._refuse(texts[values.notna() & ~values.isin(choices)], f"{column} {{}} is not one of {', '.join(choices)}")
        return values

    def _parse_flag(self, column: str) -> bool:
        if column not in self._cells:
            return False
        marked = self._parse_choice(column, ("yes", "no")) == "yes"
        if marked.any() and not marked.all():
            first_other = self._cells[column][marked != marked.iloc[0]].head(1)
            self._refuse(first_other, f"{column} ratings are mixed with others; analyze each kind by itself")
        return bool(marked.any())

    def _parse_names(self, column: str) -> pd.Series[str]:
        texts = self._cells[column]
        return texts.map({text: remove_formula_guard(text) for text in texts.unique()}).astype("str")

    def _parse_attributes(self) -> pd.DataFrame:
        """Return every column of the tidy table but the score."""
        cells = self._cells
        attributes = {key: self._parse_names(key) for key in UNIT}
        attributes |= {name: self._parse_names(name).mask(cells[name] == "") for name in TEXTS if name in cells}
        attributes |= {name: self._parse_choice(name, choices) for name, choices in CHOICES.items() if name in cells}
        measures = {name: parse_numbers(cells[name]) for name in MEASURES if name in cells}
        for name, values in measures.items():
            self._refuse(cells[name][values.isna() & ~cells[name].isin(MISSING)], f"{name} {{}} is not a number")
        if "similarity" in measures:
            out_of_range = cells["similarity"][measures["similarity"].abs() > 1.001]
            self._refuse(
                out_of_range, "similarity {} is no cosine; if it is a score, list the criteria with --criteria"
            )
        if "bleu" not in cells and {"answer", "references"} <= set(cells):
            references = self._parse_references()
            pairs = list(zip(attributes["answer"].fillna(""), cells["references"], strict=True))
            for name in ANSWER_METRICS.keys() - measures.keys():
                compute = ANSWER_METRICS[name]
                scores = {(answer, text): compute(answer, references[text]) for answer, text in set(pairs) if answer}
                if name == "bleu" or any(score is not None for score in scores.values()):
                    measures[name] = pd.Series([scores.get(pair) for pair in pairs], cells.index, float)
        return pd.DataFrame(attributes | measures)

    def _parse_references(self) -> dict[str, list[str]]:
        """Return the references by the text of their cell."""
        references: dict[str, list[str]] = {}
        texts = self._cells["references"].drop_duplicates()
        for index, text in zip(texts.index, texts, strict=True):
            try:
                references[text] = parse_references(remove_formula_guard(text))
            except UserError as error:
                hint = ": separate references with |, or end a single one with it"
                references[text] = []
                self._problems.add(
                    (self._rows[index], f"{error}{hint if type(error) is AmbiguousSeparatorError else ''}")
                )
        return references

    def _check_duplicates(self, ratings: pd.DataFrame) -> None:
        repeated = ratings[ratings.duplicated(UNIT, keep=False)].reset_index(names="index")
        repeated["first"] = repeated.groupby(UNIT)["index"].transform("min")
        repeated = repeated[repeated["index"] != repeated["first"]]
        for index, first, participant, item in repeated[["index", "first", "participant", "item"]].to_numpy():
            message = f"repeats the rating of {item} by {participant} in row {self._rows[first]}"
            self._problems.add((self._rows[index], message))
        if len(repeated):
            if repeated["criterion"].eq("score").all():
                self._remedies.append("If they are ratings of different criteria, give --column criterion=NAME")
            self._remedies.append(f"{SEPARATE_FILES}. If one person gave a rating twice, keep one")
