"""Simulated participants, who go through the real pages of a copy of the study that is marked as simulated."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import models, transaction
from django.utils import timezone
from pydantic import Field

from explainer.counting import counted
from explainer.models import Dataset
from explainer.schema import Schema
from study.effects import parse_effects
from study.lifecycle import check_ready, invite, open_study
from study.models import Participant, Study, Trial
from study.participant.forms import CORRECT, TrialForm
from study.protocol import Protocol
from study.robot import Robot
from study.score_model import Population
from xaistudy.errors import UserError

MEDIAN_SECONDS = 15


class Behaviour(Schema):
    """Scores come from `study.score_model`, as those of `plan_study` do."""

    effect: list[str] = Field(default=[], description="as `study.effects.parse_effects` takes them")
    sd: list[float] = Field(default=[], description="the four standard deviations of `Population`")
    noise: float | None = Field(default=None, ge=0, description="a rating's standard deviation, in scale points")
    dropout: float = Field(default=0, ge=0, le=1, description="the chance that someone leaves before their last trial")

    def create_populations(self, protocol: Protocol) -> dict[str, Population]:
        """Return the population of each criterion."""
        scores = [score for score, _ in protocol.scale.choices]
        population = Population.assumed(scores, len(protocol.conditions), protocol.scale.best, self.sd)
        if self.noise is not None:
            population = population.with_noise(self.noise)
        effects = parse_effects(self.effect, list(protocol.criteria), list(protocol.conditions))
        return {name: population.with_advantages(points, protocol.scale.best) for name, points in effects.items()}


def copy_name(study: Study) -> str:
    return study.name if study.simulated else f"{study.name}-simulated"


def simulated_copy(study: Study) -> Study:
    """An open study like `study` that is marked as simulated and has nobody in it. It replaces an earlier one."""
    check_ready(study, "simulated", consent=False)
    with transaction.atomic():
        if earlier := Study.objects.select_for_update().filter(name=copy_name(study)).first():
            if not earlier.simulated:
                raise UserError(f"{earlier.name} is a real study, so a simulated copy cannot take its name")
            earlier.participants.all().delete()
            if study.simulated:
                return open_study(earlier)
            earlier.delete()
            earlier.dataset.delete()
        dataset = Dataset.objects.create(name=copy_name(study))
        dataset.wanted.set(study.dataset.wanted.all())
        copy = Study.objects.create(
            name=dataset.name, dataset=dataset, protocol_json=study.protocol_json, simulated=True
        )
        entries = _copy_rows(study.dataset.entries.all(), lambda row: {"dataset_id": dataset.pk})
        conditions = _copy_rows(study.conditions.all(), lambda row: {"study_id": copy.pk})
        _copy_rows(
            study.stimuli.all(),
            lambda row: {
                "study_id": copy.pk,
                "entry_id": entries[row.entry_id],
                "condition_id": conditions[row.condition_id],
            },
        )
        _copy_rows(
            study.exclusions.active().filter(dropped=True),
            # A typed reason may name a participant, whose withdrawal must leave no copy.
            lambda row: {"study_id": copy.pk, "entry_id": entries[row.entry_id or 0], "reason": "as in the original"},
        )
        return open_study(copy)


def _copy_rows[Row: models.Model](
    rows: models.QuerySet[Row], changes: Callable[[Row], Mapping[str, Any]]
) -> dict[int, int]:
    """Return the id of each copy by the id of its original."""
    originals = list(rows)
    fields = [field.attname for field in rows.model._meta.fields if not field.primary_key]
    copies = rows.bulk_create(
        rows.model(**{name: getattr(row, name) for name in fields} | dict(changes(row))) for row in originals
    )
    return {row.pk: copy.pk for row, copy in zip(originals, copies, strict=True)}


def simulate(
    study: Study,
    participants: int,
    seed: int = 0,
    behaviour: Behaviour | None = None,
) -> None:
    """Send that many people, dropouts included, through an open simulated study."""
    if not study.simulated:
        raise UserError(f"{study.name} is a real study, and simulated ratings must not mix with people's")
    behaviour = behaviour or Behaviour()
    populations = behaviour.create_populations(study.protocol)
    generator, score_generator = random.Random(seed), np.random.default_rng(abs(seed))
    entries = list(study.dataset.entries.values_list("pk", flat=True))
    item_effects = {
        name: population.draw_level_effects("item", len(entries), 1, score_generator)
        for name, population in populations.items()
    }
    for participant in counted(invite(study, participants), "Simulating participants"):
        scores = {}
        for name, population in populations.items():
            level_effects = item_effects[name] + population.draw_level_effects("participant", 1, 1, score_generator)
            condition = np.tile(np.arange(len(population.effects)), len(entries))
            drawn = population.draw_scores(condition, level_effects.reshape(-1, 1), score_generator)
            scores[name] = dict(zip(entries, drawn.reshape(len(entries), -1).astype(int).tolist(), strict=True))
        _Person(participant, behaviour, scores, generator).take_part()


@dataclass(frozen=True)
class _Person:
    participant: Participant
    behaviour: Behaviour
    scores: Mapping[str, Mapping[int, list[int]]]
    """By criterion, entry id and condition position."""
    generator: random.Random

    def take_part(self) -> None:
        protocol, robot = self.participant.study.protocol, Robot(self.participant.path)
        self._send(robot, "consent", {"consent": "yes"})
        if protocol.demographics:
            self._send(robot, "demographics", {name: self.generator.choice(v) for name, v in robot.choices.items()})
        self._send(robot, "instructions", {})
        if questions := protocol.comprehension:
            right = {f"{TrialForm.prefix}-{name}": each.choices.index(each.answer) for name, each in questions.items()}
            self._send(robot, "comprehension-1", right)
        trials = list(self.participant.trials.annotate(condition=models.F("stimuli__condition__position")))
        leaves = self.generator.random() < self.behaviour.dropout
        for trial in trials[: self.generator.randrange(len(trials))] if leaves else trials:
            self._send(robot, f"trial-{trial.position}", self._answers(robot, trial, trial.condition))
        if leaves:  # the next person comes when the reservation has run out
            Participant.objects.filter(pk=self.participant.pk).update(reserved_until=timezone.now())
        else:
            self._send(robot, "comments", {})

    def _answers(self, robot: Robot, trial: Trial, condition: int) -> dict[str, Any]:
        answers: dict[str, Any] = {"seconds": round(MEDIAN_SECONDS * self.generator.lognormvariate(0, 0.4), 2)}
        for name, values in robot.choices.items():
            if name.endswith(CORRECT):
                answers[name] = self.generator.choice(values)
            else:
                criterion = name.removeprefix(f"{TrialForm.prefix}-")
                answers[name] = trial.expected or self.scores[criterion][trial.entry_id][condition]
        return answers

    def _send(self, robot: Robot, step: str, answers: Mapping[str, Any]) -> None:
        if robot.step != step:
            raise UserError(f"simulated {self.participant} did not get the {step} page; is the study still open?")
        robot.send(**answers)
