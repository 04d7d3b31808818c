"""The options that describe a table of ratings, and the roles that its columns can have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from analysis.correlations import MEASURES
from analysis.table import COLUMNS, Best
from xaistudy.errors import UserError

KEYS, UNIT = COLUMNS[:3], COLUMNS[:4]
TEXTS = ["group", "question_type", "question", "answer"]
CHOICES = {"answer_correct": ("yes", "partly", "no"), "divergent": ("yes", "no")}
OPTIONAL = [*TEXTS, *CHOICES, *MEASURES]
NEVER_RESULTS = ["practice", "preview", "check", "excluded"]
ROLES = [*COLUMNS, *OPTIONAL, *NEVER_RESULTS, "references", "simulated", "pilot", "best_score", "worst_score"]
EXPORTED_ONLY = ["trial", "seconds", "opposed_share"]
SLOT = "{n}"
"""In --column-pattern and --column, the number of one of several stimuli in a row."""

Ends = tuple[int, int]
DEFAULT_ENDS = (1, 5)


class LayoutError(UserError):
    """The options do not describe the file, and other options may."""


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's header for a column, by role."""
    criteria: Sequence[str] = ()
    """The headers of the score columns, if there is one per criterion. A header may arrive split at its commas."""
    ends: Ends | None = None
    best: Best | None = None
    labels: Sequence[str] = ()
    """The scores as words, from the lowest up."""
    column_pattern: str = ""
    column_map: Path | None = None

    @property
    def is_wide(self) -> bool:
        """Whether a row holds the ratings of several stimuli."""
        return bool(self.column_pattern or self.column_map)
