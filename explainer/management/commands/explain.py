from argparse import ArgumentParser, BooleanOptionalAction
from functools import partial
from pathlib import Path
from typing import Any

from explainer.management.base import PlainCommand
from explainer.recipe import Recipe


class Command(PlainCommand):
    help = "Explain a model's answer about one photo. Needs no study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("photo", type=Path)
        parser.add_argument("--question", help="what the model is asked; without one, it describes the photo")
        parser.add_argument("--out", type=Path, default=Path("explanation"), help="folder (default: %(default)s)")
        for name, field in Recipe.model_fields.items():
            default = f" (default: {field.default})" if field.default else ""
            parser.add_argument(
                f"--{name.replace('_', '-')}",
                action=BooleanOptionalAction if field.annotation is bool else "store",
                help=f"{field.description}{default}".replace("%", "%%"),
            )

    def handle(self, *, photo: Path, question: str | None, out: Path, **options: Any) -> None:
        from explainer.checks import check_recipe
        from explainer.images import read_image
        from explainer.progress import ProgressBar

        settings = {name: options[name] for name in Recipe.model_fields if options[name] is not None}
        recipe = Recipe.parse(settings)
        # All that can be refused is, before the seconds that torch takes to import.
        read_image(photo)
        check_recipe(recipe, [question])
        out.mkdir(parents=True, exist_ok=True)

        with ProgressBar({photo: recipe.expected_evaluations}) as bar:
            from explainer.pipeline import explain

            settings.pop("model", None)
            result = explain(recipe.model, photo, question, progress=partial(bar.advance, photo), **settings)
        result.save(out)
        self.say(f"Answer: {result.answer}")
        self.say(f"{'region':10}{'value':>8}{'error':>8}")
        for name, value, error in zip(result.regions.names, result.values, result.errors, strict=True):
            self.say(f"{name:10}{value:+z8.3f}{error:8.3f}")
        if recipe.control:
            self.say("This is a random control: the values are shuffled among the regions.")
        for flag in result.diagnostics["flags"]:
            self.say(flag)
        self.say(f"{result.evaluations} evaluations. The pictures and explanation.json are in {out}")
