from argparse import ArgumentParser
from typing import Any

from explainer.management.base import StoreCommand


class Command(StoreCommand):
    help = "Compute a study's pending explanations; resumes where it stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the study")
        parser.add_argument("--scheduler", metavar="ADDRESS", help="compute on the Dask cluster at this address")

    def handle(self, *, name: str, scheduler: str | None, **options: Any) -> None:
        from explainer.datasets import find_dataset
        from explainer.generation import generate

        generate(find_dataset(name), self.say, scheduler=scheduler)
