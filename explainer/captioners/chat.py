"""Any transformers image-text-to-text model, asked through its own chat template."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText

from explainer.backbones import feature_grid
from explainer.captioners.base import Sight
from explainer.captioners.kernels import ATTENTION, see_in_parts
from explainer.captioners.layers import InFloat32, embed_patches_in_float32, reduce_alone, twin
from explainer.captioners.network import NetworkCaptioner
from explainer.captioners.options import FAMILIES
from xaistudy.errors import UserError

CAPTION_PROMPT = "Describe this image in one sentence."
LARGE_TOWER = 1 / 8
"""As a share of the linear layers' weights. A tower reads many more positions than the language model does."""


class Chat(NetworkCaptioner):
    family = FAMILIES["chat"]
    architecture = AutoModelForImageTextToText
    default_tokens = 40
    cpu_batch_size = 32
    gpu_bytes_per_picture = 500_000_000
    fits_float16 = False

    @cached_property
    def near_tie(self) -> float:  # type: ignore[override]
        return 0.05 if self._reduces_tower_only else 0.09  # SmolVLM's gaps are off by 0.025 and 0.06 (rms)

    @cached_property
    def _reduces_tower_only(self) -> bool:
        """Most of the rounding error arises in the language model, and a near-tie costs a whole pass in float32.

        So where the tower does most of the work, a CPU is faster with the language model in float32 from the start.
        """
        tower, head = self.model.get_encoder(modality="image"), self.model.get_output_embeddings()
        large = _linear_weights(tower) >= LARGE_TOWER * (_linear_weights(self.model) - _linear_weights(head))
        return large and self.device.type == "cpu" and self.dtype != torch.float32

    def check_question(self, question: str | None) -> None:
        if not self.processor.chat_template:
            raise UserError(
                f"{self.name} has no chat template; wrap it in a function, and name that as module:function"
            )
        for token in self.processor.tokenizer.all_special_tokens:
            if token in (question or ""):
                raise UserError(f"the question holds {token}, which {self.name} would read as a command; reword it")

    def activations(self, photo: Image) -> NDArray[np.float32]:
        # In the last layers of SmolVLM's tower, many tokens hold the whole scene and not their own patch.
        vision = self.model.get_encoder(modality="image")
        return feature_grid(vision, self.processor.image_processor, photo, depth=2 / 3)

    def _tune(self, dtype: torch.dtype) -> Any:
        head = self.model.get_output_embeddings()
        outside_tower = set(self.model.modules()) - set(self.model.get_encoder(modality="image").modules())
        tuned = twin(self.model, dtype, keep=outside_tower if self._reduces_tower_only else [head])
        tuned.set_output_embeddings(InFloat32(head))
        vision = tuned.get_encoder(modality="image")
        if vision.config._attn_implementation == "sdpa":
            vision.config._attn_implementation_internal = ATTENTION
        embed_patches_in_float32(vision)
        see_in_parts(vision)
        if self._reduces_tower_only and dtype != torch.float32:
            reduce_alone(vision, dtype)
        return tuned

    def _computing_in(self, dtype: torch.dtype) -> AbstractContextManager[Any]:
        return super()._computing_in(torch.float32 if self._reduces_tower_only else dtype)

    def _plain(self, photo: Image, question: str | None, **decoding: Any) -> Tensor:
        return self._continue(self.model, self._inputs([photo], question), decoding)

    def _generate(self, dtype: torch.dtype, sight: Sight, question: str | None, **decoding: Any) -> Tensor:
        with self._computing_in(dtype):
            return self._continue(self.twins[dtype], self._seen_inputs(dtype, sight, question), decoding)

    def _logits(self, sight: Sight, question: str | None, tokens: Tensor) -> Tensor:
        with self._computing_in(self.dtype):
            inputs = self._seen_inputs(self.dtype, sight, question)
            said = tokens[:-1].expand(len(sight), -1)
            added = {"input_ids": said, "attention_mask": torch.ones_like(said)}
            added |= {key: torch.zeros_like(said) for key in inputs if key.endswith("token_type_ids")}
            inputs |= {key: torch.cat([inputs[key], more], dim=1) for key, more in added.items()}
            logits: Tensor = self.twins[self.dtype](**inputs, logits_to_keep=len(tokens), use_cache=False).logits
        return logits[:, -len(tokens) :]

    def _end_tokens(self) -> int | list[int]:
        return self.model.generation_config.eos_token_id or []

    def _continue(self, network: Any, inputs: dict[str, Any], decoding: dict[str, Any]) -> Tensor:
        tokens: Tensor = network.generate(**inputs, **decoding)
        return tokens[:, 1 if network.config.is_encoder_decoder else inputs["input_ids"].shape[1] :]

    def _inputs(self, images: list[Image], question: str | None) -> dict[str, Any]:
        if len({image.size for image in images}) > 1:
            return self._process(images, question, padding=True, padding_side="left")
        # Pictures of one size need no padding, so every core can prepare some. The first sets the tokenizer up.
        first = self._process(images[:1], question)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            rest = list(pool.map(lambda image: self._process([image], question), images[1:]))
        return {key: torch.cat([each[key] for each in (first, *rest)]) for key in first}

    def _process(self, images: list[Image], question: str | None, **settings: Any) -> dict[str, Any]:
        text = {"type": "text", "text": question or CAPTION_PROMPT}
        chats = [[{"role": "user", "content": [{"type": "image", "image": image}, text]}] for image in images]
        if hasattr(self.processor.image_processor, "do_image_splitting"):
            settings["do_image_splitting"] = self.options.tiles
        inputs = self.processor.apply_chat_template(
            chats,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=settings,
        )
        return dict(inputs.to(self.device))

    def _seen_inputs(self, dtype: torch.dtype, sight: Sight, question: str | None) -> dict[str, Any]:
        """The inputs, with the vision tower's output in place of the pixels where the model accepts that."""
        inputs = self._inputs(sight.images(), question)
        if "mm_encoder_outputs" not in inspect.signature(self.model.forward).parameters:
            return inputs
        if sight.features is None:
            see = self.twins[dtype].base_model.get_image_features
            wanted = inspect.signature(see).parameters
            sight.features = see(**{key: inputs[key] for key in inputs.keys() & wanted.keys()}, return_dict=True)
        features = type(sight.features)(**sight.features)  # beam search rewrites what it is given
        inputs = {key: value for key, value in inputs.items() if not key.startswith("pixel_")}
        return inputs | {"mm_encoder_outputs": {"image": features}}


def _linear_weights(network: nn.Module) -> int:
    return sum(layer.weight.numel() for layer in network.modules() if isinstance(layer, nn.Linear))
