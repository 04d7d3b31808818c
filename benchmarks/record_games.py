"""Record whole sentence games: the default model's answer to every coalition of a COCO photo's DFF regions.

python benchmarks/record_games.py PHOTO FOLDER [--concepts 10]
"""

import argparse
import json
from pathlib import Path

import numpy as np

from explainer import load_model
from explainer.board import Board
from explainer.images import read_image
from explainer.recipe import Recipe

QUESTIONS = {
    "action": "What is the subject doing?",
    "scene": "Where is the picture taken?",
    "rationale": "Why is the subject doing it?",
}


def as_game(result, coco_id):
    """The format of tests/data/games/README.md."""
    players = len(result.regions)
    order = np.argsort(result.coalitions @ (1 << np.arange(players)))
    answers, first, answer_of = np.unique(result.answers, return_index=True, return_inverse=True)
    return {
        "coco_id": coco_id,
        "regions": "dff",
        "players": players,
        "question": result.question,
        "answers": answers.tolist(),
        "similarity": result.similarities[first].round(6).tolist(),
        "answer_of_coalition": answer_of[order].tolist(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--concepts", type=int, default=10)
    arguments = parser.parse_args()
    recipe = Recipe.parse({"estimator": "exact", "concepts": arguments.concepts})
    board = Board(load_model(), read_image(arguments.photo), recipe, given=None)
    coco_id = int(arguments.photo.stem)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, question in QUESTIONS.items():
        result = board.explain(
            question, recipe, upcoming=QUESTIONS.values(), progress=lambda done: print(done, end="\r")
        )
        (arguments.folder / f"{coco_id}-dff-{name}.json").write_text(json.dumps(as_game(result, coco_id)))
        print(f"{question} {result.answer}")


if __name__ == "__main__":
    main()
