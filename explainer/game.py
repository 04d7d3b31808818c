"""The sentence game of the paper's section 3.2.1."""

from collections.abc import Callable

import numpy as np

from explainer.captioners.base import Captioner, Sight, WordScorer
from explainer.masking import Masker
from explainer.sentences import SimilarityTo
from explainer.shapley.coalitions import Coalitions, Floats

Answers = dict[bytes, str]
"""What the model said to one question, by the bytes of the coalition."""


class SentenceGame:
    """A coalition is worth the similarity of the model's answer to its picture with the answer to the whole photo.

    `answers` holds what is known already, by question. While a picture is in the model, the other questions in
    it are answered too, and a `scorer` is run: both cost little next to the vision tower.
    """

    def __init__(
        self,
        model: Captioner,
        masker: Masker,
        answers: dict[str | None, Answers],
        question: str | None,
        similarity: SimilarityTo,
        *,
        scorer: WordScorer | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self._model, self._masker, self._similarity = model, masker, similarity
        self._all_answers, self._answers = answers, answers[question]
        self._scorer, self._progress = scorer, progress
        self._probabilities: dict[bytes, Floats] = {}
        self._evaluated = 0

    def __call__(self, coalitions: Coalitions) -> Floats:
        done = self._probabilities if self._scorer else self._answers
        new = coalitions[[coalition.tobytes() not in done for coalition in coalitions]]
        self._model.in_batches(len(new), lambda rows: self._evaluate(new[rows]))
        return self._similarity(self.answers(coalitions))

    def answers(self, coalitions: Coalitions) -> list[str]:
        """What the model said to coalitions that have been evaluated."""
        return [self._answers[coalition.tobytes()] for coalition in coalitions]

    def word_probabilities(self, coalitions: Coalitions) -> Floats:
        """(coalitions, words), for coalitions that have been evaluated."""
        return np.array([self._probabilities[coalition.tobytes()] for coalition in coalitions])

    def _evaluate(self, batch: Coalitions) -> None:
        sight, keys = Sight(self._masker(batch)), [coalition.tobytes() for coalition in batch]
        for question, answers in self._all_answers.items():
            if not answers.keys() >= set(keys):
                # What is known stays, above all the float32 answer to the whole photo.
                answers |= dict(zip(keys, self._model.reply(sight, question), strict=True)) | answers
        if self._scorer:
            self._probabilities.update(zip(keys, self._scorer(sight), strict=True))
        self._evaluated += len(batch)
        if self._progress:
            self._progress(self._evaluated)
