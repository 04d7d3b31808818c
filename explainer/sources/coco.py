"""COCO's captions file (Lin et al. 2014): an item per photo, with its captions as references, and its licence."""

from collections import defaultdict
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from explainer.items import Listing
from explainer.problems import Problems
from explainer.sources.options import Located
from explainer.sources.records import validate_shape
from xaistudy.errors import UserError


@dataclass(slots=True)
class _Photo:
    id: int | str
    file_name: str
    license: int | None = None
    flickr_url: str | None = None


@dataclass(slots=True)
class _Caption:
    image_id: int | str
    caption: str


@dataclass
class _Licence:
    id: int
    name: str


@dataclass
class _File:
    images: list[_Photo]
    annotations: list[_Caption]
    licenses: list[_Licence] = field(default_factory=list)


def read(source: Located, problems: Problems) -> list[Listing]:
    document = source.json_document
    try:
        file = validate_shape(document, TypeAdapter(_File), "COCO's captions")
    except UserError as error:
        raise UserError(f"{source.path}: {error}") from None
    captions = defaultdict(list)
    for each in file.annotations:
        captions[str(each.image_id)].append(each.caption)
    licences: dict[int | None, str] = {each.id: each.name for each in file.licenses}
    split = source.path.stem.removeprefix("captions_")  # as unpacked: annotations/captions_val2017.json and val2017/
    folder = source.photo_folder((photo.file_name for photo in file.images), split, f"../{split}")
    return [
        Listing(
            place=f"{source.path.name}, image {photo.id}",
            folder=folder,
            image=photo.file_name,
            question=source.options.question,
            references=captions[str(photo.id)],
            credit=photo.flickr_url or "",
            licence=licences.get(photo.license, ""),
        )
        for photo in file.images
    ]
