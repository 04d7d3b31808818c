from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from explainer.management.base import StoreCommand


class Command(StoreCommand):
    help = "Copy all studies, ratings and pictures into one file, even while people take part."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip file to write")

    def handle(self, *, file: Path, **options: Any) -> None:
        from study.operations.backup import back_up

        back_up(file)
        self.say(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB). It holds personal data: keep it private.")
