"""Sentence-BERT similarity between answers."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer

from explainer.hardware import choose_device
from explainer.hub import locate
from explainer.pretrained import loading
from xaistudy.errors import UserError

DECIMALS = 7


@cache
def load_encoder(name: str) -> SentenceTransformer:
    checkpoint = locate(name)
    with loading(name):
        encoder: SentenceTransformer = SentenceTransformer(
            name, revision=checkpoint.revision, device=str(choose_device())
        )
    if not encoder.supports("text"):
        raise UserError(f"encoder {name!r} does not read text; name a sentence encoder, or leave it out")
    # In float32, the number of threads changes the last digits, and through them which coalitions are chosen next.
    return encoder.double()


class SimilarityTo:
    """The cosine similarity of sentences to one reference sentence. Each distinct sentence is embedded once."""

    def __init__(self, reference: str, encoder: str) -> None:
        self._encoder = load_encoder(encoder)
        self._reference = self._embed([reference])[0]
        self._known = {reference: 1.0}

    def __call__(self, sentences: Sequence[str]) -> NDArray[np.float64]:
        if new := [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._known]:
            self._known.update(zip(new, (self._embed(new) @ self._reference).round(DECIMALS), strict=True))
        return np.array([self._known[sentence] for sentence in sentences], dtype=np.float64)

    def _embed(self, sentences: list[str]) -> NDArray[np.float64]:
        embeddings = self._encoder.encode(sentences, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(embeddings, dtype=np.float64)
