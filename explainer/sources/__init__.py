"""Where items come from: one module per format, each with a `read` function, and a seeded draw from what it lists."""

from importlib import import_module
from pathlib import Path

from explainer.finding import Finder
from explainer.items import Listing
from explainer.problems import Problems
from explainer.sources.detection import detect_format
from explainer.sources.drawing import draw
from explainer.sources.options import Located, Source
from xaistudy.errors import UserError


def read_source(source: Source, folder: Path, seed: int, problems: Problems) -> tuple[list[Listing], list[Listing]]:
    """The items that are drawn, and the others. Paths are relative to `folder`; `seed` serves unless it has its own."""
    finder = Finder()
    path = finder.find(folder, source.path)
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    images = finder.find(folder, source.images) if source.images else None
    if images and not images.is_dir():
        raise UserError(f"{images}: no such folder of photos")
    annotations = finder.find(folder, source.annotations) if source.annotations else None
    known = len(problems.causes)
    located = Located(source, path, images, annotations)
    try:
        listed: list[Listing] = import_module(f"{__name__}.{detect_format(located)}").read(located, problems)
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None
    if not listed:
        if len(problems.causes) == known:
            raise UserError(f"{path}: lists no items")
        return [], []
    drawn = draw(listed, source, seed if source.seed is None else source.seed)
    return [listed[i] for i in sorted(drawn)], [each for i, each in enumerate(listed) if i not in drawn]
