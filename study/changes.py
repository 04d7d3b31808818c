"""How a study file differs from the study that is stored under its name."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from explainer.recipe import published
from study.models import Study
from study.study_file import StudyFile

QUOTED_LENGTH = 50
NAMED_ITEMS = 10


@dataclass(frozen=True)
class Change:
    part: str
    """A key of the protocol, or items, explanations or models."""
    text: str

    def __str__(self) -> str:
        return self.text


def find_changes(study: Study, file: StudyFile, revisions: Mapping[str, str]) -> list[Change]:
    old, new = study.protocol.model_dump(), file.protocol.model_dump()
    if study.frozen:  # the hash covers no directory, and an archive removes them
        for protocol in old, new:
            protocol["conditions"] = {name: published(recipe) for name, recipe in protocol["conditions"].items()}
    changes = [Change(key, text) for key in new for text in _compare(key, old[key], new[key])]
    changes += [Change("items", text) for text in _item_changes(study, file)]
    changes += [Change("explanations", text) for text in _given_changes(study, file)]
    if study.status == Study.Status.DRAFT:  # what people have seen stays, whatever becomes of its model
        changes += [
            Change("models", f"conditions.{name}: its model has changed, so its explanations are computed again")
            for name, revision in study.conditions.values_list("name", "recipe__revision")
            if old["conditions"][name] == new["conditions"].get(name) and revision != revisions[name]
        ]
    return changes


def _compare(place: str, old: Any, new: Any) -> Iterator[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new:
            yield f"{place}: {_quote_difference(old, new)}"
        return
    yield from (f"{place}.{key}: removed" for key in old if key not in new)
    for key in new:
        yield from _compare(f"{place}.{key}", old[key], new[key]) if key in old else [f"{place}.{key}: added"]
    if old.keys() == new.keys() and list(old) != list(new):
        yield f"{place}: in another order"


def _quote_difference(old: Any, new: Any) -> str:
    """Both values, cut down to where they part."""
    texts = [json.dumps(value, ensure_ascii=False) for value in (old, new)]
    parting = next((i for i, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
    start = max(0, parting - QUOTED_LENGTH // 2) if max(map(len, texts)) > QUOTED_LENGTH else 0
    end = start + QUOTED_LENGTH
    return " -> ".join("..." * (start > 0) + text[start:end] + "..." * (len(text) > end) for text in texts)


def _item_changes(study: Study, file: StudyFile) -> Iterator[str]:
    new = {item.label: item for item in file.items}
    old = {entry.label: entry for entry in study.dataset.entries.select_related("item")}
    if removed := [label for label in old if label not in new]:
        yield f"items removed: {_name(removed)}"
    if added := [label for label in new if label not in old]:
        yield f"items added: {_name(added)}"
    for label, item in new.items():
        if entry := old.get(label):
            if entry.item.image_hash != item.image_hash:
                yield f"items.{label}: another photo"
            yield from _compare(f"items.{label}.question", entry.item.question, item.question)
            fields = item.get_frozen_entry(entry.references) if study.frozen else item.entry
            yield from _compare(f"items.{label}", {name: getattr(entry, name) for name in fields}, fields)
    if not (added or removed) and list(old) != list(new):
        yield "items: in another order"


def _given_changes(study: Study, file: StudyFile) -> Iterator[str]:
    stimuli = study.stimuli.order_by("entry__position")
    for name, order in file.orders.items():
        stored = stimuli.filter(condition__name=name).values_list("entry__label", "explanation__given")
        if changed := [label for label, given in stored if order.given.get(label, given) != given]:
            what = "another file or answer" if order.imported else "other regions"
            yield f"conditions.{name}: {what} for {_name(changed)}"


def _name(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - NAMED_ITEMS:,} more" if len(labels) > NAMED_ITEMS else ""
    return ", ".join(labels[:NAMED_ITEMS]) + more
