"""Drawing Shapley values on their picture."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from explainer.colours import OPPOSES, SUPPORTS
from explainer.recipe import Recipe
from explainer.regions.base import FULL, Regions
from explainer.shapley.coalitions import Floats

SMALLEST_PEAK = 0.02
FAINT = 0.25
SHEET_WIDTH = 1200


def attribution_map(regions: Regions, values: Floats, recipe: Recipe) -> NDArray[np.float32]:
    """(height, width): the sum of value x mask x heatmap over the regions (the paper's section 3.2.2.2)."""
    layers, peak = (regions.masks, 1) if recipe.shading == "flat" else (regions.shading, FULL)
    total = np.zeros(regions.shading.shape[1:], dtype=np.float32)
    for layer, value in zip(layers, values, strict=True):
        total += layer * np.float32(value / peak)
    return total


def draw_overlays(
    picture: Image.Image, regions: Regions, values: Floats, recipe: Recipe, *, faint: bool
) -> list[Image.Image]:
    """One overlay for each row of `values`, all on one colour scale."""
    maps = [attribution_map(regions, row, recipe) for row in values]
    peak = max([SMALLEST_PEAK, *(float(np.abs(each).max()) for each in maps)])
    full_colour = recipe.full_colour if recipe.scale == "study" else peak
    return [tint(picture, each / max(full_colour, peak / FAINT if faint else 0)) for each in maps]


def tint(picture: Image.Image, strength: NDArray[np.float32]) -> Image.Image:
    """Colour a picture by (height, width) strengths from -1 to 1. It is grey, so its own colours cannot mislead."""
    strength = strength.clip(-1, 1)[..., None]
    colour = np.where(strength > 0, ImageColor.getrgb(SUPPORTS), ImageColor.getrgb(OPPOSES)).astype(np.float32) / 255
    grey = np.asarray(picture.convert("L"), dtype=np.float32)[..., None] / 255
    pale = 0.35 + 0.65 * grey
    # Shading the colour by the photo keeps what lies under full colour recognisable.
    shaded = np.clip(colour + 0.45 * (grey - 0.4), 0, 1)
    blend = pale + np.abs(strength) * (shaded - pale)
    return Image.fromarray(np.round(blend * 255).astype(np.uint8))


def draw_sheet(pictures: Sequence[Image.Image], captions: Sequence[str], columns: int | None = None) -> Image.Image:
    """The pictures in a grid, each above its caption."""
    from matplotlib.font_manager import findfont

    gap = 12
    columns = columns or math.ceil(math.sqrt(len(pictures)))
    side = min((SHEET_WIDTH - gap) // columns - gap, 560)
    tiles = [ImageOps.contain(picture, (side, side)) for picture in pictures]
    font = ImageFont.truetype(findfont("DejaVu Sans"), max(14, side // 16))
    line, width = round(font.size * 1.3), round(side / (0.58 * font.size))
    texts = [[part for each in caption.splitlines() for part in textwrap.wrap(each, width)] for caption in captions]
    tallest = max(tile.height for tile in tiles)
    cell_height = tallest + line * max(map(len, texts)) + gap
    size = (columns * (side + gap) + gap, math.ceil(len(tiles) / columns) * cell_height + gap)
    sheet = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(sheet)
    for index, (tile, text) in enumerate(zip(tiles, texts, strict=True)):
        left, top = gap + index % columns * (side + gap), gap + index // columns * cell_height
        sheet.paste(tile, (left, top))
        for number, part in enumerate(text):
            pen.text((left, top + tile.height + 2 + number * line), part, fill="black", font=font)
    return sheet
