from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from explainer.management.base import PlainCommand
from study.archive_unpacking import unpack_study
from study.lifecycle import describe_missing_codes, obstacles
from study.models import Study


class Command(PlainCommand):
    help = "Load an archive from pack_study as a new study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("archive", type=Path)
        parser.add_argument("--name", help="load it under another name")
        parser.add_argument(
            "--allow-code", action="store_true", help="accept recipes that run a function or remote code"
        )

    def handle(self, *, archive: Path, name: str | None, allow_code: bool, **options: Any) -> None:
        study = unpack_study(archive, name=name, allow_code=allow_code)
        self.say(
            f"Unpacked {study.name} ({study.status}): {study.dataset.entries.count()} items, "
            f"{study.conditions.count()} conditions, {study.participants.enrolled().count()} participants."
        )
        if study.awaits_codes:
            self.say(describe_missing_codes(study))
        if study.status == Study.Status.DRAFT:
            for line in obstacles(study) or [f"run `xaistudy open_study {study.name}`"]:
                self.say(f"Next: {line}")
