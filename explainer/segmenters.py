"""Label maps from a transformers segmentation model."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from transformers import AutoModelForSemanticSegmentation, AutoModelForUniversalSegmentation

from explainer.backbones import load_vision_model, whole_photo_pixels
from explainer.hardware import strict_float32
from explainer.hub import locate

SIDE = 512


@torch.inference_mode()
def segment(name: str, photo: Image) -> NDArray[np.int64]:
    """(height, width): each pixel's class."""
    per_pixel = locate(name).architecture.endswith("ForSemanticSegmentation")
    architecture = AutoModelForSemanticSegmentation if per_pixel else AutoModelForUniversalSegmentation
    network, processor = load_vision_model(name, architecture)
    size = (processor.size.get("width") or SIDE, processor.size.get("height") or SIDE)
    with strict_float32():
        found = network(whole_photo_pixels(processor, photo, size).to(network.device))
    [labels] = processor.post_process_semantic_segmentation(found, target_sizes=[(photo.height, photo.width)])
    classes: NDArray[np.int64] = labels.cpu().numpy()
    return classes
