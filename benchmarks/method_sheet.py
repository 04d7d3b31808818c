"""The manual's contact sheet, like the paper's Figure 14: each region method's explanation of each demo photo.

python benchmarks/method_sheet.py [--budget 64] [--out docs/images/methods.jpg]
"""

import argparse
from importlib.resources import files

from PIL import ImageOps

from explainer import explain, load_model
from explainer.images import read_image
from explainer.regions.options import METHODS
from explainer.rendering import draw_sheet

QUESTIONS = {
    "astronaut.png": "What is the woman wearing?",
    "coffee.png": "What is in the cup?",
    "camera.png": "What is the man doing?",
    "chelsea.png": "What color are the cat's eyes?",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=64)
    parser.add_argument("--out", default="docs/images/methods.jpg")
    arguments = parser.parse_args()
    model, tiles, captions = load_model(), [], []
    for image, question in QUESTIONS.items():
        photo = ImageOps.fit(read_image(str(files("skimage") / "data" / image)), (400, 400))
        results = [explain(model, photo, question, regions=name, budget=arguments.budget) for name in METHODS]
        tiles += [photo, *(result.overlay() for result in results)]
        captions += [f"{question}\n{results[0].answer}", *METHODS]
    draw_sheet(tiles, captions, columns=len(METHODS) + 1).save(arguments.out, quality=88)


if __name__ == "__main__":
    main()
