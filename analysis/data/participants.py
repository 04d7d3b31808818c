"""Whether equal participant ids in different exports denote the same person."""

import re

import numpy as np
import pandas as pd

from analysis.data.raw_table import RawTable
from xaistudy.errors import UserError

SEPARATE_FILES = (
    "If the file joins several exports whose ids denote different people, give each export as a file of its own"
)
_PLATFORM_ID = re.compile(r"A(?=.*[A-Z])[0-9A-Z]{9,20}|(?=.*[a-f])[0-9a-f]{24}|R_[0-9A-Za-z]{15}")


def is_platform_id(participant: str) -> bool:
    """Whether it is an id of MTurk, Prolific or Qualtrics, which is unique across files."""
    return _PLATFORM_ID.fullmatch(participant) is not None


def check_single_export(ratings: pd.DataFrame, table: RawTable) -> None:
    """Refuse concatenated exports that share a participant id. `ratings` has the column `row`."""
    rows = ratings[["participant", "item", "row"]].drop_duplicates()
    rows = rows[~rows["participant"].isin(list(filter(is_platform_id, rows["participant"].unique())))]
    sections = rows.assign(section=np.searchsorted(table.repeated_header_rows, rows["row"]))
    sections = sections.drop_duplicates(["participant", "section"])
    # One participant whose rows continue below a repeated header is a page break.
    recurring = sections[sections.duplicated("participant")]
    recurring = recurring[recurring.duplicated("section", keep=False)]
    if len(recurring):
        participant, _, row, _ = recurring.iloc[0]
        raise UserError(
            f"row {row}: {participant} occurs above and below a repeated header. {SEPARATE_FILES}. "
            "If they are the same people, delete the repeated header"
        )
    if {"trial", "best_score"} <= set(table.cells):
        trials = rows.assign(trial=table.cells["trial"].loc[rows["row"]].to_numpy())
        trials = trials[trials["trial"] != ""].drop_duplicates(["participant", "trial", "item"])
        if len(recurring := trials[trials.duplicated(["participant", "trial"])]):
            participant, _, row, trial = recurring.iloc[0]
            raise UserError(f"row {row}: {participant} has a second item in trial {trial}. {SEPARATE_FILES}")
