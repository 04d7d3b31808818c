"""The protocol: what a study shows and asks. Opening a study freezes it."""

import re
from collections.abc import Mapping
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from explainer.imported_recipe import AnyRecipe, ImportedRecipe
from explainer.schema import Schema, unknown_name
from study.wording import Wording
from xaistudy.errors import UserError

CONSENT_PLACEHOLDER = "REPLACE THIS"
MAX_NAME_LENGTH = 40
RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi", "arab", "hebr", "thaa"}
"""Languages, and the scripts that a tag such as pa-Arab names."""


def check_name(name: str) -> str:
    """Names appear in addresses, form fields and column heads."""
    plain = name.replace("-", "").replace("_", "")
    if not (plain.isascii() and plain.isalnum() and name[0].isalnum() and len(name) <= MAX_NAME_LENGTH):
        raise ValueError(f"{name!r} cannot be a name: use up to {MAX_NAME_LENGTH} of the letters a-z, digits, - and _")
    return name


def check_language(tag: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", tag.lower()):
        raise ValueError(f"{tag!r} is not a language tag such as en, de or pt-BR")
    return tag


def different_answers(item: str, answers: Mapping[str, str]) -> str:
    """Why conditions with these answers are refused: people would rate the answers along with the explanations."""
    quoted = ", ".join(f"{condition}: {answer!r}" for condition, answer in answers.items())
    return (
        f"its conditions explain different answers to {item} ({quoted}): make them explain the same one, "
        "or set compares_models = true"
    )


Name = Annotated[str, AfterValidator(check_name)]
Text = Annotated[str, Field(min_length=1)]
Code = Annotated[str, Field(min_length=1, max_length=100)]
Flag = Literal["speeding", "straight-lining", "failed-checks"]


class Scale(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    labels: list[str] = Field(min_length=2, max_length=11)
    best: Literal["low", "high"]

    @property
    def choices(self) -> list[tuple[int, str]]:
        """(score, label), counting from 1."""
        return list(enumerate(self.labels, start=1))


class Question(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: Text
    choices: list[Text] = Field(min_length=2)


class ComprehensionQuestion(Question):
    answer: Text

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if self.answer not in self.choices:
            raise ValueError(f"the answer {self.answer!r} is not one of the choices; copy it from there")
        return self


class Trials(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    items_per_participant: int | None = Field(default=None, ge=1)
    practice: list[Text] = []
    attention_checks: int = Field(default=0, ge=0, le=20)
    ask_correctness: bool = False
    ask_comment: bool = False


class Recruitment(Schema):
    participants: int = Field(default=14, ge=1, description="the planned sample size, and the open link's quota")
    open_link: bool = False
    reservation_minutes: float = Field(default=60, gt=0, le=525_600)


class Prolific(Schema):
    """The completion codes of the study on Prolific."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    finished: Code
    no_consent: Code
    screened_out: Code

    @model_validator(mode="after")
    def _check_distinct(self) -> Self:
        if len({self.finished, self.no_consent, self.screened_out}) < 3:
            raise ValueError("the three codes must differ, or someone who declines could claim to have finished")
        return self


class ExclusionRules(Schema):
    min_median_seconds: float = Field(default=3, ge=0)
    max_same_score_share: float = Field(default=0.95, gt=0, le=1)
    max_failed_checks: int = Field(default=0, ge=0)
    automatic: list[Flag] = []
    notes: str = ""


class PrimaryContrast(Schema):
    conditions: list[Name] = Field(min_length=2, max_length=2)
    criteria: list[Name] = Field(default=[], description="empty for every criterion")


class Analysis(Schema):
    primary_contrasts: list[PrimaryContrast] = []
    equivalence_margin: float | None = Field(default=None, gt=0, description="in scale points")


class Protocol(Schema):
    title: Text
    language: Annotated[str, AfterValidator(check_language)] = "en"
    seed: int
    consent: Text
    instructions: Text
    thanks: Text
    scale: Scale
    criteria: dict[Name, Text] = Field(min_length=1)
    conditions: dict[Name, AnyRecipe] = Field(min_length=1)
    compares_models: bool = False
    demographics: dict[Name, Question]
    comprehension: dict[Name, ComprehensionQuestion] = {}
    trials: Trials = Trials()
    recruitment: Recruitment = Recruitment()
    prolific: Prolific | None = None
    exclusions: ExclusionRules = ExclusionRules()
    analysis: Analysis = Analysis()
    wording: Wording = Wording()

    @model_validator(mode="after")
    def _check_settings(self) -> Self:
        if (self.trials.items_per_participant or 0) % len(self.conditions):
            raise ValueError(
                f"trials.items_per_participant: must be a multiple of {len(self.conditions)}, "
                "so that everyone sees each condition equally often"
            )
        if (self.analysis.equivalence_margin or 0) >= len(self.scale.labels) - 1:
            raise ValueError("analysis.equivalence_margin: is in scale points, and must be less than the whole scale")
        for contrast in self.analysis.primary_contrasts:
            for kind, names, known in (
                ("condition", contrast.conditions, self.conditions),
                ("criterion", contrast.criteria, self.criteria),
            ):
                if unknown := [name for name in names if name not in known]:
                    raise ValueError(f"analysis.primary_contrasts: {unknown_name(kind, unknown[0], known)}")
            if len(set(contrast.conditions)) < 2:
                raise ValueError(f"analysis.primary_contrasts: compares {contrast.conditions[0]} with itself")
        return self

    def list_primary_contrasts(self) -> list[tuple[str, str, str]]:
        """Return each named (criterion, a, b) once, in the order of the criteria and conditions."""
        return [
            (criterion, a, b)
            for criterion in self.criteria
            for a, b in combinations(self.conditions, 2)
            if any(
                {a, b} == set(contrast.conditions) and criterion in (contrast.criteria or self.criteria)
                for contrast in self.analysis.primary_contrasts
            )
        ]

    def check_pool(self, items: int) -> None:
        """Refuse a number of items to rate that is too small for the design."""
        if items < len(self.conditions):
            raise UserError(
                f"has {items} items to rate, and a Latin square of {len(self.conditions)} conditions needs "
                f"at least {len(self.conditions)}; list more in [source] or in [[items]] blocks"
            )
        if items < (wanted := self.trials.items_per_participant or 0):
            raise UserError(f"has {items} items to rate, but trials.items_per_participant is {wanted}; lower it")

    @property
    def has_legend(self) -> bool:
        """Finished pictures have colours of their own. A legend under only the others would tell conditions apart."""
        return not any(isinstance(each, ImportedRecipe) and each.pictures for each in self.conditions.values())

    @property
    def direction(self) -> Literal["ltr", "rtl"]:
        language, *subtags = self.language.lower().split("-")
        scripts = [subtag for subtag in subtags if len(subtag) == 4]
        return "rtl" if (scripts[0] if scripts else language) in RIGHT_TO_LEFT else "ltr"
