from argparse import ArgumentParser

from explainer.management.base import StoreCommand


class StudyCommand(StoreCommand):
    """A command whose first argument names a loaded study."""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the study")
