"""What the adapters of transformers models share: precision, decoding, and redoing near-ties in float32."""

from abc import abstractmethod
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor
from transformers import AutoProcessor, LogitsProcessor, LogitsProcessorList

from explainer.captioners.base import Captioner, Sight, WordScorer
from explainer.captioners.kernels import use_fast_linear_layers
from explainer.captioners.options import ModelOptions
from explainer.hardware import PRECISIONS, choose_batch_size, choose_device, choose_precision, strict_float32
from explainer.hub import Checkpoint
from explainer.pretrained import load_pretrained, loading


class NetworkCaptioner(Captioner):
    """`model` stays as transformers made it. The tuned path runs on twins of it."""

    architecture: ClassVar[Any]
    default_tokens: ClassVar[int]
    cpu_batch_size: ClassVar[int]
    gpu_bytes_per_picture: ClassVar[int]
    fits_float16: ClassVar[bool]
    near_tie: float
    """A gap between the two best logits that rounding to bfloat16 could close."""
    shares_vision = True

    def __init__(
        self,
        model: Any,
        processor: Any,
        options: ModelOptions,
        *,
        revision: str = "",
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        self.options, self.revision, self.processor = options, revision, processor
        self.device = choose_device(device)
        self.precision = choose_precision(self.device, precision, fits_float16=self.fits_float16)
        self.dtype = PRECISIONS[self.precision]
        self.model = model.eval().requires_grad_(False).to(self.device)
        self.twins = {dtype: self._tune(dtype) for dtype in {self.dtype, torch.float32}}
        for twin in self.twins.values():
            use_fast_linear_layers(twin)
        self.batch_size = choose_batch_size(self.device, self.cpu_batch_size, self.gpu_bytes_per_picture)

    @classmethod
    def load(cls, checkpoint: Checkpoint, options: ModelOptions, *, device: str | None, precision: str | None) -> Self:
        source = {"revision": checkpoint.revision, "trust_remote_code": options.remote_code}
        with loading(checkpoint.name):
            processor = AutoProcessor.from_pretrained(checkpoint.name, **source)
        model = load_pretrained(cls.architecture, checkpoint, remote_code=options.remote_code)
        return cls(model, processor, options, revision=checkpoint.revision, device=device, precision=precision)

    @abstractmethod
    def _tune(self, dtype: torch.dtype) -> Any:
        """A twin of the model that computes the same, faster."""

    @abstractmethod
    def _plain(self, photo: Image, question: str | None, **decoding: Any) -> Tensor:
        """(1, new tokens), from transformers' own `generate` on `model`."""

    @abstractmethod
    def _generate(self, dtype: torch.dtype, sight: Sight, question: str | None, **decoding: Any) -> Tensor:
        """(pictures, new tokens), from the twin in `dtype`."""

    @abstractmethod
    def _logits(self, sight: Sight, question: str | None, tokens: Tensor) -> Tensor:
        """(pictures, tokens, vocabulary): what the model expects in the place of each of an answer's `tokens`."""

    @abstractmethod
    def _end_tokens(self) -> int | list[int]: ...

    def answer(self, photo: Image, question: str | None = None) -> str:
        return self._text(self._answer_tokens(photo, question))

    @torch.inference_mode()
    def reply(self, sight: Sight, question: str | None) -> list[str]:
        if self.dtype == torch.float32 or self.options.beams > 1:  # a beam's fate cannot be read off one step
            return self._texts(self._generate(self.dtype, sight, question, **self._decoding()))
        gaps = _Gaps()
        tokens = self._generate(
            self.dtype, sight, question, logits_processor=LogitsProcessorList([gaps]), **self._decoding()
        )
        answers = self._texts(tokens)
        ends = torch.isin(tokens, torch.tensor(self._end_tokens(), device=self.device)).int()
        speaking = ends.cumsum(1) == ends  # up to and including the first end token
        near_tie = self.near_tie * torch.finfo(self.dtype).eps / torch.finfo(torch.bfloat16).eps
        clear = torch.stack(gaps.steps[: tokens.shape[1]], 1) >= near_tie  # an overflow is not clear
        if doubtful := (speaking & ~clear).any(1).nonzero().flatten().tolist():
            redone = self._generate(torch.float32, sight.only(doubtful), question, **self._decoding())
            for row, answer in zip(doubtful, self._texts(redone), strict=True):
                answers[row] = answer
        return answers

    def word_scorer(self, photo: Image, question: str | None) -> WordScorer:
        tokens = self._answer_tokens(photo, question)
        count = len(self._text(tokens).split())
        spoken = [index for index, token in enumerate(tokens) if self._text(token[None])]
        word_of = [min(len(self._text(tokens[: index + 1]).split()), count) - 1 for index in spoken]
        membership = np.array(word_of)[:, None] == np.arange(count)  # (spoken tokens, words)

        @torch.inference_mode()
        def score(sight: Sight) -> NDArray[np.float64]:
            log_probabilities = self._logits(sight, question, tokens).float().log_softmax(-1)[:, spoken, tokens[spoken]]
            probabilities: NDArray[np.float64] = np.exp(log_probabilities.double().cpu().numpy() @ membership)
            return probabilities

        return score

    @torch.inference_mode()
    def _answer_tokens(self, photo: Image, question: str | None) -> Tensor:
        self.check_question(question)
        with strict_float32():
            return self._plain(photo, question, **self._decoding())[0]

    def _decoding(self) -> dict[str, Any]:
        max_tokens = self.options.max_tokens or self.default_tokens
        return {"do_sample": False, "num_beams": self.options.beams, "max_new_tokens": max_tokens}

    def _computing_in(self, dtype: torch.dtype) -> AbstractContextManager[Any]:
        return strict_float32() if dtype == torch.float32 else torch.autocast(self.device.type, dtype)

    def _texts(self, tokens: Tensor) -> list[str]:
        distinct, rows = tokens.cpu().unique(dim=0, return_inverse=True)
        texts = [self._text(row) for row in distinct]
        return [texts[row] for row in rows.tolist()]

    def _text(self, tokens: Tensor) -> str:
        return str(self.processor.tokenizer.decode(tokens, skip_special_tokens=True)).strip()


class _Gaps(LogitsProcessor):
    """Notes, at each step, how far the best token of each answer is ahead of the second best."""

    def __init__(self) -> None:
        self.steps: list[Tensor] = []

    def __call__(self, input_ids: torch.LongTensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        best, second = scores.topk(2).values.T
        self.steps.append(best - second)
        return scores
