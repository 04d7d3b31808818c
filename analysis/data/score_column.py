"""What a column of scores is about."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    values: Mapping[str, str] = field(default_factory=dict)
    """By role, what holds for the whole column, such as its criterion."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """By role, the header of the column that gives the value for each row."""
