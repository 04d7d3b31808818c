"""BLIP: a ViT, for question answering an encoder that reads the question against it, and a decoder."""

import copy
from abc import abstractmethod
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor
from transformers import BlipForConditionalGeneration, BlipForQuestionAnswering

from explainer.backbones import feature_grid
from explainer.captioners.base import Sight
from explainer.captioners.layers import FewQueryCrossAttention, FusedSelfAttention, embed_patches_in_float32, twin
from explainer.captioners.network import NetworkCaptioner
from explainer.captioners.options import FAMILIES
from explainer.captioners.pixels import Pixels
from explainer.hardware import vision_batch_size
from xaistudy.errors import UserError


class Blip(NetworkCaptioner):
    """The decoder decides near-ties and does little of the work, so it stays in float32."""

    default_tokens = 20  # as in transformers
    cpu_batch_size = 32
    fits_float16 = True
    near_tie = 0.03

    @abstractmethod
    def _context(self, dtype: torch.dtype, sight: Sight, question: str | None) -> Tensor:
        """(pictures, positions, channels): what the decoder attends to."""

    def activations(self, photo: Image) -> NDArray[np.float32]:
        return feature_grid(self.model.vision_model, self.processor.image_processor, photo)

    def _tune(self, dtype: torch.dtype) -> Any:
        tuned = twin(self.model, dtype, keep=self.model.text_decoder.modules())
        if dtype == torch.float16:  # norms and residuals too, which halves the bytes to move and adds no error
            tuned.vision_model = copy.deepcopy(self.model.vision_model).half()
        embed_patches_in_float32(tuned.vision_model)
        for layer in tuned.vision_model.encoder.layers:
            old = layer.self_attn
            layer.self_attn = FusedSelfAttention(old.qkv, old.projection, old.num_heads)
        return tuned

    def _generate(self, dtype: torch.dtype, sight: Sight, question: str | None, **decoding: Any) -> Tensor:
        tokens: Tensor = self.twins[dtype].text_decoder.generate(
            input_ids=self._start(len(sight)),
            encoder_hidden_states=self._context(dtype, sight, question).float(),
            eos_token_id=self._end_tokens(),
            pad_token_id=self.model.config.text_config.pad_token_id,
            **decoding,
        )
        return tokens[:, 1:]

    def _logits(self, sight: Sight, question: str | None, tokens: Tensor) -> Tensor:
        said = torch.cat([self._start(len(sight)), tokens[:-1].expand(len(sight), -1)], dim=1)
        context = self._context(self.dtype, sight, question).float()
        decoder = self.twins[self.dtype].text_decoder
        logits: Tensor = decoder(said, encoder_hidden_states=context, use_cache=False).logits
        return logits

    def _end_tokens(self) -> int:
        return int(self.model.config.text_config.sep_token_id)

    def _start(self, pictures: int) -> Tensor:
        return torch.full((pictures, 1), self.model.config.text_config.bos_token_id, device=self.device)

    def _see(self, dtype: torch.dtype, sight: Sight) -> Tensor:
        """(pictures, positions, channels). This is nine tenths of the work, and the same for every question."""
        if sight.features is None:
            vision, size = self.twins[dtype].vision_model, vision_batch_size(self.device)
            parts = (Sight(sight.pictures[start : start + size]) for start in range(0, len(sight), size))
            with nullcontext() if dtype == torch.float16 else self._computing_in(dtype):  # autocast widens norms
                sight.features = torch.cat([vision(self._pixels(part))[0].to(dtype) for part in parts])
        features: Tensor = sight.features
        return features

    @cached_property
    def _pixels(self) -> Pixels:
        return Pixels(self.processor.image_processor, self.device)


class BlipCaptioning(Blip):
    family = FAMILIES["BlipForConditionalGeneration"]
    architecture = BlipForConditionalGeneration
    gpu_bytes_per_picture = 100_000_000  # its decoder keeps keys and values for every position of the picture

    def _plain(self, photo: Image, question: str | None, **decoding: Any) -> Tensor:
        tokens: Tensor = self.model.generate(self._pixels(Sight([photo])), **decoding)
        return tokens[:, 1:]

    def _context(self, dtype: torch.dtype, sight: Sight, question: str | None) -> Tensor:
        return self._see(dtype, sight)


class BlipVqa(Blip):
    family = FAMILIES["BlipForQuestionAnswering"]
    architecture = BlipForQuestionAnswering
    gpu_bytes_per_picture = 20_000_000

    def check_question(self, question: str | None) -> None:
        super().check_question(question)
        length, limit = self._tokenize(question).shape[1], self.model.config.text_config.max_position_embeddings
        if length > limit:
            raise UserError(f"the question has {length} tokens, and {self.name} reads at most {limit}")

    def _tune(self, dtype: torch.dtype) -> Any:
        tuned = super()._tune(dtype)
        for layer in tuned.text_encoder.encoder.layer:
            old = layer.crossattention.self
            layer.crossattention.self = FewQueryCrossAttention(old.query, old.key, old.value, old.num_attention_heads)
        return tuned

    def _plain(self, photo: Image, question: str | None, **decoding: Any) -> Tensor:
        tokens: Tensor = self.model.generate(self._tokenize(question), self._pixels(Sight([photo])), **decoding)
        return tokens[:, 1:]

    def _context(self, dtype: torch.dtype, sight: Sight, question: str | None) -> Tensor:
        # One question at a time: the decoder would attend to the padding of shorter ones.
        words, seen = self._tokenize(question).expand(len(sight), -1), self._see(dtype, sight)
        with self._computing_in(dtype):
            asked: Tensor = self.twins[dtype].text_encoder(words, encoder_hidden_states=seen).last_hidden_state
        return asked

    def _tokenize(self, question: str | None) -> Tensor:
        words: Tensor = self.processor.tokenizer(question, return_tensors="pt", verbose=False).input_ids
        return words.to(self.device)
