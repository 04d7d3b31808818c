"""The statements that every trial runs, in SQL that SQLite and PostgreSQL share.

Building them with the ORM took longer than all the rest of a trial. Each finds its rows by a unique index.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import Model

from study.models import Participant, Study


@dataclass(frozen=True)
class TrialPage:
    """A trial with its stimulus."""

    id: int
    position: int
    kind: str
    expected: int | None
    question: str
    answer: str
    photo: str
    overlay: str


def find_participant(token: str) -> Participant | None:
    for participant in Participant.objects.raw("SELECT * FROM study_participant WHERE token = %s", [token]):
        participant.study = Study.objects.raw("SELECT * FROM study_study WHERE id = %s", [participant.study_id])[0]
        return participant
    return None


def find_trial(participant: Participant, position: int) -> TrialPage | None:
    if position > participant.trial_count:
        return None
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT trial.id, trial.position, trial.kind, trial.expected, item.question, answer, photo, overlay
            FROM study_trial trial
            JOIN study_showing showing ON showing.trial_id = trial.id
            JOIN study_stimulus stimulus ON stimulus.id = showing.stimulus_id
            JOIN explainer_explanation explanation ON explanation.id = stimulus.explanation_id
            JOIN explainer_item item ON item.id = explanation.item_id
            WHERE trial.participant_id = %s AND trial.position = %s
            """,
            [participant.pk, position],
        )
        return TrialPage(*row) if (row := cursor.fetchone()) else None


def update_row(model: type[Model], where: Mapping[str, Any], **values: Any) -> bool:
    """Like `model.objects.filter(**where).update(**values)`, for plain equality. Return whether a row matched."""
    fields = {field.name: field for field in model._meta.fields}
    pairs = [*values.items(), *where.items()]
    with connection.cursor() as cursor:
        changes, conditions = ([f'"{fields[name].column}" = %s' for name in part] for part in (values, where))
        cursor.execute(
            f"UPDATE {model._meta.db_table} SET {', '.join(changes)} WHERE {' AND '.join(conditions)}",
            [fields[name].get_db_prep_save(value, cursor.db) for name, value in pairs],
        )
        return bool(cursor.rowcount)


def insert_ratings(trial: TrialPage, scores: Mapping[str, int]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO study_rating (trial_id, criterion, score) VALUES {', '.join(['(%s, %s, %s)'] * len(scores))}",
            [value for criterion, score in scores.items() for value in (trial.id, criterion, score)],
        )
