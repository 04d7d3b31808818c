"""Ways to cut a picture into the regions that play the sentence game: one file per method."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from explainer.regions.options import RegionOptions

if TYPE_CHECKING:
    from explainer.captioners.base import Captioner
    from explainer.images import ImageSource
    from explainer.regions.base import Regions, Subject


def find_regions(
    image: "ImageSource", method: str = "dff", *, model: "Captioner | None" = None, **options: Any
) -> "Regions":
    """Cut `image` into regions that cover it, at its own size. DFF needs a `model`, or the name of a `backbone`."""
    from explainer.images import read_image
    from explainer.regions.base import Subject
    from explainer.regions.files import read_given

    parsed = RegionOptions.parse({"regions": method, **options})
    photo = read_image(image)
    return cut(Subject(photo, model, read_given(parsed, image, photo.size)), parsed)


def cut(subject: "Subject", options: RegionOptions) -> "Regions":
    regions: Regions = import_module(f"{__name__}.{options.regions}").find(subject, options)
    return regions.disjoint() if options.disjoint else regions
