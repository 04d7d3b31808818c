"""Detection of a source's format from its options, its suffix and, for JSON, its structure."""

import re

from explainer.sources.options import FORMATS, Located
from xaistudy.errors import UserError

HL_PREFIX_BYTES = 100_000
_HL_CAPTIONS = re.compile(rb'"captions"\s*:\s*\{[^{}]*"(?:scene|action|rationale)"')


def detect_format(source: Located) -> str:
    """Return the format that is given, or else the one that the file implies. Options of other formats are refused."""
    format_name = source.options.format.lower() or _infer_format(source)
    for option in sorted(source.options.model_dump(exclude_defaults=True).keys() - FORMATS[format_name]):
        if owners := [name for name, options in FORMATS.items() if option in options]:
            raise UserError(
                f"{option} is an option of {', '.join(owners)} sources, and {source.path} is read as {format_name}"
            )
    return format_name


def _infer_format(source: Located) -> str:
    suffix = source.path.suffix.lower()
    if source.path.is_dir():
        return "folder"
    if suffix == ".json" and source.annotations:
        return "vqa"
    if source.options.columns:
        return "sheet"
    if suffix == ".jsonl":
        with source.path.open("rb") as file:  # not parsed, since hl.read reports every damaged line
            return "hl" if _HL_CAPTIONS.search(file.read(HL_PREFIX_BYTES)) else "sheet"
    if suffix == ".json" and isinstance(document := source.json_document, dict):
        if {"images", "annotations"} <= document.keys():
            return "coco"
        if {"questions", "data_subtype"} <= document.keys():
            return "vqa"
    return "sheet"
