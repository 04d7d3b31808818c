"""Bringing a study file into the store: all of it or nothing."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from django.db import transaction

from explainer.datasets import Drawn, fill_dataset, pin_models, stage_files, store_recipe
from explainer.integrity import repair_from_inputs
from explainer.problems import Problems, list_problems
from study.changes import Change, find_changes
from study.models import Condition, Exclusion, Participant, Study
from study.protocol import Prolific
from study.square import lay_out_square
from study.study_file import BadStudyFile, StudyFile, read_study_file
from xaistudy.errors import UserError
from xaistudy.storage.blobs import create_staging_area
from xaistudy.storage.data_directory import open_store, record_database_vendor, store_exists


def check_study_file(path: Path, *, name: str | None = None) -> StudyFile:
    """`read_study_file`, except that a file with problems also hears of those with its models."""
    try:
        return read_study_file(path, name=name)
    except BadStudyFile as problems:
        with problems.gathering():
            pin_models(problems.recipes, problems.items)
        raise


def load_study(
    file: StudyFile,
    *,
    simulated: bool = False,
    discard_pilot: bool = False,
    tell: Callable[[Sequence[Change]], None] = lambda changes: None,
) -> Study:
    """Create the study, or bring the stored one into line with the file and `tell` what that changed.

    Missing or damaged files are made again where the file's inputs or the stored records allow it.
    """
    study = _store_study(file, simulated, discard_pilot, tell)
    record_database_vendor()
    if repaired_count := repair_from_inputs(study.dataset, file.items, list(file.orders.values())):
        tell([Change("files", f"repaired {repaired_count:,} missing or damaged files")])
    return study


def _store_study(
    file: StudyFile, simulated: bool, discard_pilot: bool, on_changes: Callable[[Sequence[Change]], None]
) -> Study:
    revisions = _pin(file)
    open_store(create=True)
    stored = Study.objects.filter(name=file.name).first()
    if stored and not _must_rewrite(stored, file, changes := find_changes(stored, file, revisions), discard_pilot):
        study = set_completion_codes(stored, file.protocol.prolific)
        on_changes(changes)
        return study

    with create_staging_area() as staging:
        drawn = stage_files(file.items, list(file.orders.values()), staging)
        # The lock keeps the study from being opened between the check of its status and the rewrite.
        with transaction.atomic():
            stored = Study.objects.select_for_update().filter(name=file.name).first()
            changes = find_changes(stored, file, revisions) if stored else []
            if stored and not _must_rewrite(stored, file, changes, discard_pilot):
                return stored
            study = _write(stored, file, revisions, drawn, simulated)
            staging.commit()
    if stored:
        on_changes(changes)
    return study


def preview_changes(file: StudyFile) -> list[Change] | None:
    """What loading would change, or None if the study is new. Nothing is stored."""
    revisions = _pin(file)
    if not store_exists():
        return None
    open_store()
    stored = Study.objects.filter(name=file.name).first()
    return find_changes(stored, file, revisions) if stored else None


def _pin(file: StudyFile) -> dict[str, str]:
    """The revision of each condition's model."""
    problems = Problems(file.path)
    with problems.gathering():
        revisions = pin_models(list(file.protocol.conditions.values()), file.items)
    problems.raise_any()
    return dict(zip(file.protocol.conditions, revisions, strict=True))


def _must_rewrite(study: Study, file: StudyFile, changes: list[Change], discard_pilot: bool) -> bool:
    """A change that would alter what people have rated is refused."""
    if not (changes := [change for change in changes if change.part != "prolific"]):
        return False
    parts = ", ".join(dict.fromkeys(change.part for change in changes))
    copy = f"`xaistudy load_study {file.path} --name {study.name}-2` makes a copy that reuses its explanations"
    listed = f"The file would change: {list_problems([str(change) for change in changes])}"
    if study.frozen:
        raise UserError(
            f"{file.path}: {study.name} has been opened, so its {parts} can no longer change; {copy}. {listed}"
        )
    piloted = study.participants.filter(kind=Participant.Kind.PILOT).exclude(stage=Participant.Stage.CONSENT)
    if piloted.exists() and not discard_pilot:
        raise UserError(
            f"{file.path}: changing the {parts} of {study.name} would erase the answers of its pilot; "
            f"allow that with --discard-pilot, or keep them: {copy}. {listed}"
        )
    return True


def _write(stored: Study | None, file: StudyFile, revisions: dict[str, str], drawn: Drawn, simulated: bool) -> Study:
    drops = []
    if stored:
        drops = list(stored.exclusions.of_items().select_related("entry"))
        stored.participants.filter(kind=Participant.Kind.PREVIEW).delete()
        stored.participants.exclude(stage=Participant.Stage.CONSENT).delete()
        stored.conditions.all().delete()
    recipes = {name: store_recipe(order.recipe, revisions[name]) for name, order in file.orders.items()}
    orders = {recipes[name]: order for name, order in file.orders.items()}
    study, _ = Study.objects.update_or_create(
        name=file.name,
        defaults={
            "dataset": fill_dataset(file.name, file.items, orders, drawn),
            "protocol_json": file.protocol.model_dump_json(),
            "simulated": simulated,
            "awaits_codes": False,
            "status": Study.Status.DRAFT,
        },
    )
    conditions = Condition.objects.bulk_create(
        Condition(study=study, position=position, name=name, recipe=recipe)
        for position, (name, recipe) in enumerate(recipes.items())
    )
    _drop_again(study, drops)
    try:
        lay_out_square(study, conditions)
    except UserError as error:
        raise UserError(f"{file.path}: without its dropped items, it {error}") from None
    return study


def set_completion_codes(study: Study, codes: Prolific | None) -> Study:
    """Completion codes are no part of what people rate, and a mistyped one must be correctable mid-study."""
    with transaction.atomic():
        study = study.lock()
        if codes != study.protocol.prolific:
            study.protocol_json = json.dumps(
                json.loads(study.protocol_json) | {"prolific": codes and codes.model_dump()}
            )
            del study.protocol
            study.awaits_codes = False
            study.save()
    return study


def _drop_again(study: Study, drops: list[Exclusion]) -> None:
    """Loading replaces the entries. An item that was dropped stays dropped if the file still lists it."""
    entries = dict(study.dataset.entries.values_list("item", "pk"))
    for drop in drops:
        if entry := entries.get(drop.entry.item_id if drop.entry else 0):
            drop.entry_id = entry
            drop.save()
