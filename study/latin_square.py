"""The Latin square: N participant groups by N item groups, for N conditions.

A participant sees every item once. Across the groups, every item meets every condition once.
"""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


def condition_for(group: int, item_group: int, conditions: int) -> int:
    return (group + item_group) % conditions


def item_groups(question_types: Sequence[str], conditions: int, seed: int) -> list[int]:
    """A random group for each item. Group sizes differ by at most one, overall and within each question type."""
    dealt = sorted(_shuffled(len(question_types), f"items {seed}"), key=lambda item: question_types[item])
    groups = {item: turn % conditions for turn, item in enumerate(dealt)}
    return [groups[item] for item in range(len(question_types))]


def smallest_group(sizes: Sequence[int], seed: int, participant: int) -> int:
    """One of the smallest participant groups, at random."""
    return min(_shuffled(len(sizes), f"group {seed} {participant}"), key=lambda group: sizes[group])


def trial_order(items: int, seed: int, participant: int) -> list[int]:
    return _shuffled(items, f"order {seed} {participant}")


@dataclass(frozen=True)
class Candidate:
    """A stimulus that a participant's group may be shown."""

    condition: int
    question_type: str
    times_given: int


def balanced_subset(candidates: Sequence[Candidate], size: int, seed: int, participant: int) -> list[int]:
    """The indices of `size` candidates, the same number from each condition.

    Those given least often so far come first, and among them the question type that this participant has least of.
    """
    order = _shuffled(len(candidates), f"subset {seed} {participant}")
    conditions = sorted({each.condition for each in candidates})
    chosen: list[int] = []
    for condition in conditions:
        pool = [index for index in order if candidates[index].condition == condition]
        types: Counter[str] = Counter()
        for _ in range(size // len(conditions)):
            best = min(pool, key=lambda index: (candidates[index].times_given, types[candidates[index].question_type]))
            pool.remove(best)
            types[candidates[best].question_type] += 1
            chosen.append(best)
    return sorted(chosen)


@dataclass(frozen=True)
class Check:
    after: int
    """The index of the trial that it follows."""
    repeats: int
    """The index of the trial whose pictures it shows: one that is rated by then, so that no rating is a second look."""
    expected: int


def attention_checks(trials: int, count: int, points: int, seed: int, participant: int) -> list[Check]:
    """One check at a random place in each of `count` equal stretches of the trials."""
    generator = random.Random(f"checks {seed} {participant}")
    places = [int((stretch + generator.random()) * trials / count) for stretch in range(count)]
    return [Check(at, int(generator.random() * at), 1 + int(generator.random() * points)) for at in places]


def _shuffled(count: int, seed: str) -> list[int]:
    # Python promises that random() stays the same across versions, and makes no such promise for shuffle().
    generator = random.Random(seed)
    return sorted(range(count), key=lambda _: generator.random())
