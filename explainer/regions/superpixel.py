"""The paper's superpixels: a grid of equal rectangles."""

import numpy as np

from explainer.regions.base import Regions, Subject
from explainer.regions.options import RegionOptions


def find(subject: Subject, options: RegionOptions) -> Regions:
    """The cells in reading order."""
    width, height = subject.picture.size
    row = np.arange(height) * options.rows // height
    column = np.arange(width) * options.columns // width
    return Regions.from_labels(row[:, None] * options.columns + column, options.players)
