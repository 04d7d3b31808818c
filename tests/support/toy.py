"""A toy model whose answers follow from the pixels, so that tests know what a right explanation is."""

import zlib

import numpy as np
import pytest
from PIL import Image

from explainer.captioners.function import FunctionCaptioner
from explainer.captioners.options import ModelOptions

COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}


def scene(colour="red", cell=5, shade=120):
    """A grey 160 x 120 photo with a coloured square inside one cell of the 3 x 4 grid."""
    pixels = np.full((120, 160, 3), shade, dtype=np.uint8)
    top, left = cell // 4 * 40, cell % 4 * 40
    pixels[top + 4 : top + 36, left + 4 : left + 36] = COLOURS[colour]
    return Image.fromarray(pixels)


def name_the_square(images, question):
    def answer(pixels):
        seen = [name for name, colour in COLOURS.items() if (pixels == colour).all(axis=-1).any()]
        return f"a {seen[0]} square" if seen else "nothing"

    return [answer(np.asarray(image)) for image in images]


class ToyModel(FunctionCaptioner):
    def __init__(self, name="toy", revision="toy"):
        super().__init__(name_the_square, ModelOptions(model=name), revision)

    def activations(self, photo):
        return np.asarray(photo.resize((16, 12)), dtype=np.float32)


class BagOfWords:
    """Stands in for the sentence encoder."""

    def __init__(self):
        self.embedded = []

    def encode(self, sentences, **options):
        self.embedded += sentences
        vectors = np.zeros((len(sentences), 997))
        for vector, sentence in zip(vectors, sentences, strict=True):
            for word in sentence.split() or [""]:
                vector[zlib.crc32(word.encode()) % len(vector)] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def toy_encoder(monkeypatch):
    """It is defined here, and not in conftest.py, so that the GPU tests can load it without Django."""
    encoder = BagOfWords()
    monkeypatch.setattr("explainer.sentences.load_encoder", lambda name: encoder)
    return encoder
