"""Leaving a participant or an item out, always with a reason and never by deleting anything."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from explainer.models import Entry
from study.flags import find_flags
from study.lifecycle import check_ready
from study.models import Exclusion, Participant, Study
from study.privacy.redaction import redact_plausible_ids
from study.square import deal_groups
from xaistudy.errors import UserError

Category = Exclusion.Category


def exclude_participant(
    participant: Participant, reason: str, by: str = "", category: str = Category.UNSPECIFIED
) -> Exclusion:
    """Their ratings leave the results, and their place goes to the next person to enrol."""
    # The lock keeps a double click from making two, and a withdrawal from leaving a reason behind.
    with transaction.atomic():
        if not Participant.objects.select_for_update().filter(pk=participant.pk).taking_part().first():
            raise UserError(f"{participant} is not taking part, so there is nothing to exclude")
        fields = _validate_fields(participant.study, reason, by, category, Exclusion.PARTICIPANT_CATEGORIES)
        return Exclusion.objects.get_or_create(participant=participant, lifted_at=None, defaults=fields)[0]


def exclude_item(
    study: Study, entry: Entry, reason: str, by: str = "", category: str = Category.UNSPECIFIED
) -> Exclusion:
    """Before opening, the item is dropped from the design. Afterwards it is still shown, but leaves the results."""
    with transaction.atomic():
        study = study.lock()
        fields = _validate_fields(study, reason, by, category, Exclusion.ITEM_CATEGORIES) | {
            "dropped": not study.frozen
        }
        exclusion, _ = Exclusion.objects.get_or_create(entry=entry, lifted_at=None, defaults=fields)
        if not study.frozen:
            try:
                deal_groups(study)
            except UserError as error:
                raise UserError(f"without {entry}, {study.name} {error}") from None
    return exclusion


def lift(exclusion: Exclusion, by: str = "") -> None:
    with transaction.atomic():
        study = exclusion.study.lock()
        if exclusion.dropped and study.frozen:
            raise UserError(f"{exclusion.entry} was dropped before {study.name} opened, and its design is now frozen")
        Exclusion.objects.filter(pk=exclusion.pk).active().update(lifted_at=timezone.now(), lifted_by=by)
        if exclusion.dropped:
            deal_groups(study)
            if study.status == Study.Status.PILOT:
                check_ready(study, f"piloted with {exclusion.entry}")


def apply_rules(participant: Participant) -> None:
    """Exclude someone who has just rated their last trial, if they raise a flag that the protocol makes automatic."""
    study = participant.study
    if (automatic := study.protocol.exclusions.automatic) and participant.kind != Participant.Kind.PREVIEW:
        flags = find_flags(study, study.participants.filter(pk=participant.pk)).get(participant.pk, {})
        if raised := {flag: figure for flag, figure in flags.items() if flag in automatic}:
            reason = "; ".join(f"{flag}: {figure}" for flag, figure in raised.items())
            category = Category.SEVERAL_FLAGS if len(raised) > 1 else Category(next(iter(raised)))
            exclude_participant(participant, reason, category=category)


def _validate_fields(study: Study, reason: str, by: str, category: str, categories: Sequence[str]) -> dict[str, Any]:
    if category not in (*categories, Category.UNSPECIFIED):
        raise UserError(f"category must be one of {', '.join(categories)}")
    if not (reason := reason.replace("\0", "").strip()):  # PostgreSQL cannot store NUL
        raise UserError("give a reason: the private report lists it")
    if study.purged_at:
        reason = redact_plausible_ids(reason)
    return {"study": study, "reason": reason, "made_by": by, "category": category}
