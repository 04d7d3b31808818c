"""Inferring candidates for --column-pattern from the headers of a table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

SEPARATORS = (r" - | \[|\]$| \| |: |_|(?<=^Answer)\.", r" - | \[|\]$| \(|\)$|[-_.:/|] ?| ")
"""Tried in this order, so that a phrase such as "Clear overall" stays one field where it can."""
CRITERION_WORDS = re.compile(
    "clar|clear|detail|complet|satisf|trust|useful|helpful|qualit|fluen|adequa|accura|confid|understand|plausib|[?]",
    re.IGNORECASE,
)
CONDITION_WORDS = re.compile(
    "cam|lime|shap|rise|occlus|gradient|rollout|dff|pixel|baseline|control|method", re.IGNORECASE
)


def infer_patterns(headers: Sequence[str], *, has_condition_column: bool) -> Iterator[str]:
    """Yield the pattern of the largest group of headers with equal separators, for each set of separators."""
    for separator in SEPARATORS:
        groups = defaultdict(list)
        for header in headers:
            tokens = re.split(f"({separator})", header)
            groups[tuple(tokens[1::2])].append(tokens)
        for group in sorted(groups.values(), key=len, reverse=True)[:2]:
            if len(group) > 1 and (pattern := _build_pattern(group, has_condition_column)):
                yield pattern


def _build_pattern(group: list[list[str]], has_condition_column: bool) -> str:
    # A header that shares no token with another, such as age_group, would make every token look variable.
    tokens_by_index = list(zip(*group, strict=True))
    group = [
        tokens
        for tokens in group
        if any(tokens[index] and tokens_by_index[index].count(tokens[index]) > 1 for index in range(0, len(tokens), 2))
    ] or group
    values = [set(tokens) for tokens in zip(*group, strict=True)]
    variable = [index for index, distinct in enumerate(values) if len(distinct) > 1]

    def compute_share(index: int, words: re.Pattern[str]) -> float:
        return sum(bool(words.search(value)) for value in values[index]) / len(values[index])

    def compute_condition_rank(index: int) -> float:
        return compute_share(index, CONDITION_WORDS) - compute_share(index, CRITERION_WORDS)

    if len(variable) < 3 and not any(compute_condition_rank(index) > 0 for index in variable):
        # Beside grad_cam, whose headers have one more separator, lime is constant within its group.
        constant = [index for index, token in enumerate(group[0]) if index not in variable and token.isalpha()]
        variable += [index for index in constant if compute_condition_rank(index) > 0 and group[0][index] != "method"][
            :1
        ]
    is_one_name = len(group) > 2 and any(
        1 < len(values[a]) == len(values[b]) == len({(tokens[a], tokens[b]) for tokens in group})
        for a, b in combinations(variable, 2)
    )
    if not 1 <= len(variable) <= 3 or is_one_name:
        return ""
    item = max(
        variable, key=lambda i: (-abs(compute_condition_rank(i)), compute_share(i, re.compile(r"\d")), len(values[i]))
    )
    others = sorted((index for index in variable if index != item), key=compute_condition_rank, reverse=True)
    fields = ["criterion"] if has_condition_column and len(others) == 1 else ["condition", "criterion"]
    placeholders = {item: "{item}"} | {index: f"{{{field}}}" for index, field in zip(others, fields, strict=False)}
    # Q1_1 and Q1_2 number the rows of a matrix question, and say nothing about conditions.
    if any(all(value.isdecimal() for value in values[index]) for index in others):
        return ""
    if others and fields[0] == "condition" and compute_share(others[0], CRITERION_WORDS) == 1:
        return ""
    return "".join(placeholders.get(index, token) for index, token in enumerate(group[0]))
