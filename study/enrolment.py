"""Who may enter a study, and which group they join. Only consent enrols anyone: opening a link stores nothing."""

import hashlib
import secrets
from collections.abc import Mapping
from typing import Literal

from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from study.latin_square import smallest_group
from study.models import Participant, Participants, Study
from study.square import lay_out_trials
from xaistudy.errors import UserError

Kind, Source, Stage, Status = Participant.Kind, Participant.Source, Participant.Stage, Study.Status
Barrier = Literal["not_open", "paused", "closed", "full"]
VISITOR_KEY = "visitor"
"""Names the random value that recognises a browser: in a cookie, a form, and `Participant.recruitment`."""


def barrier(participant: Participant) -> Barrier | None:
    """Why this person cannot consent now, if there is a reason."""
    study = participant.study
    if participant.kind == Kind.PREVIEW:
        return None
    if study.status == Status.CLOSED:
        return "closed"
    if study.status == Status.PAUSED:
        return "paused"
    if study.status == Status.DRAFT or (study.status == Status.PILOT and participant.kind == Kind.MAIN):
        return "not_open"
    if participant.source == Source.PROLIFIC and study.awaits_codes:  # they could not be paid
        return "not_open"
    # Personal links and the lab are rationed by the researcher, and Prolific by Prolific.
    quota = study.protocol.recruitment.participants
    by_open_link = participant.source == Source.OPEN_LINK or (
        participant.source == Source.PROLIFIC and not study.protocol.prolific
    )
    if by_open_link and counted(study, participant.kind).count() >= quota:
        return "full"
    return None


def counted(study: Study, kind: str = Kind.MAIN) -> Participants:
    """Who counts towards balance and quota: finishers and unexpired reservations. Pilots are balanced apart."""
    return study.result_participants(pilot=kind == Kind.PILOT).holding_a_place()


def identity(study: Study, source: str, key: str) -> str:
    return hashlib.sha256(f"{study.token} {source} {key}".encode()).hexdigest()


def arrival(study: Study, source: str, key: str, recruitment: Mapping[str, str] | None = None) -> Participant:
    """Whoever comes by a shared link with `key`: the participant that they already are, or else an unsaved one."""
    digest = identity(study, source, key)
    return _known(study, digest) or Participant(
        study=study, source=source, identity=digest, recruitment=dict(recruitment or {}), kind=_kind_now(study)
    )


def is_same_submission(participant: Participant, recruitment: Mapping[str, str]) -> bool:
    """Whether `recruitment` has the Prolific participant's SESSION_ID, or else the key of the browser that enrolled.

    A withdrawal erases both, and leaves nothing to protect.
    """
    if participant.source != Source.PROLIFIC or participant.stage == Stage.WITHDRAWN:
        return True
    return any(
        secrets.compare_digest(expected.lower().encode(), recruitment.get(name, "").lower().encode())
        for name in ("SESSION_ID", VISITOR_KEY)
        if (expected := participant.recruitment.get(name))
    )


def consent(participant: Participant) -> Participant | None:
    """Enrol them in one of the smallest groups and lay out their trials, once. None if there is a barrier."""
    # The lock keeps people who consent together from all seeing the same group as the smallest, or the same last place.
    with transaction.atomic():
        study = participant.study.lock()
        if participant.pk:
            participant = study.participants.get(pk=participant.pk)
        elif known := _known(study, participant.identity):
            return known if is_same_submission(known, participant.recruitment) else None
        else:
            participant.study, participant.number, participant.kind = study, study.next_number(), _kind_now(study)
        if participant.stage != Stage.CONSENT:
            return participant
        if barrier(participant):
            return None
        _allocate(participant)
    return participant


def preview(study: Study, group: int) -> Participant:
    """A participant for a researcher to play, who is in `group` and counts nowhere."""
    with transaction.atomic():
        study = study.lock()
        if study.missing_explanations():
            raise UserError(f"a preview needs the explanations: run `xaistudy generate_explanations {study.name}`")
        return study.participants.create(number=study.next_number(), kind=Kind.PREVIEW, group=group)


def _allocate(participant: Participant) -> None:
    study, protocol = participant.study, participant.study.protocol
    peers = counted(study, participant.kind)
    if participant.group is None:
        sizes = dict(peers.order_by().values_list("group").annotate(Count("pk")))
        participant.group_sizes = [sizes.get(group, 0) for group in range(len(protocol.conditions))]
        participant.group = smallest_group(participant.group_sizes, protocol.seed, participant.number)
    participant.stage = Stage.DEMOGRAPHICS if protocol.demographics else Stage.INSTRUCTIONS
    participant.consented_at, participant.consent_text = timezone.now(), protocol.consent
    participant.reserved_until = participant.reservation()
    lay_out_trials(participant, participant.group, peers)


def _known(study: Study, digest: str) -> Participant | None:
    # The exclusion repeats the condition of the unique index, without which SQLite does not use it.
    return study.participants.exclude(identity="").filter(identity=digest).first()


def _kind_now(study: Study) -> Participant.Kind:
    return Kind.PILOT if study.status == Status.PILOT else Kind.MAIN
