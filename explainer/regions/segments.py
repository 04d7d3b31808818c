"""Segments that owe nothing to the explained model: the route of the paper's section 4.5.3.

They come from files, from a segmentation model, or by default from clustering self-supervised features.
"""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, sparse
from scipy.cluster import hierarchy
from skimage.segmentation import slic

from explainer.regions.base import FULL, Regions, Subject
from explainer.regions.features import centred_directions
from explainer.regions.options import RegionOptions

DEFAULT_BACKBONE = "facebook/dinov2-small"
PATCHES = 700
MERGE_BELOW = 0.77
"""Groups of patches stay apart when their features' mean cosine distance is larger."""
SMALLEST_AREA = 0.01


def find(subject: Subject, options: RegionOptions) -> Regions:
    picture = subject.picture
    if subject.given:
        masks = np.load(io.BytesIO(subject.given))["masks"]
        fitted = np.array([Image.fromarray(mask).resize(picture.size, Image.Resampling.NEAREST) for mask in masks])
        return Regions.covering(fitted * np.uint8(FULL))
    if options.segmenter:
        from explainer.segmenters import segment

        return Regions.from_labels(segment(options.segmenter, picture), options.max_regions)
    from explainer.backbones import backbone_activations

    activations = backbone_activations(options.backbone or DEFAULT_BACKBONE, picture)
    return Regions.from_labels(cluster(picture, activations, options.max_regions), options.max_regions)


def cluster(picture: Image.Image, activations: NDArray[np.float32], limit: int) -> NDArray[np.intp]:
    """(height, width) labels. Small SLIC patches follow the edges, and the features say which belong together."""
    patches = slic(np.asarray(picture), PATCHES, compactness=14, sigma=max(picture.size) / 600, start_label=0)
    features, areas = _patch_features(patches, centred_directions(activations))
    groups = hierarchy.fcluster(hierarchy.linkage(features, "average", "cosine"), MERGE_BELOW, "distance") - 1

    # Only the large groups stay. Every patch then joins the one that it is most like.
    group_areas = np.bincount(groups, areas)
    largest = np.argsort(-group_areas, kind="stable")[: np.clip((group_areas >= SMALLEST_AREA).sum(), 1, limit)]
    centres = np.array([features[groups == group].mean(axis=0) for group in largest])
    labels: NDArray[np.intp] = (features @ (centres.T / np.linalg.norm(centres, axis=1))).argmax(axis=1)[patches]
    return labels


def _patch_features(
    patches: NDArray[np.intp], grid: NDArray[np.float32]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each patch's mean feature, (patches, channels), and its share of the pixels."""
    rows, columns, channels = grid.shape
    height, width = patches.shape
    cells = (np.arange(height) * rows // height)[:, None] * columns + np.arange(width) * columns // width
    pixels = sparse.csr_array((np.ones(patches.size), (patches.ravel(), cells.ravel())))  # (patches, cells)
    areas = pixels.sum(axis=1)
    smooth = ndimage.gaussian_filter(grid, 0.5, axes=(0, 1)).reshape(-1, channels)[: pixels.shape[1]]
    # The small constant gives the patches of a blank picture a direction.
    return pixels @ smooth / areas[:, None] + 1e-9, areas / patches.size
