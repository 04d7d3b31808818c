"""Filling in a data set's pending explanations, each saved as soon as it is finished."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from django.utils import timezone

from explainer import jobs
from explainer.integrity import list_damaged_explanations, repair_from_records
from explainer.leases import Leases, unfinished
from explainer.models import Dataset, Explanation, ReferenceSimilarity
from explainer.progress import ProgressBar, duration
from explainer.workers import Workers, open_workers
from xaistudy.errors import UserError
from xaistudy.storage.blobs import (
    REPAIR_ADVICE,
    DamagedFileError,
    find_damaged,
    read_file,
    store_file,
    store_matching,
)


def generate(dataset: Dataset, say: Callable[[str], None], *, scheduler: str | None = None) -> None:
    """Compute what is pending, score the answers against their references, and repair damaged files."""
    pending = list(dataset.pending().select_related("item", "recipe").order_by("recipe__revision", "item", "recipe"))
    failures = []
    if pending:
        say(f"{len(pending)} explanations of {dataset.name} are to compute. Loading the model.")
        with open_workers(scheduler) as workers:
            say(_plan(pending, workers))
            say("Ctrl-C stops, and running this again resumes.")
            failures = _compute(dataset, pending, workers)
    _score_answers(dataset)
    if failures:
        count = f"{len(failures)} of {len(pending)} explanations"
        raise UserError(f"{count} failed; running this again retries them. The first was {failures[0]}")
    _repair(dataset, say, scheduler)
    say(f"All {dataset.explanations().count()} explanations of {dataset.name} are ready.")


def _repair(dataset: Dataset, write_line: Callable[[str], None], scheduler: str | None) -> None:
    """Draw damaged files again, or else compute them again. Raise UserError if any remain."""
    if not (damaged := list_damaged_explanations(dataset)):
        return
    write_line(f"{len(damaged)} explanations of {dataset.name} have missing or damaged files. Repairing them.")
    repair_from_records(dataset)
    if computed := [explanation for explanation in list_damaged_explanations(dataset) if explanation.record]:
        with open_workers(scheduler) as workers:
            for explanation in computed:
                for _, outcome in workers.call(jobs.run_whole, _job([explanation])):
                    if isinstance(outcome, str):
                        write_line(f"{explanation}: failed: {outcome}")
                    else:
                        store_matching(outcome.files.values(), explanation.digests)
    if damaged := list_damaged_explanations(dataset):
        raise UserError(f"the files of {len(damaged)} explanations could not be made again; {REPAIR_ADVICE}")


def _plan(pending: list[Explanation], workers: Workers) -> str:
    # Recipes that differ only in how they draw share their answers.
    recipes = {(each.item_id, each.recipe.parsed.game, each.recipe.parsed.sampling): each.recipe for each in pending}
    answers = sum(recipe.parsed.expected_evaluations for recipe in recipes.values())
    hardware, seconds = workers.call(jobs.probe, pending[0].recipe.parsed, pending[0].recipe.revision)
    forecast = f", which will take about {duration(answers * seconds / workers.count)}" if seconds else ""
    plan = f"About {answers:,} model answers on {workers.place} ({hardware}){forecast}."
    reusing = _finished_on_boards_of(pending)
    return f"{plan} That counts answers that are stored already and will not be asked again." if reusing else plan


def _compute(dataset: Dataset, pending: list[Explanation], workers: Workers) -> list[str]:
    """Return a line for each failure."""
    labels = dict(dataset.entries.values_list("item", "label"))
    names = {each.pk: f"{labels[each.item_id]}, {each.recipe}" for each in pending}
    groups: dict[Any, list[Explanation]] = defaultdict(list)
    for each in pending:
        groups[_board_of(each)].append(each)
    queue, failures = deque(groups.values()), []

    forecasts = {each.pk: each.recipe.parsed.expected_evaluations for each in pending}
    with Leases() as leases, ProgressBar(forecasts) as bar:

        def record_outcome(key: int, outcome: jobs.Packed | str) -> None:
            if isinstance(outcome, str):
                unfinished([key]).update(failure=outcome)
                failures.append(f"{names[key]}: {outcome}")
                bar.finish(key, f"{names[key]}: failed: {outcome}")
            else:
                _save(key, outcome)
                bar.finish(key, f"{names[key]}: {outcome.answer!r}", outcome.evaluations)
            leases.release([key])

        while queue or workers.busy:
            elsewhere = []
            while queue and workers.busy < workers.count:
                group = queue.popleft()
                if claimed := leases.claim(each.pk for each in group):
                    try:
                        workers.start(_job([explanation for explanation in group if explanation.pk in claimed]))
                    except DamagedFileError as error:
                        for key in claimed:
                            record_outcome(key, str(error))
                others = {each.pk for each in group} - claimed
                finished = Explanation.objects.filter(pk__in=others).exclude(finished_at=None)
                for key, evaluations in finished.values_list("pk", "evaluations"):
                    others.remove(key)
                    bar.finish(key, f"{names[key]}: computed by another command", evaluations)
                if others:  # that command may yet be killed
                    elsewhere.append([each for each in group if each.pk in others])
            queue.extendleft(reversed(elsewhere))
            if queue and not workers.busy:
                time.sleep(1)
            for key, outcome in workers.outcomes(bar.advance):
                record_outcome(key, outcome)
    return failures


def _board_of(explanation: Explanation) -> tuple[Any, ...]:
    """Explanations that agree on this have the same regions and the same masked pictures."""
    return explanation.item.image_hash, explanation.given, explanation.recipe.revision, explanation.recipe.parsed.game


def _finished_on_boards_of(explanations: list[Explanation]) -> list[Explanation]:
    """Oldest first."""
    photos, boards = {each.item.image_hash for each in explanations}, set(map(_board_of, explanations))
    finished = Explanation.objects.filter(item__image_hash__in=photos).exclude(record="")
    return [each for each in finished.select_related("item", "recipe").order_by("pk") if _board_of(each) in boards]


def _job(explanations: list[Explanation]) -> jobs.Job:
    first = explanations[0]
    earlier = [each for each in _finished_on_boards_of(explanations) if not find_damaged([each.regions, each.record])]
    # Two machines could have cut the photo a pixel apart. Answers are reused only with the regions that they are for.
    earlier = [each for each in earlier if each.regions == earlier[0].regions]
    return jobs.Job(
        photo=read_file(first.item.photo_digest),
        given=read_file(first.given) if first.given else None,
        revision=first.recipe.revision,
        tasks=tuple(jobs.Task(each.pk, each.item.question or None, each.recipe.parsed) for each in explanations),
        regions=read_file(earlier[0].regions) if earlier else None,
        records=tuple(read_file(each.record) for each in earlier),
    )


def _save(key: int, packed: jobs.Packed) -> None:
    unfinished([key]).update(
        answer=packed.answer,
        evaluations=packed.evaluations,
        diagnostics=packed.diagnostics,
        **{name: store_file(content) for name, content in packed.files.items()},
        failure="",
        leased_until=None,
        finished_at=timezone.now(),
    )


def _score_answers(dataset: Dataset) -> None:
    if not (unscored := dataset.unscored()):
        return
    from explainer.sentences import SimilarityTo

    scores = [
        ReferenceSimilarity(
            explanation=explanation,
            references_hash=entry.references_hash,
            value=SimilarityTo(explanation.answer, explanation.recipe.either.encoder)(entry.references).max(),
        )
        for explanation, entry in unscored
    ]
    ReferenceSimilarity.objects.bulk_create(scores, ignore_conflicts=True)
