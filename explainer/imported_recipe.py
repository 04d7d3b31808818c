"""The settings of a condition whose explanations were made elsewhere. It imports no scientific library."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from explainer.recipe import DEFAULT_ENCODER, Recipe
from explainer.schema import Schema

FOLDER_KEYS = ("attributions", "pictures")
SHARED_KEYS = ("encoder", "scale")
"""What it takes from the settings that all conditions share. `full_colour` there is in Shapley values, so not that."""


class ImportedRecipe(Schema):
    attributions: str | None = Field(None, min_length=1, description="the folder with each item's .npy array")
    pictures: str | None = Field(None, min_length=1, description="the folder with each item's finished picture")
    answers: str = Field("answer", min_length=1, description="the item sheet's column with the answers explained")
    encoder: str = Field(DEFAULT_ENCODER, min_length=1, description="compares the answers with the references")

    crop: float | None = Field(
        None, gt=0, le=1, description="arrays cover a centred square: its share of the short side"
    )
    interpolation: Literal["bilinear", "nearest"] = "bilinear"
    scale: Literal["picture", "study"] = "picture"
    full_colour: float | None = Field(None, gt=0, description="on the study scale: the value drawn in full colour")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if bool(self.attributions) == bool(self.pictures):
            raise ValueError("give one folder: attributions (arrays) or pictures (finished explanations)")
        if self.pictures:
            if drawing := self.model_dump(exclude_defaults=True).keys() & {"crop", "interpolation", "full_colour"}:
                raise ValueError(f"{min(drawing)} applies to attributions; finished pictures are shown as they are")
        elif (self.scale == "study") != bool(self.full_colour):
            raise ValueError('scale = "study" and full_colour, in the units of these arrays, must be given together')
        return self

    @property
    def folder(self) -> str:
        """As the study file gives it, so that the file can move together with its folders."""
        return self.attributions or self.pictures or ""

    def summary(self) -> str:
        return " ".join(
            ["imported", *(f"{key}={value}" for key, value in self.model_dump(exclude_defaults=True).items())]
        )


def is_imported(settings: Mapping[str, Any]) -> bool:
    """A misspelt folder key counts, so that the error can suggest the right one."""
    return any(get_close_matches(key.lower(), FOLDER_KEYS, cutoff=0.8) for key in settings)


def _of_its_kind(settings: Any) -> Any:
    """Choosing here keeps the errors of the other kind out of the message."""
    if isinstance(settings, ImportedRecipe):
        return settings
    imported = isinstance(settings, Mapping) and is_imported(settings)
    return (ImportedRecipe if imported else Recipe).model_validate(settings)


AnyRecipe = Annotated[Recipe | ImportedRecipe, BeforeValidator(_of_its_kind)]
