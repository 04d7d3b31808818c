"""Pieces, overlap and leftover of each region method on a folder of photos, and a contact sheet to look at.

python benchmarks/regions.py PHOTOS [--only dff ...] [--sheet sheet.png]
"""

import argparse
from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image

from explainer import load_model
from explainer.diagnostics import leftover, overlap, pieces
from explainer.images import read_image, working_copy
from explainer.regions import find_regions
from explainer.rendering import draw_sheet

METHODS = {
    "dff": ("dff", {}),
    "dff-literal": ("dff", {"literal": True}),
    "dff-resnet": ("dff", {"backbone": "microsoft/resnet-50"}),
    "dff-dinov2": ("dff", {"backbone": "facebook/dinov2-small"}),
    "boxes": ("boxes", {}),
    "segments": ("segments", {}),
    "slic": ("slic", {}),
}
SHEET_PHOTOS = 6


def paint(picture, regions):
    """Each pixel in the colour of its most intense region, and the leftover dark."""
    colours = np.array(mpl.colormaps["Paired"].colors)[: len(regions)] * 255
    if regions.has_leftover:
        colours[-1] = 0
    painted = Image.fromarray(colours[regions.shading.argmax(axis=0)].astype(np.uint8))
    return Image.blend(picture.convert("L").convert("RGB"), painted, 0.6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()
    pictures = [working_copy(read_image(path)) for path in sorted(arguments.photos.glob("*.jpg"))]
    model, tiles, captions = load_model(), [], []

    print(f"Means over {len(pictures)} photos\n| method | regions | fewest | pieces a region | overlap | leftover |")
    for name in arguments.only:
        method, options = METHODS[name]
        found = [find_regions(picture, method, model=model, **options) for picture in pictures]
        count, *means = np.mean([(len(each), pieces(each), overlap(each), leftover(each)) for each in found], axis=0)
        print("| {} | {:.1f} | {} | {:.1f} | {:.1%} | {:.1%} |".format(name, count, min(map(len, found)), *means))
        tiles += map(paint, pictures[:SHEET_PHOTOS], found)
        captions += [name] * len(found[:SHEET_PHOTOS])
    if arguments.sheet:
        draw_sheet(tiles, captions, columns=min(SHEET_PHOTOS, len(pictures))).save(arguments.sheet)


if __name__ == "__main__":
    main()
