"""The pictures that help a researcher to read an explanation."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from explainer.colours import OPPOSES, SUPPORTS
from explainer.masking import background
from explainer.rendering import draw_sheet

if TYPE_CHECKING:
    from explainer.result import Result

TOP_REGIONS = 3


def draw_regions(result: "Result") -> Image.Image:
    """Each region alone, with its value."""
    picture = result.picture
    faded = Image.blend(picture.convert("L").convert("RGB"), Image.new("RGB", picture.size, "white"), 0.8)
    tiles = [Image.composite(picture, faded, Image.fromarray(mask)) for mask in result.regions.masks]
    return draw_sheet(
        tiles, [f"{name}: {value:+z.3f}" for name, value in zip(result.regions.names, result.values, strict=True)]
    )


def draw_hidden(result: "Result") -> Image.Image:
    """What the model says when each of the top regions is hidden, for those where it was asked."""
    said = {coalition.tobytes(): answer for coalition, answer in zip(result.coalitions, result.answers, strict=True)}
    fill = background(result.picture, result.recipe.fill)
    tiles, captions = [result.picture], [f"Whole photo:\n{result.answer}"]
    for region in np.argsort(-result.values, kind="stable")[:TOP_REGIONS]:
        others = np.arange(len(result.regions)) != region
        if others.tobytes() in said:
            shown = result.regions.masks[others].any(axis=0)
            tiles.append(Image.composite(result.picture, fill, Image.fromarray(shown)))
            name, hidden = result.regions.names[region], 1 - shown.mean()
            captions.append(f"Without {name} ({hidden:.0%} hidden):\n{said[others.tobytes()]}")
    return draw_sheet(tiles, captions)


def draw_values(result: "Result") -> Figure:
    """A bar per region, highest first, with its 95% interval."""
    order = np.argsort(result.values, kind="stable")
    values, names = result.values[order], [result.regions.names[region] for region in order]
    figure = Figure(figsize=(6, 1.4 + 0.28 * len(order)), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, values, xerr=1.96 * result.errors[order], color=np.where(values > 0, SUPPORTS, OPPOSES).tolist())
    axes.axvline(0, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    kind = "Shuffled value" if result.recipe.control else "Shapley value"
    axes.set(xlabel=f"{kind} and 95% interval, from {result.evaluations} evaluations", ylabel="Region")
    axes.set_title(result.answer, parse_math=False, wrap=True)
    return figure
