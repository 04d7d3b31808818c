"""Packing a study, with its photos and explanations, into one archive."""

import json
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import models

from explainer.counting import counted
from explainer.models import Item, Recipe, ReferenceSimilarity
from study import archive_format as form
from study.archive_sanitizing import Sanitizer, check_paths_stay_distinct
from study.models import FrozenProtocol, Rating, Showing, Study, Trial
from xaistudy.errors import UserError
from xaistudy.storage.atomic import create_atomically, create_scratch_directory
from xaistudy.storage.transactions import reading_one_state


def pack_study(study: Study, target: Path, *, participants: bool = False) -> None:
    """`target` is whole or absent afterwards, and only its owner can read it."""
    if target.exists():
        raise UserError(f"{target} exists already; remove it, or choose another name with --out")
    with create_atomically(target) as file, zipfile.ZipFile(file, "w") as archive:
        try:
            _write(archive, study, participants)
        except UserError as error:
            raise UserError(f"{study.name} cannot be packed: {error}") from None


def _write(archive: zipfile.ZipFile, study: Study, participants: bool) -> None:
    lines: dict[str, dict[int, int]] = {}
    check_paths_stay_distinct(study)
    with create_scratch_directory(settings.XAISTUDY_HOME) as scratch_directory:
        sanitizer = Sanitizer(scratch_directory, with_participants=participants)
        digests: set[str] = set()
        with reading_one_state():
            rows = _rows(study, participants)
            for table in form.tables(participants):
                with _member(archive, form.table_member(table), zipfile.ZIP_DEFLATED) as member:
                    for stored_row in _portable(table, rows[table], participants, lines):
                        row = sanitizer.sanitize_row(table, stored_row)
                        digests.update(form.files_of(table, row))
                        line = json.dumps(row, default=datetime.isoformat, sort_keys=True).encode() + b"\n"
                        member.write(form.check_record(line))
        counts = {table: len(numbers) for table, numbers in lines.items()}
        manifest = form.Manifest(
            format="xaistudy-archive",
            version=form.VERSION,
            name=study.name,
            participants=participants,
            rows=counts,
        )
        with _member(archive, form.MANIFEST, zipfile.ZIP_STORED) as member:
            member.write(manifest.model_dump_json(indent=1).encode())
        size = sum(member.file_size for member in archive.infolist())
        for digest in counted(sorted(digests), "Packing files"):
            content = sanitizer.read_file(digest)
            form.check_size(size := size + len(content), sum(counts.values()))
            with _member(archive, form.file_member(digest), zipfile.ZIP_STORED) as member:
                member.write(content)


def _member(archive: zipfile.ZipFile, name: str, compression: int) -> IO[bytes]:
    """With no time of day, so that the same study gives the same archive."""
    info = zipfile.ZipInfo(name)
    info.compress_type = compression
    return archive.open(info, "w", force_zip64=name.startswith("tables/"))


def _rows(study: Study, participants: bool) -> dict[str, models.QuerySet[Any]]:
    explanations = study.dataset.explanations()
    return {
        "recipes": Recipe.objects.filter(pk__in=study.conditions.values("recipe")),
        "items": Item.objects.filter(entries__dataset=study.dataset),
        "explanations": explanations,
        "similarities": ReferenceSimilarity.objects.filter(explanation__in=explanations),
        "study": Study.objects.filter(pk=study.pk),
        "protocols": FrozenProtocol.objects.filter(study=study),
        "entries": study.dataset.entries.all(),
        "conditions": study.conditions.all(),
        "stimuli": study.stimuli.all(),
        "participants": study.participants.all(),
        # Items dropped before opening are part of the design. Other exclusions come from what people did.
        "exclusions": study.exclusions.all() if participants else study.exclusions.active().filter(dropped=True),
        "trials": Trial.objects.filter(participant__study=study),
        "showings": Showing.objects.filter(trial__participant__study=study),
        "ratings": Rating.objects.filter(trial__participant__study=study),
    }


def _portable(
    table: str, rows: models.QuerySet[Any], participants: bool, lines: dict[str, dict[int, int]]
) -> Iterator[form.Row]:
    """The rows with line numbers in place of this database's ids. `lines` learns those of this table."""
    links, numbers = form.links(table), lines.setdefault(table, {})
    values = rows.order_by("pk").values("pk", *form.columns(table, participants))
    for row in counted(values.iterator(), f"Packing {table}", values.count()):
        numbers[row.pop("pk")] = len(numbers) + 1
        yield row | {name: lines[target][row[name]] for name, target in links.items() if row[name] is not None}
