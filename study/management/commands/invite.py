from argparse import ArgumentParser
from typing import Any

from study.lifecycle import find_study, invite
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Print new personal links, one a line."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--count", type=int, default=1, help="how many (default: %(default)s)")
        parser.add_argument("--pilot", action="store_true", help="links whose ratings stay out of the results")

    def handle(self, *, name: str, count: int, pilot: bool, **options: Any) -> None:
        for participant in invite(find_study(name), count, pilot=pilot):
            self.say(participant.link)
