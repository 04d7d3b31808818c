"""Reading the JSON of a published data set, and saying where it is not as published."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from xaistudy.errors import UserError

MAX_BYTES = 500_000_000
"""Enough for ten answers to each of the 443,757 questions that VQA v2 trains on."""
SLOW_BYTES = 50_000_000
_NON_SPACE = re.compile(r"[^\s\ufeff]")


def check_size(path: Path, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise UserError(f"{path}: holds more than {max_bytes // 10**6:,} MB; use a smaller split")
    if size > SLOW_BYTES:  # JSON is parsed in one call, so there is nothing to count
        print(f"Reading {path.name} ({size // 10**6} MB)", file=sys.stderr, flush=True)


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size, MAX_BYTES)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: is not UTF-8 text; unpack it if it is a zip file, or save it as UTF-8") from None


def parse[Shape](
    text: str, shape: TypeAdapter[Shape], what: str, slim: Callable[[dict[str, Any]], Any] | None = None
) -> Shape:
    """`slim` gets every object as soon as it is read, and returns what is worth the memory."""
    try:
        document = json.loads(text, object_hook=slim)
    except (ValueError, RecursionError) as error:
        raise UserError(f"is not valid JSON ({error})") from None
    return validate_shape(document, shape, what)


def validate_shape[Shape](document: Any, shape: TypeAdapter[Shape], what: str) -> Shape:
    try:
        return shape.validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        cause = "is missing" if first["type"] == "missing" else f"is wrong ({first['msg']})"
        raise UserError(f"is not {what}: {place or 'its content'} {cause}") from None


def read_json_values(path: Path) -> dict[int, Any]:
    """Return the top-level values of a JSON or JSON Lines file, by the line on which each starts."""
    text, decoder = read_text(path), json.JSONDecoder()
    values: dict[int, Any] = {}
    line_number, previous_start, end = 1, 0, 0
    while match := _NON_SPACE.search(text, end):
        line_number += text.count("\n", previous_start, previous_start := match.start())
        if line_number in values:
            raise UserError(f"{path}: is not valid JSON (line {line_number} has text after the end of a value)")
        try:
            values[line_number], end = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}: is not valid JSON ({error})") from None
    return values


def read_json[Shape](
    path: Path, shape: TypeAdapter[Shape], what: str, slim: Callable[[dict[str, Any]], Any] | None = None
) -> Shape:
    text = read_text(path)
    try:
        return parse(text, shape, what, slim)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
