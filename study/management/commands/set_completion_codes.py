from argparse import ArgumentParser
from typing import Any

from study.lifecycle import find_study
from study.links import shared_links
from study.loading import set_completion_codes
from study.management.base import StudyCommand
from study.protocol import Prolific


class Command(StudyCommand):
    help = "Set a study's Prolific completion codes without its study file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        for outcome in Prolific.model_fields:
            parser.add_argument(f"--{outcome.replace('_', '-')}", required=True, metavar="CODE")

    def handle(self, *, name: str, **options: Any) -> None:
        codes = Prolific.parse({outcome: options[outcome] for outcome in Prolific.model_fields})
        study = set_completion_codes(find_study(name), codes)
        self.say(f"Set the completion codes of {name}.")
        for label, link in shared_links(study).items():
            self.say(f"{label}: {link}")
