"""DFF over a detector's per-box features: the paper's section 4.5.2."""

import io

import numpy as np

from explainer.regions.base import Regions, Subject
from explainer.regions.factors import factorise, threshold
from explainer.regions.features import centred_directions
from explainer.regions.options import RegionOptions

DEFAULT_DETECTOR = "facebook/detr-resnet-50"


def find(subject: Subject, options: RegionOptions) -> Regions:
    """A region is the boxes that load on one concept, each as intense as its loading."""
    if subject.given:
        arrays = np.load(io.BytesIO(subject.given))
        boxes, features = arrays["boxes"], arrays["features"]
    else:
        from explainer.detectors import detect

        boxes, features = detect(options.detector or DEFAULT_DETECTOR, subject.picture)
    directions = centred_directions(features).clip(min=0) if len(boxes) > 1 else np.ones((1, 1), dtype=np.float32)
    loadings = factorise(directions, options.concepts, options.seed)  # (concepts, boxes)
    width, height = subject.picture.size
    corners = np.round(boxes.clip(0, 1) * [width, height, width, height]).astype(int)
    heatmaps = np.zeros((len(loadings), height, width), dtype=np.float32)
    for (left, top, right, bottom), loading in zip(corners, loadings.T, strict=True):
        inside = heatmaps[:, top:bottom, left:right]
        np.maximum(inside, loading[:, None, None], out=inside)
    return threshold(heatmaps, of_peak=0.5)
