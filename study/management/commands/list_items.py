from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from explainer.management.base import PlainCommand
from study.study_file import read_items


class Command(PlainCommand):
    help = "Write the items that a study file lists or draws as a sheet."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the study file")
        parser.add_argument("--out", type=Path, help="the sheet to write (default: NAME-items.xlsx)")

    def handle(self, *, file: Path, out: Path | None, **options: Any) -> None:
        from explainer.sources.writing import write_item_sheet

        items, out = read_items(file), out or Path(f"{file.stem}-items.xlsx")
        write_item_sheet(items, out)
        self.say(f"Wrote {len(items)} items to {out}")
