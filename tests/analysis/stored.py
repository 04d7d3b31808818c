"""Filling a stored study with simulated ratings, far more quickly than its pages could."""

import numpy as np
from django.db import transaction
from django.utils import timezone

from analysis.simulation import Design
from study.enrolment import consent
from study.lifecycle import invite
from study.models import Participant, Rating, Trial
from study.score_model import Population


def fill(study, participants, effect=0.9, seed=0):
    """The second condition gets higher scores by `effect` log odds, on every criterion but the second."""
    generator, protocol = np.random.default_rng(seed), study.protocol
    with transaction.atomic():
        for invited in invite(study, participants):
            answers = {name: str(generator.choice(each.choices)) for name, each in protocol.demographics.items()}
            done = {"stage": Participant.Stage.FINISHED, "finished_at": timezone.now(), "demographics": answers}
            study.participants.filter(pk=consent(invited).pk).update(**done)
        answer_trials(study, generator, effect)


def answer_trials(study, generator, effect=0.9):
    protocol = study.protocol
    with transaction.atomic():
        trials = Trial.objects.filter(participant__study=study, submitted_at=None)
        keys, *who = np.array(trials.values_list("pk", "participant", "entry", "stimuli__condition__position")).T
        design = Design(*(np.unique(each, return_inverse=True)[1] for each in who))
        for index, criterion in enumerate(protocol.criteria):
            scores = design.draw_scores(Population(effects=(0, effect * (index != 1), 0, 0)), 1, generator)[:, 0]
            rows = zip(keys.tolist(), scores.astype(int).tolist(), strict=True)
            Rating.objects.bulk_create(Rating(trial_id=key, criterion=criterion, score=score) for key, score in rows)
        if protocol.trials.ask_correctness:
            for answer, some in zip(Trial.Correct.values, np.array_split(generator.permutation(keys), 3), strict=True):
                trials.filter(pk__in=some.tolist()).update(answer_correct=answer)
        trials.update(submitted_at=timezone.now(), seconds=12.5)
