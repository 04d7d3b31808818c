"""Removing recruitment ids from free text, where researchers and participants paste them."""

import re
from collections.abc import Iterable, Mapping

REPLACEMENT = "[id]"
PERSONAL_PARAMETERS = ("PROLIFIC_PID", "SESSION_ID")
PROLIFIC_ID = "(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])"
PLAUSIBLE_ID = re.compile(rf"{PROLIFIC_ID}|(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[a-z])[\w-]{{8,}}", re.ASCII | re.IGNORECASE)
"""Prolific's format, or at least 8 characters with a letter and a digit. Words and numbers do not match."""


def compile_id_pattern(recruitments: Iterable[Mapping[str, str]], *, any_prolific_id: bool) -> re.Pattern[str] | None:
    """Return a case-insensitive pattern of the personal ids in `recruitments`, or None if it would be empty.

    Anyone can put any value in the URL, so a value that is not a plausible id, such as "test", is ignored.

    Args:
        recruitments: Values of `Participant.recruitment`.
        any_prolific_id: Also match every id in Prolific's format, such as that of someone who declined.
    """
    values = {recruitment.get(name, "") for recruitment in recruitments for name in PERSONAL_PARAMETERS}
    patterns = [re.escape(value) for value in sorted(filter(PLAUSIBLE_ID.fullmatch, values), key=len, reverse=True)]
    if any_prolific_id:
        patterns.append(PROLIFIC_ID)
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None


def redact_plausible_ids(text: str) -> str:
    """Redact text that arrives after a purge, when the ids to look for are no longer known."""
    return PLAUSIBLE_ID.sub(REPLACEMENT, text)
