"""The variant of the evidence that can be published."""

from dataclasses import replace

import pandas as pd

from analysis.evidence import Evidence

MIN_CELL_SIZE = 5
"""A demographic count of fewer participants could identify them."""
POOLED_LABEL = "Other answers, pooled"


def for_publication(evidence: Evidence) -> Evidence:
    """Remove comments, timestamps, recruitment ids, typed exclusion reasons and small demographic cells."""
    if not (fieldwork := evidence.fieldwork):
        # A table's own names for its participants are often recruitment ids.
        numbers, names = pd.factorize(evidence.ratings["participant"], sort=True)
        labels = [f"p{number + 1:0{len(str(len(names)))}}" for number in numbers]
        return replace(evidence, ratings=evidence.ratings.assign(participant=labels), public=True)
    demographics = {question: pool_small_cells(counts) for question, counts in fieldwork.demographics.items()}
    fieldwork = replace(
        fieldwork,
        participants=pd.DataFrame(),
        comments=pd.DataFrame(),
        demographics={question: counts for question, counts in demographics.items() if counts},
        left_out=[replace(exclusion, reason=exclusion.category) for exclusion in fieldwork.left_out],
    )
    return replace(evidence, fieldwork=fieldwork, public=True)


def pool_small_cells(counts: dict[str, int]) -> dict[str, int]:
    """Pool the smallest counts until every cell has MIN_CELL_SIZE. The result is empty if only the pool is left.

    Omitting a small cell would not hide it, since the total is published. Empty cells are omitted.
    """
    remaining = {answer: count for answer, count in counts.items() if count}
    pooled_count = remaining.pop(POOLED_LABEL, 0)
    for answer in sorted(remaining, key=remaining.__getitem__):
        if remaining[answer] < MIN_CELL_SIZE or 0 < pooled_count < MIN_CELL_SIZE:
            pooled_count += remaining.pop(answer)
    return remaining | {POOLED_LABEL: pooled_count} if remaining and pooled_count else remaining
