"""A seeded draw of items, balanced by question type, with no photo twice while another is left."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from explainer.finding import folded
from explainer.items import Listing
from explainer.schema import unknown_name
from explainer.sources.options import Source
from xaistudy.errors import UserError

FILTERS: dict[str, Callable[[Listing], Iterable[str]]] = {
    "types": lambda item: [item.type],
    "tags": lambda item: item.tags,
    "licences": lambda item: [item.licence],
}


def draw(listed: Sequence[Listing], source: Source, seed: int) -> set[int]:
    """Positions in `listed`. The order of the file makes no difference, and a larger count keeps a smaller one's."""
    eligible = set(range(len(listed)))
    for option, values_of in FILTERS.items():
        if wanted := getattr(source, option):
            eligible &= _matching([list(values_of(item)) for item in listed], option, wanted)
    if len(eligible) < (source.count or 1):
        which = f"{len(eligible):,} items" + (" that pass the filters" if len(eligible) < len(listed) else "")
        raise UserError(f"count is {source.count}, but there are {which}" if source.count else f"there are {which}")
    if source.count is None:
        return eligible

    by_type = defaultdict(list)
    for index in sorted(eligible, key=lambda i: _rank(seed, listed[i].stem, listed[i].question, listed[i].image)):
        by_type[listed[index].type].append(index)
    used: set[str] = set()
    turns = deque(_unused_first(by_type[name], listed, used) for name in sorted(by_type, key=lambda n: _rank(seed, n)))
    drawn: set[int] = set()
    while len(drawn) < source.count:
        turn = turns.popleft()
        if (chosen := next(turn, None)) is not None:
            drawn.add(chosen)
            used.add(listed[chosen].image)
            turns.append(turn)
    return drawn


def _rank(seed: int, *names: str) -> bytes:
    """A hash in place of a random generator, whose numbers may differ between Python versions."""
    return hashlib.sha256("\n".join([str(seed), *names]).replace("\\", "/").encode(errors="replace")).digest()


def _unused_first(indices: list[int], listed: Sequence[Listing], used: set[str]) -> Iterator[int]:
    passed_over = []
    for index in indices:
        if listed[index].image in used:
            passed_over.append(index)
        else:
            yield index
    yield from passed_over


def _matching(values: list[list[str]], option: str, wanted: list[str]) -> set[int]:
    known = {value: folded(value) for each in values for value in each if value}
    if not known:
        raise UserError(f"{option}: this source gives none, so they cannot filter the draw")
    if unknown := [name for name in wanted if folded(name) not in known.values()]:
        raise UserError("; ".join(unknown_name(option.removesuffix("s"), name, sorted(known)) for name in unknown))
    keys = set(map(folded, wanted))
    return {index for index, each in enumerate(values) if any(known.get(value) in keys for value in each)}
