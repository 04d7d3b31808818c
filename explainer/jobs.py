"""The work on one photo, as plain data in and plain data out, so that it can run on any machine."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from traceback import extract_tb
from typing import TYPE_CHECKING, Any

from explainer.captioners import load_model
from explainer.recipe import Recipe
from xaistudy.errors import UserError

if TYPE_CHECKING:
    from explainer.board import Board
    from explainer.captioners.base import Captioner
    from explainer.result import Result


@dataclass(frozen=True)
class Task:
    key: int
    question: str | None
    recipe: Recipe


@dataclass(frozen=True)
class Job:
    """Explanations of one photo whose recipes play one game."""

    photo: bytes
    given: bytes | None
    revision: str
    tasks: tuple[Task, ...]
    regions: bytes | None = None
    records: tuple[bytes, ...] = ()
    """Of finished explanations of this photo and game, whose `regions` and answers are reused."""


@dataclass(frozen=True)
class Packed:
    """A finished explanation, as it is stored."""

    answer: str
    evaluations: int
    diagnostics: dict[str, Any]
    files: dict[str, bytes]


Outcome = tuple[int, Packed | str]
"""A task's key, with its explanation or the reason that it failed."""

# A model already uses all the cores that it can, so the threads of a Dask worker take turns.
_turn = threading.Lock()


def run(job: Job, progress: Callable[[int, int], None] | None = None) -> Iterator[Outcome]:
    """Yield each outcome as soon as it is known. `progress` gets a task's key and its evaluations so far."""
    try:
        board = _set_up(job)
    except Exception as error:  # one bad photo must not stop a night's work
        yield from ((task.key, describe(error)) for task in job.tasks)
        return
    tasks = []
    for task in job.tasks:
        try:
            board.model.check_question(task.question)
            tasks.append(task)
        except UserError as error:
            yield task.key, describe(error)
    for index, task in enumerate(tasks):
        upcoming = [later.question for later in tasks[index + 1 :]]
        told = partial(progress, task.key) if progress else None
        try:
            outcome: Packed | str = serialize_result(
                board.explain(task.question, task.recipe, upcoming=upcoming, progress=told)
            )
        except Exception as error:
            outcome = describe(error)
        yield task.key, outcome


def run_whole(job: Job) -> list[Outcome]:
    with _turn:
        return list(run(job))


def probe(recipe: Recipe, revision: str) -> tuple[str, float | None]:
    """Load the model, and return where it runs and its seconds an answer. A function's calls may cost money."""
    import torch

    from explainer.captioners.base import Sight

    with _turn:
        model = _load(recipe.model, revision, recipe.remote_code).using(recipe.model_options)
        if not model.precision:
            return "a function", None
        question = "What is this?" if model.family.question == "needed" else None
        # A batch has a fixed cost on a GPU, so time one like the estimator's: the adaptive one asks for small ones.
        count = 4 if model.device.type == "cpu" else 32 if recipe.estimator == "adaptive" else 512
        grey = torch.full((count, 3, 384, 384), 128, dtype=torch.uint8, device=model.device)
        for size in 1, count:  # the first warms the model up
            started = time.perf_counter()
            model.in_batches(size, lambda rows: model.reply(Sight(grey[rows]), question))
        return f"{model.device.type} in {model.precision}", (time.perf_counter() - started) / count


def describe(error: BaseException) -> str:
    """One line. It names the place in the code that we called, which is often the user's own function."""
    if isinstance(error, UserError):
        return str(error)
    text, package = " ".join(f"{type(error).__name__}: {error}".split()), Path(__file__).parent
    frames = [each for each in extract_tb(error.__traceback__) if not Path(each.filename).is_relative_to(package)]
    if not frames:
        return text
    place = [each for each in frames if each.filename == frames[0].filename][-1]
    return f"{text} ({Path(place.filename).name}, line {place.lineno})"


@lru_cache(maxsize=1)
def _load(name: str, revision: str, remote_code: bool) -> "Captioner":
    return load_model(name, revision=revision, remote_code=remote_code)


def _set_up(job: Job) -> "Board":
    from explainer.board import Board
    from explainer.images import read_image
    from explainer.regions.base import Regions
    from explainer.result import Result

    recipe = job.tasks[0].recipe
    model = _load(recipe.model, job.revision, recipe.remote_code)
    regions = Regions.from_npz(job.regions) if job.regions else None
    board = Board(model, read_image(job.photo), recipe, given=job.given, regions=regions)
    for record in job.records:
        board.remember(Result.from_record(json.loads(record), board.picture, board.regions))
    return board


def serialize_result(result: "Result") -> Packed:
    from explainer.images import encode_for_web

    files = {
        "record": json.dumps(result.record()).encode(),
        "regions": result.regions.to_npz(),
        "photo": encode_for_web(result.picture),
        "overlay": encode_for_web(result.overlay()),
    }
    return Packed(result.answer, result.evaluations, result.diagnostics, files)
