from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from explainer.management.base import PlainCommand
from study.study_file import write_template


class Command(PlainCommand):
    help = "Write NAME.toml: the paper's study design, ready to edit."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", type=Path, help="the study")
        parser.add_argument("--language", help="such as de: also write out the pages' wording, to translate")

    def handle(self, *, name: Path, language: str | None, **options: Any) -> None:
        path = write_template(name, language)
        self.say(f"Wrote {path}. Put in your consent text and your items, then: xaistudy load_study {path}")
