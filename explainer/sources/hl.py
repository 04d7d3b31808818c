"""The HL data set (Cafagna, van Deemter and Gatt 2023): a line of JSON per photo, with answers to three questions."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from explainer.items import Listing
from explainer.problems import Problems
from explainer.sources.options import Located
from explainer.sources.records import parse, read_text
from xaistudy.errors import UserError

QUESTIONS = {
    "scene": "Where is the picture taken?",
    "action": "What is the subject doing?",
    "rationale": "Why is the subject doing it?",
}


@dataclass
class _Captions:
    scene: list[str]
    action: list[str]
    rationale: list[str]


@dataclass
class _Line:
    file_name: str
    captions: _Captions


def read(source: Located, problems: Problems) -> list[Listing]:
    shape, lines = TypeAdapter(_Line), {}
    for number, text in enumerate(read_text(source.path).split("\n"), start=1):
        place = f"{source.path.name}, line {number}"
        try:
            if text.strip():
                lines[place] = parse(text, shape, "a line of the HL data set")
        except UserError as error:
            problems.add(str(error), place)
    folder = source.photo_folder(line.file_name for line in lines.values())
    return [
        Listing(
            place=place,
            folder=folder,
            image=line.file_name,
            question=question,
            references=getattr(line.captions, axis),
            id=f"{line.file_name.rpartition('.')[0]}-{axis}",
            type=axis,
        )
        for place, line in lines.items()
        for axis, question in QUESTIONS.items()
    ]
