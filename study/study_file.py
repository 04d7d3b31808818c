"""Reading a study file. What it leaves out is taken from paper.toml, which is also what `init_study` writes."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from explainer.imported_recipe import SHARED_KEYS, AnyRecipe, is_imported
from explainer.items import CheckedItem, ListedItem, Listing, check_items
from explainer.orders import Order, check_order
from explainer.problems import Problems
from explainer.recipe import Recipe, for_study
from explainer.regions.options import DEFAULT_METHOD, METHODS
from explainer.schema import Schema, unknown_name
from explainer.sources import read_source
from explainer.sources.options import Source
from study.protocol import Name, Protocol, check_language, check_name, different_answers
from study.wording import Wording
from xaistudy.errors import UserError

KEYS = ["name", "explanations", "source", "items", *Protocol.model_fields]


@dataclass(frozen=True)
class StudyFile:
    path: Path
    name: str
    protocol: Protocol
    items: list[CheckedItem]
    orders: dict[str, Order]
    """By condition."""


class BadStudyFile(Problems):
    """It keeps what could be read, so that the models can still be checked."""

    recipes: Sequence[AnyRecipe] = ()
    items: Sequence[CheckedItem] = ()


class _Name(Schema):
    name: Name


class _Conditions(Schema):
    conditions: dict[Name, AnyRecipe]


class _Items(Schema):
    source: Source | None = None
    items: list[dict[str, Any]] = []


def template() -> str:
    return files("study").joinpath("paper.toml").read_text(encoding="utf-8")


def _template_to_translate(language: str) -> str:
    lines = "".join(f"{key} = {json.dumps(text, ensure_ascii=False)}\n" for key, text in Wording())
    wording = f"# The buttons and messages. Translate them, and keep each {{placeholder}}.\n[wording]\n{lines}\n"
    text = template().replace('language = "en"', f'language = "{check_language(language)}"')
    return text.replace("# Items can be drawn", f"{wording}# Items can be drawn")


def write_template(target: Path, language: str | None = None) -> Path:
    """Start a study file at `target`, with or without its .toml. With a language, it lists the pages' wording too."""
    path = target if target.suffix == ".toml" else Path(f"{target}.toml")
    try:
        check_name(path.stem)
        text = _template_to_translate(language) if language else template()
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except ValueError as error:
        raise UserError(str(error)) from None
    except FileExistsError:
        raise UserError(f"{path} exists already; edit it, or choose another name") from None
    return path


def read_study_file(path: Path, *, name: str | None = None) -> StudyFile:
    """Check the file and all that it lists, and raise every problem at once. `name` replaces the file's own."""
    problems, folder = BadStudyFile(path), path.parent
    data = _read_keys(path, problems) | ({"name": name} if name else {})
    # The parts are checked one by one, so that a mistake in one does not hide those in the others.
    with problems.gathering():
        _Name.parse({"name": data["name"]})
    recipes = _read_conditions(data, folder, problems)
    protocol = None
    with problems.gathering():
        protocol = _read_protocol(data, recipes)
        _check_instructions(protocol)
    items = _read_items(data, folder, problems)
    orders = {}
    for condition, recipe in recipes.items():
        with problems.gathering(f"conditions.{condition}"):
            orders[condition] = check_order(recipe, items, folder)
    if protocol and not protocol.compares_models:
        _check_answers(orders, items, problems)
    if protocol and not problems.causes:
        with problems.gathering():
            _check_trials(protocol, [item.label for item in items])
    if not protocol or problems.causes:
        problems.recipes, problems.items = list(recipes.values()), items
        raise problems
    return StudyFile(path, data["name"].strip(), protocol, items, orders)


def read_items(path: Path) -> list[CheckedItem]:
    """The file's items alone, whose explanations may be still to make."""
    problems = Problems(path)
    items = _read_items(_read_keys(path, problems), path.parent, problems)
    problems.raise_any()
    return items


def _read_keys(path: Path, problems: Problems) -> dict[str, Any]:
    data = tomllib.loads(template()) | {"name": path.stem}
    with problems.gathering():
        data |= _read_toml(path)
    problems.raise_any()
    for key in sorted(data.keys() - KEYS):
        problems.add(unknown_name("key", key, KEYS))
    return data


