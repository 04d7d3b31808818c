"""The one parser of reference answers, for item sheets, record files and tables of ratings."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from xaistudy.errors import UserError

TEXT_KEYS = ("answer", "raw", "caption", "text", "sentence", "reference")
"""The keys under which data sets store the text of a reference that is an object."""
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED}),?\s*)*\]")
_LITERAL_START = re.compile(r"""\[\s*(?:\{|np\.str_\(|['"])|\{\s*['"]|c?\(\s*(?:%s)\s*,""" % _QUOTED)  # noqa: UP031
_ELEMENT_END = re.compile(rf"""({_QUOTED}|\}})(\s+(?=['"{{]))?""")
_UNQUOTED_LIST = re.compile(r"\[([^\[\]|\n]*,[^\[\]|\n]*|[\d ]+)\]")


class AmbiguousSeparatorError(UserError):
    """A semicolon may separate two references or belong to one."""


def parse_references(value: Any, separator: str = "", *, split_text: bool = True) -> list[str]:
    """Return the non-empty references in `value`, in order and with duplicates, which VQA's accuracy counts.

    `value` is a cell's text or a decoded JSON value. Text that is not a list literal is split at `separator` (default:
    |) and at line breaks, unless `split_text` is false.
    """
    if isinstance(value, str):
        if (elements := _parse_list_literal(value.strip())) is not None:
            value = elements
        elif split_text:
            if not separator and ";" in value and not re.search(r"[|\n]", value):
                raise AmbiguousSeparatorError("its references hold a semicolon")
            value = re.split(rf"{re.escape(separator or '|')}|\n", value)
    return _extract_texts(value)


def expand_references(references: Sequence[str]) -> list[str]:
    """Return the elements if `references` is one unparsed list literal, as older studies may store. Never raises."""
    with suppress(UserError):
        if (elements := _parse_list_literal("\n".join(references))) is not None:
            return _extract_texts(elements)
    return list(references)


def parse_quoted_list(text: str) -> list[str] | None:
    """Parse ['one', 'two'] or NumPy's ['one' 'two']. Return None for any other text."""
    if not _QUOTED_LIST.fullmatch(text):
        return None
    try:
        return [ast.literal_eval(quoted) for quoted in re.findall(_QUOTED, text)]
    except (SyntaxError, ValueError):
        return None


def _parse_list_literal(text: str) -> Any:
    """Decode a collection as JSON, Python, NumPy or R prints it. Return None for ordinary text."""
    if match := _UNQUOTED_LIST.fullmatch(text):
        if not re.search("['\"{]", text):
            return re.split("," if "," in text else " ", match[1])
    elif not _LITERAL_START.match(text):
        return parse_quoted_list(text)
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if (elements := parse_quoted_list(text)) is not None:
        return elements
    source = text.removeprefix("c").replace("np.str_(", "(")
    source = _ELEMENT_END.sub(lambda match: f"{match[1]}, " if match[2] else match[1], source)
    try:
        value = ast.literal_eval(source)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        if not _LITERAL_START.match(text):
            return text[1:-1].split(",")  # an apostrophe in an unquoted list
        raise UserError(f"its references start like a list but are not a complete one: {text[:60]!r}") from None
    return sorted(value, key=str) if isinstance(value, set) else value


def _extract_texts(value: Any) -> list[str]:
    if isinstance(value, str):
        return [text] if (text := value.strip()) else []
    if isinstance(value, list | tuple):
        return [text for element in value for text in _extract_texts(element)]
    if isinstance(value, Mapping):
        if (key := next((key for key in TEXT_KEYS if key in value), None)) is None:
            keys = ", ".join(map(repr, list(value)[:5]))
            raise UserError(f"a reference has the keys {keys}; its text must be under one of {', '.join(TEXT_KEYS)}")
        return _extract_texts(value[key])
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if isinstance(value, int | float):
        return [] if value != value else [str(value).removesuffix(".0")]
    if value is None:
        return []
    raise UserError(f"its references hold {value!r:.40}, which is not text")
