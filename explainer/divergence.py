"""How far two explanations of one item contradict each other. It imports no scientific library.

The report, the console and `diagnose_explanations` all apply the rule through `compare_explanations`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

DIVERGENT = 0.25


class Explained(Protocol):
    @property
    def answer(self) -> str: ...

    @property
    def diagnostics(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class ComparedPair[Key]:
    first: Key
    second: Key
    opposed_share: float

    @property
    def is_divergent(self) -> bool:
        return self.opposed_share >= DIVERGENT


def compare_explanations[Key](
    explanations: Iterable[tuple[Key, Mapping[str, Any], Explained]],
) -> list[ComparedPair[Key]]:
    """Return the comparable pairs among one item's (key, recipe settings, explanation) triples.

    A random control is meant to differ, and so are explanations of different answers. Neither is compared.
    """
    candidates = [(key, explanation) for key, settings, explanation in explanations if not settings.get("control")]
    return [
        ComparedPair(first_key, second_key, share)
        for (first_key, first), (second_key, second) in combinations(candidates, 2)
        if first.answer == second.answer and (share := divergence(first.diagnostics, second.diagnostics)) is not None
    ]


def divergence(first: Mapping[str, Any], second: Mapping[str, Any]) -> float | None:
    """From two explanations' diagnostics: 0 if they agree in sign everywhere, 1 if nowhere, None if it cannot be said.

    With a and b their attribution maps on one coarse grid, it is the share of sum(|a b|) that comes from cells
    where a and b have opposite signs: the "opposite attributions to similar regions" of the paper's section 7.
    """
    if not (first.get("map") and second.get("map")):
        return None
    products: list[float] = [a * b for a, b in zip(first["map"], second["map"], strict=True)]
    total = sum(map(abs, products))
    return sum(-product for product in products if product < 0) / total if total else None
