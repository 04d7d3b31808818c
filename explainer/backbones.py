"""Reading a vision model's layer as a grid over the whole photo."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch.nn.functional import avg_pool2d
from transformers import AutoImageProcessor, AutoModel

from explainer.hardware import choose_device, strict_float32
from explainer.hub import locate
from explainer.pretrained import load_pretrained, loading
from xaistudy.errors import UserError

CNN_STRIDE, CNN_CELLS = 32, 20


@lru_cache(maxsize=2)
def load_vision_model(name: str, architecture: Any = AutoModel) -> tuple[Any, Any]:
    """(network, image processor)"""
    checkpoint = locate(name)
    with loading(name):
        processor = AutoImageProcessor.from_pretrained(name, revision=checkpoint.revision, trust_remote_code=False)
    # A classifier's checkpoint has no pooler, and no grid needs one.
    network = load_pretrained(architecture, checkpoint, unused="pooler.")
    return network.to(choose_device()), processor


def backbone_activations(name: str, photo: Image.Image) -> NDArray[np.float32]:
    network, processor = load_vision_model(name)
    return feature_grid(getattr(network, "vision_model", network), processor, photo)


def whole_photo_pixels(processor: Any, photo: Image.Image, size: tuple[int, int]) -> torch.Tensor:
    """(1, 3, height, width). The photo is squeezed to `size`, so no crop, pad or tile can displace a feature."""
    processor = copy.copy(processor)
    for step in ("do_resize", "do_center_crop", "do_pad", "do_image_splitting"):
        setattr(processor, step, False)
    pixels: torch.Tensor = processor(photo.resize(size, Image.Resampling.BICUBIC), return_tensors="pt").pixel_values
    return pixels.reshape(-1, 3, size[1], size[0])[:1]


@torch.inference_mode()
def feature_grid(network: Any, processor: Any, photo: Image.Image, *, depth: float = 1) -> NDArray[np.float32]:
    """(rows, columns, channels) from a CNN or a ViT. `depth` is the share of its layers to go through."""
    patch, side = getattr(network.config, "patch_size", 0), getattr(network.config, "image_size", 0)
    is_vit = patch and side and not hasattr(network.config, "depths")
    side = side if is_vit else CNN_CELLS * CNN_STRIDE + 1
    try:
        with strict_float32():
            pixels = whole_photo_pixels(processor, photo, (side, side)).to(network.device)
            output = network(pixels, output_hidden_states=depth < 1)
        features = (output.hidden_states[round(depth * (len(output.hidden_states) - 1))] if depth < 1 else output[0])[0]
        if is_vit:  # class and register tokens come first
            features = features[-((side // patch) ** 2) :].unflatten(0, (side // patch, -1))
        else:
            # Padded convolutions centre their cells on the corners of the photo's cells, unpadded ones on the middles.
            features = (avg_pool2d(features, 2, 1) if features.shape[-1] > CNN_CELLS else features).permute(1, 2, 0)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"the layers of {type(network).__name__} cannot be read as a grid over the photo; "
            "set backbone to a plain CNN or ViT, such as facebook/dinov2-small"
        ) from error
    grid: NDArray[np.float32] = features.float().cpu().numpy()
    return grid
