"""A recipe: every choice that decides an explanation, apart from the photo and the question."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from explainer.captioners.options import ModelOptions, split_function_name
from explainer.finding import as_path
from explainer.regions.options import DEFAULT_METHOD, RegionOptions
from explainer.shapley.options import Method, check_options, expected_evaluations
from xaistudy.errors import UserError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PAPER = {"literal": True, "estimator": "priority", "budget": 2048, "fill": "black", "shading": "intensity"}
"""The settings as published. `literal` applies to DFF only."""

PATH_KEYS = ("model", "encoder", "backbone", "detector", "segmenter", "files")
"""The settings that `for_study` resolves to absolute paths."""

Fill = Literal["black", "mean", "blur"]


class Recipe(RegionOptions, ModelOptions):
    preset: Literal["paper"] | None = Field(
        None, description="paper: literal DFF, priority sampling, 2,048 evaluations"
    )
    fill: Fill = Field("black", description="what hidden pixels become: black, mean (colour) or blur")
    words: bool = Field(False, description="one map per word of the answer")

    encoder: str = Field(DEFAULT_ENCODER, min_length=1, description="the sentence encoder that compares answers")
    estimator: Method = Field("adaptive", description=" or ".join(get_args(Method)))
    budget: int | None = Field(None, description="the most coalitions that the estimator evaluates")
    tolerance: float | None = Field(None, description="stop at this relative error (0.1 unless there is a budget)")
    curves: bool = Field(False, description="measure deletion and insertion, for up to two more answers per region")

    shading: Literal["intensity", "flat"] = Field("intensity", description="intensity or flat, within a region")
    scale: Literal["picture", "study"] = Field("picture", description="picture, or study for one scale throughout")
    full_colour: float = Field(0.4, gt=0, description="on the study scale: the value that is drawn in full colour")
    control: Literal["random"] | None = Field(None, description="random: shuffle the values among the regions")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or data.get("preset") != "paper":
            return data
        return PAPER | {"literal": data.get("regions", DEFAULT_METHOD) == "dff"} | dict(data)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        try:
            check_options(self.players, self.estimator, self.budget, self.tolerance)
        except UserError as error:
            raise ValueError(str(error)) from None
        changed = self.model_dump(exclude_defaults=True).keys()
        if "full_colour" in changed and self.scale != "study":
            raise ValueError('full_colour applies only with scale = "study"')
        if split_function_name(self.model) and (unusable := changed & {"beams", "max_tokens", "tiles", "words"}):
            raise ValueError(
                f"{min(unusable)} needs a transformers model, and {self.model} is a function; leave it out"
            )
        return self

    @property
    def model_options(self) -> ModelOptions:
        return ModelOptions.parse(self.model_dump(include=set(ModelOptions.model_fields)))

    @property
    def game(self) -> tuple[Any, ...]:
        """Recipes that agree on this show the model the same pictures, and so can share its answers."""
        return tuple(getattr(self, name) for name in [*ModelOptions.model_fields, *RegionOptions.model_fields, "fill"])

    @property
    def sampling(self) -> tuple[Any, ...]:
        """Recipes of one game that also agree on this have the same Shapley values."""
        return self.encoder, self.estimator, self.budget, self.tolerance

    @property
    def expected_evaluations(self) -> int:
        """A forecast of the model answers that one explanation takes."""
        for_curves = self.players if self.curves else 0
        return expected_evaluations(self.players, self.estimator, self.budget, self.tolerance) + for_curves

    def summary(self) -> str:
        """The region method, and whatever else differs from the defaults."""
        changed = self.model_dump(exclude_defaults=True, exclude={"regions", "curves"})
        return " ".join([self.regions, *(f"{name}={value}" for name, value in published(changed).items())])


def short_name(model: Any) -> str:
    """A folder's place on the researcher's machine is private, and of no use to a reader."""
    path = PureWindowsPath(str(model))  # which understands both kinds of slash
    return path.name if path.root else str(model)


def published(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with each absolute path replaced by its last component."""
    return {
        name: value.removeprefix("./") if name in PATH_KEYS and isinstance(value, str) else value
        for name, value in make_paths_relative(settings).items()
    }


def make_paths_relative(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As `published`, but a model's path starts with ./ so that it is never taken for a name on the hub."""
    relative = dict(settings)
    for name, value in settings.items():
        if isinstance(value, str) and (last_component := short_name(value)) != value:
            relative[name] = f"./{last_component}" if name in PATH_KEYS else last_component
    return relative


def for_study(settings: Mapping[str, Any], folder: Path, *, curves: bool = True) -> dict[str, Any]:
    """A condition's settings from a study file in `folder`, with absolute paths, since commands may run anywhere."""
    resolved = {"curves": True, **settings} if curves else dict(settings)
    for key in PATH_KEYS:
        if not isinstance(name := settings.get(key), str) or not name:
            continue
        path = as_path(folder, name).resolve()
        if key == "files" or path.is_dir():
            resolved[key] = str(path)
        elif function := split_function_name(name):
            source = (folder / f"{function[0].removesuffix('.py')}.py").resolve()
            resolved[key] = f"{source}:{function[1]}" if source.is_file() else name
    return resolved
