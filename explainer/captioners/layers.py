"""Faster stand-ins for transformers' layers. Each computes the same function from the same weights."""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from explainer.captioners.kernels import attend


def twin[ModuleT: nn.Module](module: ModuleT, dtype: torch.dtype, *, keep: Iterable[nn.Module]) -> ModuleT:
    """A copy whose layers can be swapped, with its linear layers in `dtype` unless in `keep`. Other weights are shared.

    Under autocast, the norms and the residual stream of the copy stay in float32.
    """
    weights = {id(weight): weight for weight in module.parameters()}
    for layer in set(module.modules()) - set(keep):
        if isinstance(layer, nn.Linear):
            weights |= {id(weight): nn.Parameter(weight.to(dtype), False) for weight in layer.parameters()}
    return copy.deepcopy(module, weights)


def reduce_alone(part: nn.Module, dtype: torch.dtype) -> None:
    """On a CPU, let one part of a twin compute in `dtype` and hand float32 to the rest."""
    forward = part.forward

    def reduced(*inputs: Any, **options: Any) -> Any:
        with torch.autocast("cpu", dtype):
            outputs = forward(*inputs, **options)
        return tree_map_only(Tensor, lambda each: each.float() if each.dtype == dtype else each, outputs)

    part.forward = reduced


def embed_patches_in_float32(vision: nn.Module) -> None:
    """bfloat16 cannot hold a normalised grey level, and on a CPU this layer costs next to nothing.

    Its output is laid out patch by patch. SigLIP's towers would otherwise transpose it in every norm and residual.
    """
    layer = next((each for each in vision.modules() if isinstance(each, nn.Conv2d)), None)
    if layer is None or layer.stride != layer.kernel_size or not layer.weight.is_cpu:
        return
    forward = layer.forward

    def embed(pixels: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return forward(pixels.to(layer.weight.dtype).contiguous(memory_format=torch.channels_last))

    layer.forward = embed  # type: ignore[assignment, method-assign]


class InFloat32(nn.Module):
    """An output layer that autocast leaves alone: in bfloat16, logits near 20 are rounded to steps of 0.125."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, hidden_states: Tensor) -> Tensor:
        with torch.autocast(hidden_states.device.type, enabled=False):
            logits: Tensor = self.layer(hidden_states.float())
        return logits


class FusedSelfAttention(nn.Module):
    """Self-attention that does not keep the (positions, positions) scores."""

    def __init__(self, qkv: nn.Linear, projection: nn.Linear, heads: int) -> None:
        super().__init__()
        self.qkv, self.projection, self.heads = qkv, projection, heads

    def forward(self, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
        query, key, value = self.qkv(hidden_states).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return self.projection(attend(query, key, value).transpose(1, 2).flatten(2)), None


class FewQueryCrossAttention(nn.Module):
    """Unmasked attention from a few words to many image positions.

    q (X Wk)' = (q Wk') X' and P (X Wv) = (P X) Wv, so the projections can be applied to the words instead of the
    positions. The key's bias shifts all scores of a word alike, which the softmax ignores.
    """

    def __init__(self, query: nn.Linear, key: nn.Linear, value: nn.Linear, heads: int) -> None:
        super().__init__()
        self.query, self.heads, self.bias = query, heads, value.bias
        self.key, self.value = (layer.weight.unflatten(0, (heads, -1)) for layer in (key, value))

    def forward(self, hidden_states: Tensor, encoder_hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
        query = self.query(hidden_states).unflatten(-1, (self.heads, -1))  # (batch, words, heads, head width)
        lifted = torch.einsum("bwhd,hdc->bwhc", query * query.shape[-1] ** -0.5, self.key).flatten(1, 2)
        attended = (lifted @ encoder_hidden_states.mT).softmax(-1) @ encoder_hidden_states
        context = torch.einsum("bwhc,hdc->bwhd", attended.unflatten(1, (-1, self.heads)), self.value)
        return context.flatten(2) + self.bias, None
