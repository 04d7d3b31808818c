"""Reading anyone's tables of ratings: one row per rating, per rated stimulus or per participant."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from analysis.data.advice import Advice, infer_advice
from analysis.data.layout import ROLES, UNIT, Layout, LayoutError
from analysis.data.merging import merge_files
from analysis.data.platforms import remove_platform_artifacts
from analysis.data.raw_table import read_raw_table
from analysis.data.reshaping import reshape_table
from analysis.data.scores import fold_name
from analysis.data.validation import FileRatings, RatingsValidator
from analysis.evidence import Evidence
from analysis.table import MOST_POINTS
from explainer.schema import unknown_name
from explainer.sheets import column_name
from xaistudy.errors import UserError

__all__ = ["Layout", "read_ratings"]

MAX_FILES = 100


def read_ratings(
    paths: Path | Sequence[Path], layout: Layout, margin: float | None = None, other_arguments: Sequence[str] = ()
) -> Evidence:
    """Read one file, or several whose participants are kept apart. Raise one UserError that lists all that is wrong.

    If other options would read a file, the error ends with that command, followed by `other_arguments`.
    """
    paths = [paths] if isinstance(paths, Path) else list(paths)
    _check_options(paths, layout)
    files = {}
    for path in paths:
        table = read_raw_table(path, layout)
        try:
            remove_platform_artifacts(table)
            files[path] = RatingsValidator(reshape_table(table, layout), table, layout).validate()
        except UserError as error:
            advice = infer_advice(table, layout, path) if isinstance(error, LayoutError) else None
            message = _format_advice(error, advice, layout, paths, other_arguments) if advice else error
            raise UserError(f"{path}: {message}") from None
    return _build_evidence(" + ".join(dict.fromkeys(path.stem for path in paths)), merge_files(files), margin)


def _check_options(paths: list[Path], layout: Layout) -> None:
    if len(paths) > MAX_FILES:
        raise UserError(f"{len(paths):,} files are given; the limit is {MAX_FILES}")
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("a file is given twice, so its ratings would count twice")
    if unknown := [role for role in layout.columns if role not in ROLES]:
        raise UserError(f"--column: {unknown_name('column', unknown[0], ROLES)}")
    if sum(map(bool, [layout.criteria, layout.column_pattern, layout.column_map])) > 1:
        raise UserError("--criteria, --column-pattern and --column-map each choose the columns of scores; give one")
    distinct_labels = set(map(fold_name, layout.labels)) - {""}
    if layout.labels and not 2 <= len(distinct_labels) == len(layout.labels) <= MOST_POINTS:
        raise UserError(
            f"--labels takes 2 to {MOST_POINTS} different labels, separated by spaces, as in Bad 'Very good'"
        )


def _build_evidence(name: str, file: FileRatings, margin: float | None) -> Evidence:
    scale, notes = file.scale, list(file.notes)
    if margin is not None and not 0 < margin < scale.high - scale.low:
        raise UserError("--margin is in scale points: it must be above 0 and less than the whole scale")
    criteria = sorted(set(file.ratings["criterion"]), key=column_name) or ["criterion"]
    conditions = sorted(set(file.ratings["condition"])) or ["condition"]
    ratings = file.ratings.dropna(subset="score").astype({"score": int if scale.step == 1 else float})
    if scale.assumed:
        notes.insert(
            0, f"{scale.low} is taken to be the best score, as in the paper. If {scale.high} is, give --best high."
        )
    if not file.is_scale_stated and len(ratings) and not ratings["score"].eq(scale.high).any():
        notes.append("The scale is taken to be 1 to 5, though no score is 5. If it is another, give --scale.")
    ratings = ratings.sort_values(UNIT, ignore_index=True)
    statements = dict.fromkeys(criteria, "")
    return Evidence(name, ratings, scale, statements, conditions, margin, file.simulated, file.pilot, notes=notes)


def _format_advice(
    error: UserError, advice: Advice, previous: Layout, paths: list[Path], other_arguments: Sequence[str]
) -> str:
    layout = advice.layout
    options = [
        ("--column-pattern", layout.column_pattern),
        ("--column-map", str(layout.column_map or "")),
        *(("--column", f"{role}={header}") for role, header in layout.columns.items()),
        ("--criteria", ",".join(layout.criteria)),
        ("--scale", "{}-{}".format(*layout.ends) if layout.ends else ""),
        ("--best", layout.best or ""),
    ]
    arguments = [f"./{path}" if str(path).startswith("-") else str(path) for path in paths]
    for option, value in options:
        if value:
            arguments += [f"{option}={value}"] if value.startswith("-") else [option, value]
    if layout.labels:
        arguments += ["--labels", *layout.labels]
    cause = "has no column of items" if layout.is_wide and not previous.is_wide else error
    command = shlex.join(["xaistudy", "analyze_ratings", *arguments, *other_arguments])
    return f"{cause}. {advice.explanation}: {command}"
