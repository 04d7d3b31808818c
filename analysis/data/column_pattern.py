"""--column-pattern: the item, condition and criterion of a column, read from its header."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

import pandas as pd

from analysis.data.layout import SLOT, Layout
from analysis.data.raw_table import RawTable, format_names, remove_formula_guard
from analysis.data.score_column import ScoreColumn
from analysis.data.scores import compute_score_share
from xaistudy.errors import UserError

FIELDS = ("item", "condition", "criterion")
WILDCARD = "*"
MAX_SPLIT_STEPS = 20_000
MIN_ITEMS_PER_CONDITION = 2
MIN_SCORE_SHARE = 0.1
"""Columns with this share of valid scores hold ratings, so their other cells are errors and not free text."""

Reading = dict[str, str]
"""The text under each placeholder of the pattern, by its name."""


def match_column_pattern(table: RawTable, layout: Layout, roles: Mapping[str, str]) -> list[ScoreColumn]:
    """Match the headers, or the question texts of a Qualtrics export if more of those match."""
    tokens = _tokenize_pattern(layout.column_pattern)
    names = table.list_unassigned_columns(roles.values())

    def match_texts(texts: Mapping[str, str]) -> dict[str, list[Reading]]:
        readings = {name: _list_readings(tokens, remove_formula_guard(texts.get(name, ""))) for name in names}
        return {name: options for name, options in readings.items() if options}

    texts, readings = table.headers, match_texts(table.headers)
    if len(question_readings := match_texts(table.questions)) > len(readings):
        texts, readings = table.questions, question_readings
    if not readings:
        headers = format_names(repr(table.headers[name][:60]) for name in names) if names else "none"
        raise UserError(f"--column-pattern {layout.column_pattern!r} matches none of its question columns: {headers}")
    chosen = _choose_readings(readings, texts)
    chosen = _remove_non_ratings(chosen, table, layout)
    slot_headers = {role: header for role, header in layout.columns.items() if SLOT in header}
    columns, first_names = [], dict[tuple[str, ...], str]()
    for name, reading in chosen.items():
        other = first_names.setdefault(tuple(reading.values()), name)
        if other != name or (texts is table.headers and name in table.duplicates):
            raise UserError(f"--column-pattern reads a second column like {texts[other]!r}; use --column-map")
        sources = {role: header.replace(SLOT, reading.get("n", SLOT)) for role, header in slot_headers.items()}
        values = {field: reading[field] for field in FIELDS if field in reading}
        columns.append(ScoreColumn(name, values, sources))
    return columns


def _tokenize_pattern(pattern: str) -> list[str]:
    """Return literals at the even indices and placeholders at the odd ones."""
    tokens = re.split(r"(\{\w*\}|\*)", " ".join(pattern.split()))
    placeholders = [token for token in tokens[1::2] if token != WILDCARD]
    known = [*(f"{{{field}}}" for field in FIELDS), SLOT]
    if not placeholders or not set(placeholders) <= set(known) or len(set(placeholders)) < len(placeholders):
        raise UserError(f"--column-pattern {pattern!r} must use some of {', '.join(known)}, each once, and no others")
    for index, neighbours in enumerate(pairwise(tokens[1::2]), start=1):
        if not tokens[2 * index] and SLOT not in neighbours:
            raise UserError(f"--column-pattern {pattern!r} needs a separator between {' and '.join(neighbours)}")
    return tokens


def _list_readings(tokens: Sequence[str], text: str) -> list[Reading]:
    """Return every distinct way in which `text` matches. Literals match in any case."""
    literals = [re.compile(f"(?=({re.escape(literal)}))", re.IGNORECASE) for literal in tokens[::2]]
    occurrences = [[match.span(1) for match in literal.finditer(text)] for literal in literals]
    if not all(occurrences) or occurrences[0][0][0] or occurrences[-1][-1][1] < len(text):
        return []
    occurrences[-1] = occurrences[-1][-1:]
    number_spans = {match.span() for match in re.finditer(r"\d+", text)}

    def extend(index: int, start: int, reading: Reading) -> Iterator[Reading | None]:
        if index == len(occurrences):
            yield reading
            return
        placeholder = tokens[2 * index - 1]
        for end, next_start in occurrences[index]:
            yield None  # one step
            value = text[start:end].strip()
            if end >= start and placeholder == WILDCARD:
                yield from extend(index + 1, next_start, reading)
            elif value and (placeholder != SLOT or (start, end) in number_spans):
                yield from extend(index + 1, next_start, reading | {placeholder[1:-1]: value})

    steps = list(islice(extend(1, occurrences[0][0][1], {}), MAX_SPLIT_STEPS))
    if len(steps) == MAX_SPLIT_STEPS:
        raise UserError(f"--column-pattern can split {text[:60]!r} in too many ways; use --column-map")
    return list({tuple(reading.values()): reading for reading in steps if reading}.values())


def _choose_readings(readings: Mapping[str, list[Reading]], texts: Mapping[str, str]) -> dict[str, Reading]:
    """Resolve i1_grad_cam_clarity by the names that unambiguous headers, such as i1_lime_clarity, establish."""
    known = {pair for options in readings.values() if len(options) == 1 for pair in options[0].items()}
    chosen = {}
    for name, options in readings.items():
        unknown_counts = [len(option.items() - known) for option in options]
        best = [option for option, n in zip(options, unknown_counts, strict=True) if n == min(unknown_counts)]
        if len(options) > 1 and (len(best) > 1 or min(unknown_counts) > 1):
            first, second = (
                ", ".join(f"{field} {value!r}" for field, value in option.items())
                for option in (best if len(best) > 1 else options)[:2]
            )
            raise UserError(
                f"--column-pattern can read {texts[name]!r} as {first} or as {second}; "
                "put the text that all headers share into the pattern, or use --column-map"
            )
        chosen[name] = best[0]
    return chosen


def _remove_non_ratings(readings: dict[str, Reading], table: RawTable, layout: Layout) -> dict[str, Reading]:
    """Remove the columns that match by accident: free text such as i1_a_comment, and attention_check or age_group."""
    for field in ("criterion", "condition"):
        groups = defaultdict(list)
        for name, reading in readings.items():
            groups[reading.get(field)].append(name)
        shares = {
            value: compute_score_share(pd.concat([table.cells[name] for name in names]), layout.labels)
            for value, names in groups.items()
        }
        if any(share >= 0.5 for share in shares.values()):
            kept = {value for value, share in shares.items() if share >= MIN_SCORE_SHARE}
            readings = {name: reading for name, reading in readings.items() if reading.get(field) in kept}
    items = defaultdict(set)
    for reading in readings.values():
        items[reading.get("condition")].add(reading.get("item"))
    shared_items = {item for group in items.values() if len(group) >= MIN_ITEMS_PER_CONDITION for item in group}
    if not shared_items:
        return readings
    return {name: reading for name, reading in readings.items() if reading.get("item") in shared_items}
