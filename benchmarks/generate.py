"""`model.generate` beside the plain loop, on masked pictures: seconds an answer, and how many answers differ.

python benchmarks/generate.py PHOTOS [--model NAME] [--photos 8] [--pictures 32] [--precision float32] [--seed 0]
"""

import argparse
import time
from itertools import cycle
from pathlib import Path

import numpy as np
from plain_loop import plain_loop
from record_games import QUESTIONS

from explainer import load_model
from explainer.captioners.base import Sight
from explainer.captioners.options import DEFAULT_MODEL
from explainer.images import read_image
from explainer.masking import Masker
from explainer.regions import find_regions
from explainer.shapley.coalitions import random_coalitions


def masked_pictures(photo, model, count, rng):
    """Coalitions of every size are equally likely, as under the default estimator."""
    regions = find_regions(photo, "dff", model=model)
    coalitions = random_coalitions(len(regions), rng.integers(1, len(regions), count), rng)
    return Sight(Masker(photo, regions, "black", model.device)(coalitions)).images()


def picture_parser(description, *, photos, pictures):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--photos", type=int, default=photos, help="taken from the end of the folder")
    parser.add_argument("--pictures", type=int, default=pictures, help="of each photo")
    return parser


def chosen_photos(arguments):
    return [read_image(path) for path in sorted(arguments.folder.glob("*.jpg"))[-arguments.photos :]]


def main():
    parser = picture_parser(__doc__, photos=8, pictures=32)
    parser.add_argument("--precision")
    parser.add_argument("--seed", type=int, default=0, help="of the coalitions")
    arguments = parser.parse_args()
    model = load_model(arguments.model, precision=arguments.precision)
    sides = {"plain": plain_loop(arguments.model, model.device), "tuned": model.generate}
    photos = chosen_photos(arguments)
    rng = np.random.default_rng(arguments.seed)
    seconds, differing, whole_differing = dict.fromkeys(sides, 0.0), 0, 0
    for generate in sides.values():
        generate(photos[:1], QUESTIONS["action"])

    for photo, question in zip(photos, cycle(QUESTIONS.values())):
        pictures, answers = masked_pictures(photo, model, arguments.pictures, rng), {}
        for name, generate in sides.items():  # in turns, so that both meet the same noise
            started = time.perf_counter()
            answers[name] = generate(pictures, question)
            seconds[name] += time.perf_counter() - started
        differing += sum(plain != tuned for plain, tuned in zip(*answers.values(), strict=True))
        whole_differing += sides["plain"]([photo], question) != [model.answer(photo, question)]
        print(f"so far: {seconds['plain']:.0f} s against {seconds['tuned']:.0f} s, {differing} differ", flush=True)

    count = len(photos) * arguments.pictures
    print(f"{arguments.model} on {model.device.type} in {model.precision}")
    for name, total in seconds.items():
        print(f"{name}: {total / count:.3f} s an answer")
    print(f"ratio: {seconds['plain'] / seconds['tuned']:.2f}")
    print(f"answers that differ: {differing} of {count} masked pictures, {whole_differing} of {len(photos)} photos")


if __name__ == "__main__":
    main()
