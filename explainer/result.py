"""One explanation, with all that produced it."""

import io
import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL.Image import Image

from explainer import rendering
from explainer.diagnostics import Curve, diagnose, ignores_image
from explainer.recipe import Recipe
from explainer.regions.base import Regions
from explainer.shapley.coalitions import Coalitions, Floats

RECORD_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Result:
    question: str | None
    answer: str
    values: Floats
    """(regions,): the Shapley values. They sum to 1 - baseline."""
    errors: Floats
    """(regions,): their standard errors, zero when exact."""
    evaluations: int
    """The number of coalitions behind the values. They are the first rows of `coalitions`."""
    recipe: Recipe = field(repr=False)
    revision: str = field(repr=False)
    precision: str = field(repr=False)
    picture: Image = field(repr=False)
    """The photo at the size of the regions."""
    regions: Regions = field(repr=False)
    coalitions: Coalitions = field(repr=False)
    """(coalitions, regions): every one tried, the empty one first and the full one second."""
    answers: list[str] = field(repr=False)
    similarities: Floats = field(repr=False)
    sources: list[int] = field(repr=False)
    """The region that each value was computed for: its own, except in a random control."""
    word_values: Floats | None = field(repr=False)
    """(words of the answer, regions), if the recipe asks for words."""
    curves: dict[str, Curve] = field(repr=False)
    function: object = field(default=None, repr=False)
    """The model, if it is a function that was handed over in memory, and so has no revision to know it by."""

    @property
    def baseline(self) -> float:
        """The similarity of the answer to the picture with every region hidden."""
        return float(self.similarities[0])

    @property
    def normalised_values(self) -> Floats:
        """Each value divided by its region's share of the pixels (the paper's section 4.4.3)."""
        return self.values / self.regions.areas

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        attribution = rendering.attribution_map(self.regions, self.values, self.recipe)
        real = self.unshuffled(self.values) if self.recipe.control else None
        return diagnose(self.regions, self.values, attribution, self.curves, real)

    def unshuffled(self, per_region: Floats) -> Floats:
        """Values or errors back in the regions that they were computed for."""
        return per_region[np.argsort(self.sources)]

    def overlay(self) -> Image:
        """What participants see."""
        faint = ignores_image(self.values)
        if self.word_values is None:
            return rendering.draw_overlays(self.picture, self.regions, self.values[None], self.recipe, faint=faint)[0]
        maps = rendering.draw_overlays(self.picture, self.regions, self.word_values, self.recipe, faint=faint)
        return rendering.draw_sheet(maps, self.answer.split())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write explanation.png, regions.png, values.png, hidden.png and explanation.json."""
        from explainer import figures

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.overlay().save(folder / "explanation.png")
        figures.draw_regions(self).save(folder / "regions.png")
        figures.draw_hidden(self).save(folder / "hidden.png")
        figures.draw_values(self).savefig(folder / "values.png", dpi=150)
        (folder / "explanation.json").write_text(json.dumps(self.record(), indent=1) + "\n", encoding="utf-8")

    def record(self) -> dict[str, Any]:
        """The content of explanation.json."""
        columns = {
            "name": self.regions.names,
            "value": self.values.tolist(),
            "error": self.errors.tolist(),
            "area": self.regions.areas.tolist(),
            "normalised_value": self.normalised_values.tolist(),
            "source": self.sources,
        }
        tried = zip(self.coalitions, self.answers, self.similarities.tolist(), strict=True)
        return {
            "format": RECORD_FORMAT,
            "question": self.question,
            "answer": self.answer,
            "baseline": self.baseline,
            "evaluations": self.evaluations,
            "recipe": self.recipe.model_dump(),
            "revision": self.revision,
            "precision": self.precision,
            "regions": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
            "word_values": None if self.word_values is None else self.word_values.tolist(),
            "diagnostics": self.diagnostics,
            "curves": {
                name: {"hidden": curve.hidden.tolist(), "similarity": curve.similarity.tolist()}
                for name, curve in self.curves.items()
            },
            "coalitions": [
                {"shown": "".join(np.where(shown, "1", "0")), "answer": answer, "similarity": similarity}
                for shown, answer, similarity in tried
            ],
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], picture: Image, regions: Regions) -> Self:
        tried = record["coalitions"]
        return cls(
            question=record["question"],
            answer=record["answer"],
            values=np.array([region["value"] for region in record["regions"]]),
            errors=np.array([region["error"] for region in record["regions"]]),
            evaluations=record["evaluations"],
            recipe=Recipe.parse(record["recipe"]),
            revision=record["revision"],
            precision=record["precision"],
            picture=picture,
            regions=regions,
            coalitions=np.array([list(each["shown"]) for each in tried]) == "1",
            answers=[each["answer"] for each in tried],
            similarities=np.array([each["similarity"] for each in tried]),
            sources=[region["source"] for region in record["regions"]],
            word_values=None if record["word_values"] is None else np.array(record["word_values"]),
            curves={
                name: Curve(np.array(curve["hidden"]), np.array(curve["similarity"]))
                for name, curve in record["curves"].items()
            },
        )

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.overlay().save(buffer, "PNG")
        return buffer.getvalue()
