"""A participant's way through a study, after consent.

The server owns the position. Each step is one conditional update, so a page sent twice changes nothing the second time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from study.exclusions import apply_rules
from study.models import Participant, Rating, Trial
from study.privacy.redaction import redact_plausible_ids
from study.queries import TrialPage, insert_ratings, update_row

Stage = Participant.Stage
COMPREHENSION_ATTEMPTS = 2


@dataclass(frozen=True)
class Response:
    """What a trial's page sends back."""

    scores: Mapping[str, int]
    seconds: float | None = None
    answer_correct: str = ""
    comment: str = ""


def record_demographics(participant: Participant, answers: Mapping[str, str | None]) -> None:
    _advance(participant, Stage.DEMOGRAPHICS, Stage.INSTRUCTIONS, demographics=dict(answers))


def leave_instructions(participant: Participant) -> None:
    following = Stage.COMPREHENSION if participant.study.protocol.comprehension else Stage.TRIALS
    _advance(participant, Stage.INSTRUCTIONS, following)


def record_comprehension(participant: Participant, passed: bool) -> None:
    failures = participant.comprehension_failures + (not passed)
    following = Stage.COMPREHENSION if failures < COMPREHENSION_ATTEMPTS else Stage.SCREENED_OUT
    # Naming the attempt keeps a double click from using up both.
    attempt = {"comprehension_failures": participant.comprehension_failures}
    _advance(
        participant,
        Stage.COMPREHENSION,
        Stage.TRIALS if passed else following,
        attempt,
        comprehension_failures=failures,
    )


def record_trial(participant: Participant, trial: TrialPage, response: Response) -> bool:
    """Store the response if this is the participant's current trial. Return whether it was stored."""
    check = trial.kind == Trial.Kind.CHECK
    following = Stage.COMMENTS if trial.position == participant.trial_count else Stage.TRIALS
    # Moving on and storing the ratings are one transaction, so a double click stores one set, whole.
    # It writes the participant's row first, as a withdrawal does, so that the two cannot interleave.
    with transaction.atomic():
        if not _advance(
            participant, Stage.TRIALS, following, {"answered": trial.position - 1}, answered=trial.position
        ):
            return False
        update_row(
            Trial,
            {"id": trial.id},
            submitted_at=timezone.now(),
            seconds=_bound_seconds(participant, response.seconds),
            passed=_passes(trial, response) if check else None,
            answer_correct=response.answer_correct,
            comment=response.comment,
        )
        if not check:
            insert_ratings(trial, response.scores)
        if following == Stage.COMMENTS:
            apply_rules(participant)
    return True


def holds(trial: TrialPage, response: Response) -> bool:
    """Whether a submitted trial already says what `response` says."""
    row = Trial.objects.filter(pk=trial.id)
    if trial.kind == Trial.Kind.CHECK:
        return row.filter(passed=_passes(trial, response)).exists()
    extras = row.filter(answer_correct=response.answer_correct, comment=response.comment)
    scores = Rating.objects.filter(trial=trial.id).values_list("criterion", "score")
    return extras.exists() and dict(scores) == response.scores


def finish(participant: Participant, comment: str) -> None:
    # The lock keeps a purge from running between the check for one and the update.
    with transaction.atomic():
        participant.study = participant.study.lock()
        comment = redact_comment(participant, comment)
        _advance(participant, Stage.COMMENTS, Stage.FINISHED, comment=comment, finished_at=timezone.now())


def redact_comment(participant: Participant, comment: str) -> str:
    """Return the closing comment as it is stored. A closed study still accepts one, also after `purge_ids`."""
    return redact_plausible_ids(comment) if participant.study.purged_at else comment


def _bound_seconds(participant: Participant, claimed_seconds: float | None) -> float | None:
    """Limit the client's time for a trial to the server's time since the previous page was stored."""
    previous_page_at = participant.advanced_at or participant.consented_at
    if participant.study.simulated or not previous_page_at:  # a simulation does not wait
        return claimed_seconds
    elapsed_seconds = round(max((timezone.now() - previous_page_at).total_seconds(), 0), 3)
    return elapsed_seconds if claimed_seconds is None else min(claimed_seconds, elapsed_seconds)


def _passes(check: TrialPage, response: Response) -> bool:
    return set(response.scores.values()) == {check.expected}


def _advance(
    participant: Participant, stage: Stage, following: Stage, also: Mapping[str, Any] | None = None, **fields: Any
) -> bool:
    """Move on if they are still at `stage` and match `also`. It renews their reservation, even an expired one."""
    where = {"id": participant.pk, "stage": stage, **(also or {})}
    times = {"advanced_at": timezone.now(), "reserved_until": participant.reservation()}
    return update_row(Participant, where, stage=following, **times, **fields)
