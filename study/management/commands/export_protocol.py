from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from study.lifecycle import find_study
from study.management.base import StudyCommand
from study.preregistration import export_protocol


class Command(StudyCommand):
    help = "Write a study's protocol, to preregister it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--out", type=Path, required=True, help="the folder to write to")

    def handle(self, *, name: str, out: Path, **options: Any) -> None:
        for path in export_protocol(find_study(name), out):
            self.say(f"Wrote {path}")
