"""VQA v2 (Goyal et al. 2017): a file of questions about COCO's photos, and a file with ten answers to each."""

import sys
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from explainer.items import Listing
from explainer.problems import Problems
from explainer.sources.options import Located
from explainer.sources.records import read_json
from xaistudy.errors import UserError


@dataclass(slots=True)
class _Question:
    question_id: int
    image_id: int
    question: str


@dataclass
class _Questions:
    questions: list[_Question]
    data_subtype: str = ""


@dataclass(slots=True)
class _Annotation:
    question_id: int
    answers: list[str]
    answer_type: str = ""
    question_type: str = ""


@dataclass
class _Annotations:
    annotations: list[_Annotation]


def read(source: Located, problems: Problems) -> list[Listing]:
    if not source.annotations:
        raise UserError("VQA's questions need source.annotations: set it to the file with their answers")
    file = read_json(source.path, TypeAdapter(_Questions), "a file of VQA questions")
    annotated = read_json(source.annotations, TypeAdapter(_Annotations), "a file of VQA annotations", _answer_only)
    annotations = {each.question_id: each for each in annotated.annotations}
    questions = [each for each in file.questions if each.question_id in annotations]
    if not questions:
        raise UserError(f"{source.annotations}: answers none of the questions in {source.path.name}; use one split")
    for each in file.questions:
        if each.question_id not in annotations:
            problems.add(f"has no answers to question {each.question_id}", source.annotations.name)

    # COCO 2014 calls a photo COCO_val2014_000000000042.jpg, and COCO 2017 calls the same one 000000000042.jpg.
    split = file.data_subtype
    prefix = f"COCO_{split}_" if split else ""
    folder = source.photo_folder((f"{each}{one.image_id:012}.jpg" for one in questions for each in (prefix, "")), split)
    if not any(folder.glob("COCO_*")) and any(folder.glob("0*.jpg")):
        prefix = ""
    return [
        Listing(
            place=f"{source.path.name}, question {each.question_id}",
            folder=folder,
            image=f"{prefix}{each.image_id:012}.jpg",
            question=each.question.strip(),
            references=annotation.answers,
            id=str(each.question_id),
            type=annotation.answer_type,
            tags=[annotation.question_type] if annotation.question_type else [],
        )
        for each in questions
        for annotation in [annotations[each.question_id]]
    ]


def _answer_only(record: dict[str, Any]) -> Any:
    """Millions of small dictionaries would take gigabytes."""
    answer = record.get("answer")
    return sys.intern(answer) if isinstance(answer, str) and "question_id" not in record else record