def _read_conditions(data: dict[str, Any], folder: Path, problems: Problems) -> dict[str, AnyRecipe]:
    """Those that are in order, with [explanations] filled in."""
    shared, conditions = _table(data, "explanations", problems), _table(data, "conditions", problems)
    recipes: dict[str, AnyRecipe] = {}
    for key in sorted(shared.keys() - Recipe.model_fields.keys()):
        problems.add(unknown_name("key", key, Recipe.model_fields), "explanations")
    shared = {key: value for key, value in shared.items() if key in Recipe.model_fields}
    computed = [own for own in conditions.values() if isinstance(own, dict) and not is_imported(own)]
    taken = {option for own in computed for option in _method_options(shared | own)}
    for name, own in conditions.items():
        with problems.gathering():
            if isinstance(own, dict) and is_imported(own):
                own = for_study({key: shared[key] for key in SHARED_KEYS if key in shared} | own, folder, curves=False)
            elif isinstance(own, dict):
                for_others = taken - _method_options(shared | own)
                own = for_study({key: shared[key] for key in shared if key not in for_others} | own, folder)
            recipes |= _Conditions.parse({"conditions": {name: own}}).conditions
    return recipes


def _method_options(settings: dict[str, Any]) -> set[str]:
    method = METHODS.get(str(settings.get("regions", DEFAULT_METHOD)))
    return set(method.options if method else ())


def _read_protocol(data: dict[str, Any], recipes: dict[str, AnyRecipe]) -> Protocol:
    """A condition that has been found wrong is stood in for, so that it is reported once."""
    count = len(data["conditions"]) if isinstance(data["conditions"], dict) else 1
    conditions = recipes if len(recipes) == count else {f"c{number}": Recipe.parse({}) for number in range(count)}
    return Protocol.parse({key: data[key] for key in Protocol.model_fields if key in data} | {"conditions": conditions})


def _read_items(data: dict[str, Any], folder: Path, problems: Problems) -> list[CheckedItem]:
    listed: list[Listing] = []
    undrawn: list[Listing] = []
    with problems.gathering():
        if not isinstance(data.get("source", {}), dict):
            raise UserError("source: must be one table, such as [source]")
        if source := _Items.parse({"source": data.get("source")}).source:
            with problems.gathering("source"):
                listed, undrawn = read_source(source, folder, data["seed"], problems)
    with problems.gathering():
        for number, block in enumerate(_Items.parse({"items": data.get("items", [])}).items, start=1):
            with problems.gathering(place := f"items #{number}"):
                listed.append(ListedItem.parse(block).listing(place, folder))
    return check_items(listed, undrawn, problems)


def _table(data: dict[str, Any], key: str, problems: Problems) -> dict[str, Any]:
    if isinstance(table := data[key], dict):
        return table
    problems.add(f"must be a table, such as [{key}]", key)
    return {}


def _check_answers(orders: dict[str, Order], items: list[CheckedItem], problems: Problems) -> None:
    """Those that are known by now. The answers of computed conditions are compared when the study is opened."""
    for item in items:
        answers = {name: order.imported[item.label].answer for name, order in orders.items() if order.imported}
        if len(set(answers.values())) > 1:
            problems.add(different_answers(item.label, answers), item.place)


def _check_instructions(protocol: Protocol) -> None:
    if not protocol.has_legend and protocol.instructions == tomllib.loads(template())["instructions"].strip():
        raise UserError(
            "instructions: the default ones say that blue supports an answer, which may be untrue of finished "
            "pictures; write your own, and say in them what the colours mean"
        )


def _check_trials(protocol: Protocol, labels: list[str]) -> None:
    if unknown := [label for label in protocol.trials.practice if label not in labels]:
        raise UserError(f"trials.practice: {unknown_name('item', unknown[0], labels)}")
    protocol.check_pool(len(set(labels) - set(protocol.trials.practice)))


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UserError("no such study file; `xaistudy init_study NAME` writes one") from None
    except OSError as error:
        raise UserError(f"cannot be read as a study file ({error.strerror})") from None
    except UnicodeDecodeError:
        raise UserError("is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"is not valid TOML: {error}") from None
