"""The diagnostics of a data set's explanations, summarised per recipe."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from explainer.divergence import ComparedPair, compare_explanations
from explainer.models import Dataset, Explanation, Recipe

MEASURES = {
    "regions": ("regions", ".1f"),
    "pieces": ("pieces a region", ".1f"),
    "overlap": ("overlap", ".2%"),
    "leftover": ("leftover", ".1%"),
    "rank_overlap": ("rank-biased overlap with size-normalised values", ".2f"),
    "deletion": ("deletion area (lower is more faithful)", ".3f"),
    "insertion": ("insertion area (higher is more faithful)", ".3f"),
}


def summarise(dataset: Dataset) -> Iterator[str]:
    labels = dict(dataset.entries.values_list("item", "label"))
    found: dict[Recipe, dict[str, dict[str, Any]]] = defaultdict(dict)
    by_item: dict[str, list[Explanation]] = defaultdict(list)
    for each in dataset.explanations().exclude(finished_at=None).select_related("recipe").order_by("recipe", "item"):
        found[each.recipe][labels[each.item_id]] = each.diagnostics
        by_item[labels[each.item_id]].append(each)
    if pending := dataset.pending().count():
        yield f"{pending} explanations are still to compute, and are left out."

    for recipe, items in found.items():
        yield f"\n{recipe}: {len(items)} explanations, mean (least to most)"
        for key, (title, style) in MEASURES.items():
            if numbers := [each[key] for each in items.values() if each.get(key) is not None]:
                yield f"  {title:50}{fmean(numbers):>7{style}} ({min(numbers):{style}} to {max(numbers):{style}})"
        for flag in Counter(flag for each in items.values() for flag in each.get("flags", [])):
            yield f"  {flag} Items: {', '.join(label for label, each in items.items() if flag in each['flags'])}"

    comparisons: dict[tuple[Recipe, Recipe], dict[str, ComparedPair[Recipe]]] = defaultdict(dict)
    for label, explanations in by_item.items():
        for pair in compare_explanations((x.recipe, x.recipe.settings, x) for x in explanations):
            comparisons[pair.first, pair.second][label] = pair
    for (first, second), pairs in comparisons.items():
        divergent = [label for label, pair in pairs.items() if pair.is_divergent]
        mean = fmean(pair.opposed_share for pair in pairs.values())
        yield f"\n{first} against {second}"
        yield f"  mean divergence {mean:.2f}; {len(divergent)} of {len(pairs)} items diverge"
        if divergent:
            yield f"  Items: {', '.join(divergent)}"
