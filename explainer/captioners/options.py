"""The options that decide what a model says, and the table of model families. It imports no scientific library."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from explainer.schema import Schema
from xaistudy.errors import UserError

DEFAULT_MODEL = "Salesforce/blip-vqa-base"


class ModelOptions(Schema):
    model: str = Field(DEFAULT_MODEL, min_length=1, description="a hub name, a folder, or module:function")
    beams: int = Field(1, ge=1, le=16, description="the width of the beam search")
    max_tokens: int | None = Field(None, ge=1, description="the longest answer (20 for BLIP, 40 for chat models)")
    tiles: bool = Field(False, description="let a chat model's processor cut the photo into tiles, where it can choose")
    remote_code: bool = Field(False, description="allow Python code that comes with the model to run")


@dataclass(frozen=True)
class Family:
    adapter: str
    """module.Class in this package."""
    question: Literal["needed", "optional", "refused"]

    def check_question(self, model: str, question: str | None) -> None:
        if self.question == "needed" and not question:
            raise UserError(f"{model} answers questions, so it needs one; to describe photos, use a captioning model")
        if self.question == "refused" and question:
            raise UserError(f"{model} describes photos and takes no question; leave it out, or use {DEFAULT_MODEL}")


FAMILIES = {
    "BlipForQuestionAnswering": Family("blip.BlipVqa", "needed"),
    "BlipForConditionalGeneration": Family("blip.BlipCaptioning", "refused"),
    "chat": Family("chat.Chat", "optional"),
    "function": Family("function.FunctionCaptioner", "optional"),
}


def split_function_name(model: str) -> tuple[str, str] | None:
    """(module or .py file, function) if `model` names a function."""
    match = re.fullmatch(r"(.+\.py|[\w.]+):([^\W\d][\w.]*)", model)
    return (match[1], match[2]) if match else None
