"""Deep Feature Factorization (Collins et al. 2018) of a visual backbone: the paper's sections 3.2.2 and 4.5.1."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from explainer.regions.base import Regions, Subject
from explainer.regions.factors import factorise, threshold
from explainer.regions.features import centred_directions, min_max
from explainer.regions.options import RegionOptions
from xaistudy.errors import UserError

BLUR = 0.8
"""Standard deviation, in cells of the feature grid."""


def find(subject: Subject, options: RegionOptions) -> Regions:
    activations = _activations(subject, options.backbone)
    signed = bool(activations.min() < 0)  # as a ViT's are, and a CNN's are not
    if options.literal:
        features = min_max(activations) if signed else activations
    else:
        features = centred_directions(activations).clip(min=0)
        if signed:  # a ViT keeps unrelated things in scattered background tokens, which would turn regions to confetti
            features = ndimage.gaussian_filter(ndimage.median_filter(features, size=3, axes=(0, 1)), BLUR, axes=(0, 1))
    factors = factorise(features, options.concepts, options.seed)
    size = subject.picture.size
    heatmaps = np.array([Image.fromarray(factor).resize(size, Image.Resampling.BILINEAR) for factor in factors])
    return (
        threshold(heatmaps, of_peak=0.59) if options.literal else threshold(heatmaps, of_peak=0.33, of_strongest=0.95)
    )


def _activations(subject: Subject, backbone: str | None) -> NDArray[np.float32]:
    if backbone:
        from explainer.backbones import backbone_activations

        return backbone_activations(backbone, subject.picture)
    if subject.model is None:
        raise UserError("DFF factorises a model's activations, so it needs model=load_model(...) or a backbone")
    return subject.model.activations(subject.picture)
