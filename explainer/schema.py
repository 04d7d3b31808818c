"""The base of every table of options that users write: misspelt keys are errors, and errors are one line."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from xaistudy.errors import UserError


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Validate `data`, or raise a UserError that lists every problem with its place."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise UserError("; ".join(map(_describe, error.errors()))) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [key for key in data if key not in cls.model_fields]):
            raise ValueError("; ".join(unknown_name("key", key, cls.model_fields) for key in unknown))
        return data


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and which one was probably meant."""
    known = list(known)
    if close := get_close_matches(name.lower(), known, n=1):
        return f"unknown {kind} {name!r} (did you mean {close[0]!r}?)"
    return f"unknown {kind} {name!r} (choose from {', '.join(known)})"


def _describe(error: ErrorDetails) -> str:
    # People count the entries of a list from one.
    place = "".join(f" #{part + 1}" if isinstance(part, int) else f".{part}" for part in error["loc"])
    place = place.removesuffix(".[key]").lstrip(".")
    cause = "is missing" if error["type"] == "missing" else error["msg"].removeprefix("Value error, ")
    return f"{place}: {cause}" if place else cause
