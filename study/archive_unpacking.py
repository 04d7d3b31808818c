"""Loading an archive as a new study: all of it or nothing, and without touching any study that is here."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DataError, IntegrityError, transaction
from django.db.models import F

from explainer.counting import counted
from explainer.datasets import store_items, store_recipe, want
from explainer.imported_recipe import ImportedRecipe
from explainer.models import Dataset, Explanation, Item, Recipe, ReferenceSimilarity
from study import archive_format as form
from study import privacy
from study.archive_reading import Archive, open_archive
from study.models import FrozenProtocol, Study
from study.preregistration import matches_frozen_protocol, serialize_version_1_protocol
from study.protocol import check_name
from xaistudy.errors import UserError
from xaistudy.storage.blobs import StagingArea, create_staging_area
from xaistudy.storage.data_directory import open_store, record_database_vendor

CONTENT = ("answer", "evaluations", "diagnostics", *Explanation.FILES)


def unpack_study(path: Path, *, name: str | None = None, allow_code: bool = False) -> Study:
    """Return the new study, without the participants whose withdrawal this data directory knows of."""
    with open_archive(path) as archive:
        name = _checked_name(name or archive.manifest.name)
        sizes = archive.check_members()
        design = _read_study(archive)
        _check_code(archive, design, allow_code)
        open_store(create=True)
        _check_is_new(name, design)
        with create_staging_area() as staging:
            _copy_files(archive, sizes, staging)
            try:
                with transaction.atomic():
                    study = _insert(archive, name, design)
                    if study.frozen and archive.manifest.version == 1:
                        FrozenProtocol.objects.create(study=study, document=serialize_version_1_protocol(study))
                    _check_whole(study)
                    privacy.erase_again()
                    staging.commit()
            except (IntegrityError, DataError, ValueError) as error:
                raise UserError(f"its tables do not make a study ({error})") from None
    privacy.note_erased(privacy.erased_tokens())
    record_database_vendor()
    study.refresh_from_db()
    return study


def _checked_name(name: str) -> str:
    try:
        return check_name(name)
    except ValueError as error:
        raise UserError(f"{error}; give another with --name") from None


def _read_study(archive: Archive) -> Study:
    """Not yet saved."""
    if archive.manifest.rows.get("study") != 1:
        raise UserError("must hold exactly one study")
    study = Study(**next(archive.rows("study")))
    try:
        _ = study.protocol
    except ValueError, RecursionError:
        raise UserError("its protocol is not JSON") from None
    return study


def _check_code(archive: Archive, study: Study, allow_code: bool) -> None:
    recipes = [*study.protocol.conditions.values(), *(Recipe(**row).either for row in archive.rows("recipes"))]
    if (code := sorted({each for recipe in recipes if (each := form.code_in(recipe))})) and not allow_code:
        raise UserError(
            f"computing its explanations would run {' and '.join(code)}; if you trust its sender, add --allow-code"
        )


def _check_is_new(name: str, study: Study) -> None:
    if same := Study.objects.filter(token=study.token).first():
        raise UserError(
            f"its participants are here already, in {same.name}, and their links can lead to one study only"
        )
    if Dataset.objects.filter(name=name).exists():
        raise UserError(
            f"there is a study called {name} here already, and it is never overwritten; use --name {name}-2"
        )


def _copy_files(archive: Archive, sizes: dict[str, int], staging: StagingArea) -> None:
    needed = [digest for digest in sizes if not staging.has(digest)]
    if (size := sum(sizes[digest] for digest in needed)) > shutil.disk_usage(settings.XAISTUDY_HOME).free:
        raise UserError(f"needs {size / 10**6:,.0f} MB, more than is free in {settings.XAISTUDY_HOME}")
    for digest in counted(needed, "Unpacking files"):
        with archive.open_file(digest) as member:
            if staging.copy(member) != digest:
                raise UserError(f"{form.file_member(digest)} is not the file that was packed; copy the archive again")


def _insert(archive: Archive, name: str, study: Study) -> Study:
    study.name, study.dataset = name, Dataset.objects.create(name=name)
    study.save()
    ids: dict[str, list[int]] = {}
    for table in archive.tables:
        if table == "study":
            continue
        links, ids[table] = form.links(table), []
        for batch in archive.batches(table):
            for row in batch:
                for column, target in links.items():
                    line = row.pop(column)
                    row[f"{column}_id"] = line and ids[target][line - 1]
            ids[table] += _store(table, batch, study)
    want(study.dataset, ids["explanations"])
    return study


def _store(table: str, rows: list[form.Row], study: Study) -> list[int]:
    """Return the id of each row here. Studies share the first four tables, so those rows may exist already."""
    match table:
        case "recipes":
            return [store_recipe(Recipe(**row).either, row["revision"]).pk for row in rows]
        case "items":
            Item.objects.bulk_create((Item(**row) for row in rows), ignore_conflicts=True)
            return [item.pk for item in store_items([(row["image_hash"], row["question"]) for row in rows])]
        case "explanations":
            return [_store_explanation(row) for row in rows]
        case "similarities":
            ReferenceSimilarity.objects.bulk_create((ReferenceSimilarity(**row) for row in rows), ignore_conflicts=True)
            return []
    model = form.TABLES[table]
    names = {field.attname for field in model._meta.fields}
    owner = {name: pk for name, pk in [("study_id", study.pk), ("dataset_id", study.dataset_id)] if name in names}
    return [each.pk for each in model._default_manager.bulk_create(model(**row, **owner) for row in rows)]


def _store_explanation(row: form.Row) -> int:
    """One that was computed here from the same recipe may differ in a pixel. Then both are kept."""
    key = {name: row[name] for name in ("item_id", "recipe_id", "given")}
    if row["finished_at"] is None:
        return Explanation.objects.get_or_create(**key, origin="")[0].pk
    content: dict[str, Any] = {name: row[name] for name in CONTENT}
    for existing in Explanation.objects.filter(**key).exclude(finished_at=None).values("pk", *CONTENT):
        if all(existing[name] == value for name, value in content.items()):
            return int(existing["pk"])
    origin = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    return Explanation.objects.create(**row, origin=origin).pk


def _check_whole(study: Study) -> None:
    conditions = [(each.name, each.recipe.either) for each in study.conditions.select_related("recipe")]
    fitting = study.stimuli.filter(explanation__item=F("entry__item"), explanation__recipe=F("condition__recipe"))
    pending = Recipe.objects.filter(pk__in=study.dataset.pending().values("recipe"))
    if (
        conditions != list(study.protocol.conditions.items())
        or fitting.count() != len(conditions) * study.dataset.entries.count()
        or any(isinstance(recipe.either, ImportedRecipe) for recipe in pending)
    ):
        raise UserError("its items, conditions and explanations do not fit its protocol; pack it again")
    if study.frozen != (study.status not in (Study.Status.DRAFT, Study.Status.PILOT)) or (
        study.frozen and not matches_frozen_protocol(study)
    ):
        raise UserError("its protocol or stimuli are not those that it was opened with; pack it again")
