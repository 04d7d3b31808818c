"""Combining the ratings of several files, whose participants stay apart."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from analysis.data.layout import UNIT
from analysis.data.participants import is_platform_id
from analysis.data.validation import FileRatings, find_misspellings
from analysis.notation import count
from analysis.table import COLUMNS
from explainer.problems import list_problems
from explainer.sheets import MAX_ROWS
from xaistudy.errors import UserError

MIN_FINGERPRINT_RATINGS = 20
"""Two people with one id and this many equal, varied ratings are one person whose data are in both files."""


def merge_files(files: Mapping[Path, FileRatings]) -> FileRatings:
    if len(files) == 1:
        return next(iter(files.values()))
    if sum(len(file.ratings) for file in files.values()) > MAX_ROWS:
        raise UserError(f"the files have more than {MAX_ROWS:,} ratings; split them by criterion")
    for (first_path, first), (second_path, second) in combinations(files.items(), 2):
        if len(first.ratings) and len(second.ratings) and (conflict := _find_conflict(first, second)):
            raise UserError(f"{first_path} and {second_path}: {conflict}")
    labels = _label_files(list(files))
    parts, notes = [], []
    for label, file in zip(labels, files.values(), strict=True):
        ids = file.ratings["participant"]
        renamed = {name: name if is_platform_id(name) else f"{label}/{name}" for name in ids.unique()}
        parts.append(file.ratings.assign(participant=ids.map(renamed).astype("str"), file=label))
        notes += [f"{label}: {note}" for note in file.notes]
    ratings = pd.concat(parts, ignore_index=True)
    problems = [f"{ratings['file'][index]}: {message}" for index, message in find_misspellings(ratings)]
    rated = ratings.dropna(subset="score")
    for label, participant, item in rated[rated.duplicated(UNIT)][["file", "participant", "item"]].to_numpy():
        problems.append(f"{label}: repeats the rating of {item} by {participant} in an earlier file; keep one")
    if problems:
        raise UserError(list_problems(list(dict.fromkeys(problems))))
    notes.append(
        f"{len(files)} files were combined. Equal item names denote one item, and their people are kept apart."
    )
    if shared_count := int((ratings.groupby("participant")["file"].nunique() > 1).sum()):
        subject = count(
            shared_count, "MTurk, Prolific or Qualtrics id occurs", "MTurk, Prolific or Qualtrics ids occur"
        )
        notes.append(f"However, {subject} in several files, and each such id counts as one person.")
    first = max(files.values(), key=lambda file: bool(len(file.ratings)))
    scale = replace(first.scale, step=min(file.scale.step for file in files.values()))
    return replace(first, ratings=ratings.drop(columns="file"), scale=scale, notes=notes)


def _label_files(paths: list[Path]) -> list[str]:
    """Return the file names, or numbers if they do not tell the files apart. Directories stay out of the report."""
    stems = [path.stem for path in paths]
    if len({stem.casefold() for stem in stems}) == len(stems):
        return stems
    return [f"file{number}" for number in range(1, len(paths) + 1)]


def _find_conflict(first: FileRatings, second: FileRatings) -> str:
    scales = [f"{file.scale.low} to {file.scale.high}, on which {file.scale.direction}" for file in (first, second)]
    if scales[0] != scales[1]:
        return f"their scales differ ({scales[0]}; {scales[1]}); if they are the same, give --scale and --best"
    if (first.simulated, first.pilot) != (second.simulated, second.pilot):
        return "simulated or pilot ratings would be mixed with others; analyze each kind by itself"
    first_ratings, second_ratings = (file.ratings[COLUMNS].dropna() for file in (first, second))
    shared = first_ratings.merge(second_ratings)
    if len(shared) == len(first_ratings) == len(second_ratings) > 0:
        return "hold the same ratings, which would count twice; give one of them"
    counts = [ratings["participant"].value_counts() for ratings in (first_ratings, second_ratings)]
    for participant, scores in shared.groupby("participant")["score"]:
        is_contained = len(scores) == min(counts[0][participant], counts[1][participant])
        if is_contained and len(scores) >= MIN_FINGERPRINT_RATINGS and scores.value_counts(normalize=True).max() < 0.7:
            return (
                f"hold the same {len(scores)} ratings by {participant}; if one export includes the other, give it alone"
            )
    return ""
