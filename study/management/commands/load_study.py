from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from explainer.integrity import list_referenced_files
from explainer.management.base import PlainCommand
from explainer.problems import Problems
from study.changes import Change
from study.lifecycle import obstacles
from study.loading import check_study_file, load_study, preview_changes
from study.models import Study
from study.study_file import StudyFile
from xaistudy.errors import UserError
from xaistudy.storage.blobs import find_damaged


class Command(PlainCommand):
    help = "Check a study file and import its items."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the study file")
        parser.add_argument("--name", help="load it under another name, as a copy")
        parser.add_argument(
            "--dry-run", action="store_true", help="check it and say what would change, but store nothing"
        )
        parser.add_argument("--discard-pilot", action="store_true", help="let a changed file erase the pilot's answers")

    def handle(self, *, file: Path, name: str | None, dry_run: bool, discard_pilot: bool, **options: Any) -> None:
        try:
            checked = check_study_file(file, name=name)
            if dry_run:
                self._preview(checked)
            else:
                study = load_study(checked, discard_pilot=discard_pilot, tell=self._list)
                self._describe(study)
                if damaged := find_damaged(list_referenced_files(study.dataset)):
                    raise UserError(
                        f"{len(damaged):,} stored files of {study.name} are missing or damaged, and loading cannot "
                        f"make them again; run `xaistudy generate_explanations {study.name}`, or `xaistudy verify`"
                    )
        except Problems as problems:
            raise CommandError(problems.report()) from problems

    def _preview(self, file: StudyFile) -> None:
        if (changes := preview_changes(file)) is None:
            self.say(f"{file.name} would be a new study of {len(file.items)} items. Nothing was stored.")
        else:
            self._list(changes, "Would change:")

    def _list(self, changes: Sequence[Change], heading: str = "Changed:") -> None:
        self.say(
            "\n  ".join([heading, *map(str, changes)]) if changes else "Nothing changed: the study matches the file."
        )

    def _describe(self, study: Study) -> None:
        if study.status != Study.Status.DRAFT:
            self.say(f"{study.name} ({study.status}) still matches the file. Nothing changed in what people rate.")
            return
        self.say(f"Loaded {study.name}: {study.dataset.entries.count()} items.")
        for condition in study.conditions.all():
            pending = study.dataset.pending().filter(recipe=condition.recipe).count()
            self.say(f"  {condition.name}: {pending} explanations to compute")
        for line in obstacles(study) or [f"run `xaistudy open_study {study.name}`"]:
            self.say(f"Next: {line}")
