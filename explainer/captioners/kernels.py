"""Routing linear layers and attention to the fastest kernels that torch has for the hardware."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.utils._pytree import tree_map
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.activations import GELUActivation, GELUTanh
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from explainer.hardware import vision_batch_size

ATTENTION = "xaistudy"
"""The name under which transformers knows `attend`."""
SCORES_IN_CACHE = 2**21
PLAIN_MLPS = {"BlipMLP", "CLIPMLP", "Idefics3VisionMLP", "SiglipMLP", "SmolVLMVisionMLP"}
"""Modules that compute fc2(activation_fn(fc1(x)))."""
GELUS: dict[type, str] = {GELUActivation: "none", GELUTanh: "tanh"}


class OneDnnLinear(nn.Module):
    """A linear layer on oneDNN, which with AMD's AVX-512 is three times as fast in float32 as torch's default, MKL."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        # The name, numbers and variant of an activation to apply in the same pass.
        self.then: tuple[str, list[float], str] = ("none", [], "")
        # Packing copies the weights, and those in float32 are shared with the untuned model.
        shared = layer.weight.dtype == torch.float32
        self.weight = layer.weight if shared else torch.ops.mkldnn._reorder_linear_weight(layer.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.weight.dtype)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, *self.then)
        return outputs


def use_fast_linear_layers(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.weight.is_cpu and layer.weight.dtype in _onednn_types():
                setattr(parent, name, OneDnnLinear(layer))
        variant = type(parent).__name__ in PLAIN_MLPS and GELUS.get(type(parent.activation_fn))
        if variant and isinstance(parent.fc1, OneDnnLinear):
            parent.fc1.then, parent.activation_fn = ("gelu", [], variant), nn.Identity()


def see_in_parts(vision: nn.Module) -> None:
    """On a CPU, a vision tower is fastest while its activations fit in the cache."""
    forward = vision.forward

    def in_parts(pixel_values: Tensor, *others: Any, **options: Any) -> Any:
        if others or pixel_values.ndim != 4 or not pixel_values.is_cpu:  # not plainly one row per picture
            return forward(pixel_values, *others, **options)
        size = vision_batch_size(pixel_values.device)
        seen = [
            forward(pixel_values[rows], **{name: _rows(value, rows) for name, value in options.items()})
            for rows in (slice(start, start + size) for start in range(0, len(pixel_values), size))
        ]
        return tree_map(lambda *parts: torch.cat(parts), *seen)

    vision.forward = in_parts


def _rows(value: Any, rows: slice) -> Any:
    return value[rows] if isinstance(value, Tensor) else value


def attend(query: Tensor, key: Tensor, value: Tensor, scale: float | None = None) -> Tensor:
    """Unmasked attention over (batch, heads, positions, head width).

    Without Intel's AMX, torch's fused CPU kernel ignores the bfloat16 instructions that plain products do use.
    """
    if not (query.is_cpu and query.dtype == torch.bfloat16) or torch.cpu.get_capabilities().get("amx_bf16"):
        return scaled_dot_product_attention(query, key, value, scale=scale)
    scaled = query * (scale or query.shape[-1] ** -0.5)
    heads = max(1, SCORES_IN_CACHE // (query.shape[-2] * key.shape[-2]))
    parts = zip(*(each.flatten(0, 1).split(heads) for each in (scaled, key, value)), strict=True)
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in parts]).view(query.shape)


def _attend_for_transformers(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    causal = options.get("is_causal") or getattr(module, "is_causal", True)
    if causal or attention_mask is not None or options.get("position_bias") is not None or key.shape != query.shape:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    return attend(query.to(value), key.to(value), value, options.get("scaling")).transpose(1, 2).contiguous(), None


@cache
def _onednn_types() -> set[torch.dtype]:
    features = torch.cpu.get_capabilities()
    if not (torch.backends.mkldnn.is_available() and features.get("avx512_f")):
        return set()  # with AVX2 alone, MKL is the faster by half
    return {torch.float32, torch.bfloat16} if features.get("avx512_bf16") else {torch.float32}


AttentionInterface.register(ATTENTION, _attend_for_transformers)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
