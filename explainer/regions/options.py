"""The table of region methods and their options. It imports no scientific library."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from explainer.schema import Schema, unknown_name

MAX_REGIONS = 64
DEFAULT_METHOD = "dff"


@dataclass(frozen=True)
class RegionMethod:
    options: tuple[str, ...]
    players: Callable[["RegionOptions"], int]


METHODS = {
    "dff": RegionMethod(("concepts", "backbone", "literal"), lambda options: options.concepts + 1),
    "boxes": RegionMethod(("concepts", "detector", "files"), lambda options: options.concepts + 1),
    "segments": RegionMethod(
        ("max_regions", "backbone", "segmenter", "files", "square"), lambda options: options.max_regions
    ),
    "superpixel": RegionMethod(("rows", "columns"), lambda options: options.rows * options.columns),
    "slic": RegionMethod(("max_regions",), lambda options: options.max_regions),
}
"""Each name is a module of this package with a `find` function."""


class RegionOptions(Schema):
    regions: str = Field(DEFAULT_METHOD, description=" or ".join(METHODS))
    concepts: int = Field(10, ge=1, description="dff, boxes: the number of regions besides the leftover")
    backbone: str | None = Field(None, description="dff, segments: a vision model to take the features from")
    literal: bool = Field(False, description="dff: the paper's recipe, without the cleaning that a ViT needs")
    detector: str | None = Field(None, description="boxes: the object detector (facebook/detr-resnet-50)")
    segmenter: str | None = Field(None, description="segments: a transformers segmentation model")
    files: str | None = Field(None, description="segments, boxes: the folder with each photo's masks or boxes")
    square: Literal["squeezed", "cropped"] | None = Field(
        None, description="segments: square files show the whole photo squeezed, or are cropped from its centre"
    )
    max_regions: int = Field(12, description="segments, slic: the most regions, the leftover included")
    rows: int = Field(3, ge=1, description="superpixel: the rows of the grid")
    columns: int = Field(4, ge=1, description="superpixel: the columns of the grid")
    disjoint: bool = Field(False, description="give each pixel to one region only")
    seed: int = Field(0, ge=0, lt=2**32, description="of every random choice")

    @property
    def players(self) -> int:
        """The largest number of regions that these options give."""
        return METHODS[self.regions].players(self)

    @property
    def needs_own_backbone(self) -> bool:
        return self.regions == "dff" and not self.backbone

    @field_validator("regions")
    @classmethod
    def _check_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(unknown_name("region method", name, METHODS))
        return name

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys()
        for option in sorted(changed - set(METHODS[self.regions].options)):
            if owners := [name for name, method in METHODS.items() if option in method.options]:
                raise ValueError(f"{option} is an option of {' and '.join(owners)} regions, not of {self.regions}")
        if len(sources := sorted(changed & {"backbone", "detector", "segmenter", "files"})) > 1:
            raise ValueError(f"the regions can come from {' or '.join(sources)}, not from both")
        if self.square and not self.files:
            raise ValueError("square says how to read files; give those too, or leave it out")
        if not 2 <= self.players <= MAX_REGIONS:
            raise ValueError(f"an explanation needs 2 to {MAX_REGIONS} regions, not {self.players}")
        return self
