"""What a report is made from: the ratings, and whatever else is known of the study that gave them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from analysis.table import Scale
from explainer.imported_recipe import AnyRecipe
from study.protocol import Protocol


@dataclass(frozen=True)
class Flow:
    """What became of everyone who consented. Each person is counted in one field from `withdrawn` to `finished`."""

    consented: int
    withdrawn: int
    screened_out: int
    excluded: int
    without_ratings: int
    unfinished: int
    finished: int
    flagged: int = 0
    """This and the next two count the analysed participants alone: `finished` and `unfinished`."""
    flags: dict[str, int] = field(default_factory=dict)
    failed_any_check: int = 0


@dataclass(frozen=True)
class LeftOut:
    kind: Literal["participant", "item", "dropped item"]
    """An item is dropped before the study opens, and excluded afterwards."""
    name: str
    category: str
    reason: str
    """As a researcher typed it. In a public export, the category."""
    by_rule: bool


@dataclass(frozen=True)
class Pictures:
    """Of one item."""

    photo: Path
    explanations: dict[str, Path]
    """By condition."""
    credit: str


@dataclass(frozen=True)
class Fieldwork:
    """What a stored study knows beyond its ratings."""

    protocol: Protocol
    protocol_hash: str | None
    """None until the study is opened."""
    collecting: bool
    recipes: dict[str, AnyRecipe]
    revisions: dict[str, str]
    """Of each condition's model."""
    pictures: dict[str, Pictures]
    """Of every item in the design."""
    flow: Flow
    sources: dict[str, int]
    """How many of those analysed came by each way of enrolling."""
    demographics: dict[str, dict[str, int]]
    left_out: list[LeftOut]
    excluded_ratings: pd.DataFrame
    participants: pd.DataFrame
    comments: pd.DataFrame
    practice_items: int
    """How many participants were given; a dropped one is not among them."""
    flagged_participants: list[str]
    """The analysed participants who have a flag."""

    @property
    def gives_subsets(self) -> bool:
        """Whether a participant is given fewer items than the design has."""
        return 0 < (self.protocol.trials.items_per_participant or 0) < len(self.pictures)


@dataclass(frozen=True)
class Evidence:
    name: str
    ratings: pd.DataFrame
    scale: Scale
    criteria: dict[str, str]
    """Each criterion's statement, which may be empty."""
    conditions: list[str]
    margin: float | None = None
    """The largest difference that would not matter, in scale points."""
    simulated: bool = False
    pilot: bool = False
    fieldwork: Fieldwork | None = None
    notes: list[str] = field(default_factory=list)
    """What was assumed or passed over in reading a table."""
    public: bool = False
    primary: list[tuple[str, str, str]] = field(default_factory=list)
    """The (criterion, a, b) contrasts that Holm's correction covers. Empty for all."""


def mark(*, simulated: bool, pilot: bool) -> str:
    """The words that every page, table and figure carries when its ratings are not real results."""
    return " ".join(word for word, applies in (("SIMULATED", simulated), ("PILOT", pilot)) if applies)
