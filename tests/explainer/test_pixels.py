"""The GPU's preprocessing against transformers' own. Without a GPU, the same code runs on the CPU."""

import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image

from explainer.captioners.base import Sight
from explainer.captioners.pixels import Pixels
from explainer.hardware import choose_device


def masked_photo(size):
    picture = np.array(Image.fromarray(skimage.data.astronaut()).resize(size))
    picture[np.indices(picture.shape[:2]).sum(axis=0) % 90 < 40] = 0
    return Image.fromarray(picture), torch.from_numpy(picture).permute(2, 0, 1)[None].to(choose_device())


@pytest.mark.parametrize("kind", ["BlipImageProcessorPil", "BlipImageProcessor"])
@pytest.mark.parametrize("size", [(640, 480), (427, 640), (256, 256), (1024, 768), (100, 1024), (384, 384)], ids=str)
def test_a_masked_photo_comes_out_as_from_the_processor_whatever_its_shape(kind, size):
    processor, (image, tensor) = getattr(transformers, kind)(), masked_photo(size)
    expected = processor(image, return_tensors="pt").pixel_values
    levels = (Pixels(processor, tensor.device).imitate(tensor).cpu() - expected).abs() * 255 * max(processor.image_std)
    assert levels.max() < 2.1
    assert (levels > 0.1).float().mean() < 0.01


def test_a_processor_that_does_something_else_is_not_imitated():
    processor = transformers.BlipImageProcessorPil(resample=Image.Resampling.BILINEAR)
    image, tensor = masked_photo((640, 480))
    pixels = Pixels(processor, tensor.device)
    assert pixels.imitate(tensor) is None
    assert torch.equal(pixels(Sight(tensor)).cpu(), processor(image, return_tensors="pt").pixel_values)
