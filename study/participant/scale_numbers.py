"""The one number by which a participant knows each point of a scale, on the screen and on the keyboard."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

_INTEGER = re.compile(r"(?<![\w.,])[-+\N{MINUS SIGN}\N{EN DASH}]?\d{1,4}(?![.,]?\d)")


@dataclass(frozen=True)
class Choice:
    value: int
    """What is stored."""
    label: str
    key: str = ""
    """The characters that select it, if any."""
    shows_key: bool = False
    """Whether `key` is displayed before the label."""


@lru_cache(maxsize=64)
def number_choices(*labels: str) -> Sequence[Choice]:
    """Number the points from 1, unless the labels have numbers of their own, such as "0" to "10" or "-3 (never)".

    Points between equally spaced numbers continue their sequence. Stored values always count from 1.
    """
    own = {index: number for index, label in enumerate(labels) if (number := _find_number(label)) is not None}
    if len(set(own.values())) < 2 and not any(_INTEGER.fullmatch(label) for label in labels):
        own = {}
    if sum(bool(re.search(r"\d[.,]\d", label)) for label in labels) > 1:
        numbers = {}  # decimals can be neither continued nor typed
    else:
        numbers = _continue_sequence(own or {0: 1}, len(labels))
    choices = []
    for index, label in enumerate(labels):
        number = numbers.get(index)
        key = str(number) if number is not None and list(numbers.values()).count(number) == 1 else ""
        choices.append(
            Choice(index + 1, label if label or key else str(index + 1), key, bool(key) and index not in own)
        )
    return choices


def _find_number(label: str) -> int | None:
    match = _INTEGER.search(label)
    return int(re.sub(r"^[^\d+]", "-", match[0])) if match else None


def _continue_sequence(numbers: dict[int, int], count: int) -> dict[int, int]:
    """Return a number for each of `count` indices if `numbers` are equally spaced, and `numbers` otherwise."""
    first, last = min(numbers), max(numbers)
    step = (numbers[last] - numbers[first]) // (last - first) if last > first else 1
    sequence = {index: numbers[first] + step * (index - first) for index in range(count)}
    return sequence if numbers.items() <= sequence.items() else numbers
