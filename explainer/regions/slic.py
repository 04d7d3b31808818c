"""SLIC superpixels (Achanta et al. 2012): compact patches of similar colour."""

import numpy as np
from skimage.segmentation import slic

from explainer.regions.base import Regions, Subject
from explainer.regions.options import RegionOptions


def find(subject: Subject, options: RegionOptions) -> Regions:
    picture = subject.picture
    labels = slic(np.asarray(picture), options.max_regions, compactness=25, sigma=max(picture.size) / 300)
    return Regions.from_labels(labels, options.max_regions)
