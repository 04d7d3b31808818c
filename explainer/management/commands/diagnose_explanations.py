from argparse import ArgumentParser
from typing import Any

from explainer.datasets import find_dataset
from explainer.management.base import StoreCommand
from explainer.summary import summarise


class Command(StoreCommand):
    help = "Summarise overlap, faithfulness, flags and divergence per recipe."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the study")

    def handle(self, *, name: str, **options: Any) -> None:
        for line in summarise(find_dataset(name)):
            self.say(line)
