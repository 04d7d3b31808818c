"""Parsing scores from text, and the scale that they are on."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.table import CONTINUOUS, HALF_STEP, MOST_POINTS

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"]
"""In a column of numbers. As a name, NA is a name."""
MISSING_SCORES = [*MISSING, "Not applicable", "Not Applicable", "Prefer not to say", "Don't know", "I don't know"]
MIN_SLIDER_VALUES = 3
"""The number of different scores between the half points from which a stated scale is continuous, not mistyped."""

_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_ANNOTATED_NUMBER = re.compile(rf"({_NUMBER})\s*[-\u2013\u2014=:.()]\s*[^\W\d]\D*|[^\W\d]\D*\(({_NUMBER})\)")


def fold_name(name: str) -> str:
    """Return what two spellings of one name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def parse_numbers(texts: pd.Series[str]) -> pd.Series[float]:
    """Return NaN where a text is not a finite number. A decimal comma counts as a point."""
    plain = texts.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    return values.where(np.isfinite(values))


def parse_scores(texts: pd.Series[str], labels: Sequence[str] = (), low: int = 1) -> pd.Series[float]:
    """Read one of `labels`, which count from `low`, a number, or "5 - Agree" and "Agree (5)". Anything else is NaN."""
    indices, distinct = pd.factorize(texts)
    label_scores = {fold_name(label): str(score) for score, label in enumerate(labels, start=low)}
    numbers = [label_scores.get(fold_name(text)) or _remove_annotation(text) for text in distinct]
    return pd.Series(parse_numbers(pd.Series(numbers, dtype="str")).to_numpy()[indices], texts.index, float)


def _remove_annotation(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    match = _ANNOTATED_NUMBER.fullmatch(text)
    return match[1] or match[2] if match else text


def find_missing_scores(texts: pd.Series[str], labels: Sequence[str]) -> pd.Series[bool]:
    folded_labels = set(map(fold_name, labels))
    return texts.isin([text for text in MISSING_SCORES if fold_name(text) not in folded_labels])


def compute_score_share(texts: pd.Series[str], labels: Sequence[str]) -> float:
    """Return the share of the answers in `texts` that are scores on some scale, or NaN without answers."""
    return float(parse_scores(texts[~find_missing_scores(texts, labels)], labels).notna().mean())


def infer_step(scores: pd.Series[float], low: int, high: int, *, is_stated: bool) -> float:
    """Return the step of the scale from `low` to `high` that the scores within it imply."""
    values = scores[scores.between(low, high)].unique()
    if high - low >= MOST_POINTS or (is_stated and np.count_nonzero(values % HALF_STEP) >= MIN_SLIDER_VALUES):
        return CONTINUOUS
    return HALF_STEP if (values % 1 == HALF_STEP).any() else 1
