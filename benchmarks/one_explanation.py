"""One explanation at 10% error: `explain` with its defaults beside the plain loop under shap's KernelExplainer.

python benchmarks/one_explanation.py PHOTOS GAME... [--sample 32]    (needs `pip install shap`)

Each GAME is a whole game from record_games.py, whose COCO photo is in the folder PHOTOS. It gives the true errors, and
the budget at which KernelExplainer's mean error is 10%, which a researcher would have to guess. The peer gets its
regions for free.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import shap
from estimators.games import read_game
from PIL import Image
from plain_loop import plain_loop

from explainer import explain, load_model
from explainer.images import read_image
from explainer.recipe import DEFAULT_ENCODER
from explainer.sentences import load_encoder

TOLERANCE, SEEDS = 0.1, 20


def kernel_explainer(game, players, budget, seed):
    np.random.seed(seed)  # noqa: NPY002 - shap draws from the global generator
    explainer = shap.KernelExplainer(lambda rows: game(rows > 0), np.zeros((1, players)))
    return explainer.shap_values(np.ones(players), nsamples=budget - 2, l1_reg=False, silent=True)


def assembled_game(loop, photo, question, masks):
    encoder, pixels = load_encoder(DEFAULT_ENCODER), np.asarray(photo)
    reference = encoder.encode(loop([photo], question), normalize_embeddings=True)[0]

    def game(coalitions):
        pictures = (Image.fromarray(pixels * masks[shown].any(axis=0)[..., None]) for shown in coalitions)
        return encoder.encode(loop(pictures, question), normalize_embeddings=True) @ reference

    return game


class Record:
    def __init__(self, path):
        game, recorded = read_game(path), json.loads(path.read_text())
        self.players, self.replay, self.exact = game.players, game.play, game.exact
        self.question, self.photo = recorded["question"], f"{recorded['coco_id']:012}.jpg"

    def error(self, values):
        return np.linalg.norm(values - self.exact) / np.linalg.norm(self.exact)

    def peer_budget(self):
        for budget in range(64, 2**self.players, 16):
            runs = (kernel_explainer(self.replay, self.players, budget, seed) for seed in range(SEEDS))
            if np.mean([self.error(values) for values in runs]) <= TOLERANCE:
                return budget
        return 2**self.players


def race(model, loop, photo, record, sample):
    """(our seconds, the peer's)"""
    budget = record.peer_budget()
    started = time.perf_counter()
    result = explain(model, photo, record.question, concepts=record.players - 1)
    ours = time.perf_counter() - started
    print(f"  explain: {ours:.1f} s, {result.evaluations} evaluations, true error {record.error(result.values):.1%}")

    asked, started = min(budget, sample or budget), time.perf_counter()
    game = assembled_game(loop, photo, record.question, result.regions.masks)
    values = kernel_explainer(game, record.players, asked, 0)
    theirs = (time.perf_counter() - started) * (budget + 1) / (asked + 1)  # one more answer is the reference
    outcome = f"true error {record.error(values):.1%}" if asked == budget else f"scaled from {asked}"
    print(f"  KernelExplainer: {theirs:.1f} s, {budget} evaluations, {outcome}")
    print(f"  ratio: {theirs / ours:.1f}", flush=True)
    return ours, theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("games", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="time this many of the peer's evaluations, and scale to its budget")
    arguments = parser.parse_args()
    model = load_model()
    loop, seconds = plain_loop(model.name, model.device), []
    load_encoder(DEFAULT_ENCODER)
    for path in arguments.games:
        print(path.stem)
        record = Record(path)
        seconds.append(race(model, loop, read_image(arguments.folder / record.photo), record, arguments.sample))
    ours, theirs = np.mean(seconds, axis=0)
    print(f"mean, in {model.precision}: {ours:.1f} s against {theirs:.1f} s, a ratio of {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
