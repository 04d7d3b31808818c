"""A folder of photos, with one question for all of them or none."""

from collections.abc import Iterator
from pathlib import Path

from explainer.finding import folded
from explainer.images import SUFFIXES
from explainer.items import Listing
from explainer.problems import Problems
from explainer.sources.options import Located
from xaistudy.errors import UserError

UNREADABLE_PHOTOS = {".arw", ".cr2", ".cr3", ".dng", ".jxl", ".nef", ".orf", ".psd", ".raf", ".rw2"}
"""Passing over one of these would lose a photo in silence, unless it has a readable twin, as in RAW + JPEG."""


def read(source: Located, problems: Problems) -> list[Listing]:
    files = list(_files(source.path, source.options.subfolders))
    photos = [path for path in files if path.suffix.lower() in SUFFIXES]
    twins = {path.with_suffix("") for path in photos}
    for path in files:
        if path.suffix.lower() in UNREADABLE_PHOTOS and path.with_suffix("") not in twins:
            problems.add("is in a format that cannot be read; export it as JPEG, or move it away", str(path))
    if not photos:
        hint = "" if source.options.subfolders else "; to look in the folders inside it, set subfolders = true"
        raise UserError(f"{source.path}: holds no photos{hint}")
    return [
        Listing(
            place=name.as_posix(),
            folder=source.path,
            image=name.as_posix(),
            question=source.options.question,
            type=name.parts[0] if len(name.parts) > 1 else "",
            tags=name.parts[:-1],
        )
        for name in (path.relative_to(source.path) for path in photos)
    ]


def _files(folder: Path, subfolders: bool, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    above += (folder.resolve(),)
    for path in sorted(folder.iterdir(), key=lambda path: (folded(path.name), path.name)):
        if path.name.startswith(".") or path.name in ("__MACOSX", "@eaDir"):
            continue
        if not path.is_dir():
            yield path
        elif subfolders and path.resolve() not in above:  # a link can lead back to where it is
            yield from _files(path, subfolders, above)
