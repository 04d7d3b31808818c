"""Boxes and their features from a detector of the DETR family."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import ImageOps
from PIL.Image import Image
from transformers import AutoImageProcessor, AutoModelForObjectDetection, DetrConfig, ResNetConfig
from transformers.loss.loss_for_object_detection import box_iou

from explainer.backbones import whole_photo_pixels
from explainer.hardware import choose_device, strict_float32
from explainer.hub import locate
from explainer.pretrained import load_pretrained, loading
from xaistudy.errors import UserError

BOXES = 36
"""How many boxes are kept, as in the bottom-up features that vision-language models take from a Faster R-CNN."""
SAME_BOX = 0.5
"""The intersection over union at which two boxes count as one."""
SIDE = 800
RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}

# DETR's checkpoints name their ResNet's weights as timm does. These are transformers' names for the same weights.
_STEM = r"backbone\.conv_encoder\.model"
TIMM_TO_TRANSFORMERS = {
    rf"{_STEM}\.conv1\.": "backbone.model.embedder.embedder.convolution.",
    rf"{_STEM}\.bn1\.": "backbone.model.embedder.embedder.normalization.",
} | {
    rf"{_STEM}\.layer{stage + 1}\.(\d+)\.{old}\.": rf"backbone.model.encoder.stages.{stage}.layers.\1.{new}."
    for stage in range(4)
    for old, new in [
        *((f"conv{layer + 1}", f"layer.{layer}.convolution") for layer in range(3)),
        *((f"bn{layer + 1}", f"layer.{layer}.normalization") for layer in range(3)),
        (r"downsample\.0", "shortcut.convolution"),
        (r"downsample\.1", "shortcut.normalization"),
    ]
}


@torch.inference_mode()
def detect(name: str, photo: Image) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The likeliest boxes as (boxes, 4), left, top, right and bottom from 0 to 1, and their (boxes, channels)."""
    network, processor = _load(name)
    with strict_float32():
        found = network(
            whole_photo_pixels(processor, photo, ImageOps.contain(photo, (SIDE, SIDE)).size).to(network.device)
        )
    logits = found.logits[0]
    has_no_object_class = logits.shape[-1] > network.config.num_labels
    scores = logits.softmax(-1)[:, :-1] if has_no_object_class else logits.sigmoid()
    centres, sizes = found.pred_boxes[0].split(2, dim=-1)
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1).cpu()
    kept = _distinct(boxes, scores.amax(-1).argsort(descending=True, stable=True).tolist())[:BOXES]
    return boxes[kept].numpy(), found.last_hidden_state[0, -len(logits) :][kept].cpu().numpy()


def _distinct(boxes: torch.Tensor, likeliest_first: list[int]) -> list[int]:
    """Non-maximum suppression. Regions that cover the same pixels would only share one value between them."""
    overlaps, _ = box_iou(boxes, boxes)
    kept: list[int] = []
    for box in likeliest_first:
        if not (overlaps[box, kept] > SAME_BOX).any():
            kept.append(box)
    return kept


@lru_cache(maxsize=1)
def _load(name: str) -> tuple[Any, Any]:
    checkpoint = locate(name)
    config = checkpoint.config
    settings: dict[str, Any] = {}
    if config.get("model_type") == "detr" and config.get("backbone") in RESNET_DEPTHS:
        if config.get("dilation"):
            raise UserError(f"detector {name!r} has a dilated backbone, which needs timm; use facebook/detr-resnet-50")
        backbone = ResNetConfig.from_dict({"depths": RESNET_DEPTHS[config["backbone"]], "out_features": ["stage4"]})
        head = {key: value for key, value in config.items() if "backbone" not in key}
        settings = {"config": DetrConfig(**head, backbone_config=backbone), "key_mapping": TIMM_TO_TRANSFORMERS}
    with loading(name):
        processor = AutoImageProcessor.from_pretrained(name, revision=checkpoint.revision, trust_remote_code=False)
    return load_pretrained(AutoModelForObjectDetection, checkpoint, **settings).to(choose_device()), processor
