"""What a researcher does to a loaded study: piloting, opening, pausing and closing it, and inviting people."""

from django.db import transaction
from django.db.models import Count
from django.utils import timezone

from explainer.datasets import find_dataset
from explainer.problems import list_problems
from study.models import Participant, Study
from study.preregistration import freeze_protocol
from study.protocol import CONSENT_PLACEHOLDER, different_answers
from xaistudy.errors import UserError
from xaistudy.storage.blobs import REPAIR_ADVICE

MAX_INVITATIONS = 10_000
Status = Study.Status


def find_study(name: str) -> Study:
    return find_dataset(name).study


def obstacles(study: Study, *, consent: bool = True) -> list[str]:
    """What keeps a draft from being opened, each with its remedy."""
    found = []
    generate = f"run `xaistudy generate_explanations {study.name}`"
    if pending := study.missing_explanations():
        found.append(f"{pending} of its explanations are still to compute: {generate}")
    elif study.dataset.unscored():
        found.append(f"some answers have not been compared with their references: {generate}")
    found += _describe_damage(study)
    if not study.protocol.compares_models:
        found += _mixed_answers(study)
    if consent and not study.simulated and CONSENT_PLACEHOLDER in study.protocol.consent:
        found.append("its consent text is still the placeholder: write your own in the study file and load it again")
    return found


def _describe_damage(study: Study) -> list[str]:
    damaged = study.find_damaged_pictures()
    return [f"{len(damaged):,} of its pictures are missing or damaged: {REPAIR_ADVICE}"] if damaged else []


def _mixed_answers(study: Study) -> list[str]:
    finished = study.shown_stimuli().exclude(explanation__finished_at=None).order_by("entry__position")
    counted = finished.values("entry__label").annotate(answers=Count("explanation__answer", distinct=True))
    if not (labels := [row["entry__label"] for row in counted.filter(answers__gt=1)]):
        return []
    first = finished.filter(entry__label=labels[0]).order_by("condition__position")
    answers = dict(first.values_list("condition__name", "explanation__answer"))
    others = f" (the answers also differ for {list_problems(labels[1:]).replace(';', ',')})" if labels[1:] else ""
    return [different_answers(labels[0], answers) + others]


def describe_missing_codes(study: Study) -> str:
    return (
        "Its completion codes were not in the archive, so nobody from Prolific can start until you run "
        f"`xaistudy set_completion_codes {study.name} --finished CODE --no-consent CODE --screened-out CODE`"
    )


def check_ready(study: Study, verb: str, *, consent: bool = True) -> None:
    if found := obstacles(study, consent=consent):
        raise UserError(f"{study.name} cannot be {verb}: {'; '.join(found)}")


def pilot_study(study: Study) -> Study:
    """Let pilot participants in. Nothing is frozen."""
    with transaction.atomic():
        study = study.lock()
        if study.frozen:
            raise UserError(f"{study.name} has been opened; `xaistudy invite {study.name} --pilot` makes pilot links")
        check_ready(study, "piloted")
        return _set_status(study, Status.PILOT)


def open_study(study: Study) -> Study:
    """Freeze the protocol and let participants in, or let them in again after a pause."""
    study.find_damaged_pictures()  # hashes and caches them before the lock is taken
    # The lock keeps a reload from swapping the stimuli between the checks and the opening.
    with transaction.atomic():
        study = study.lock()
        if study.purged_at:
            raise UserError(f"{study.name} cannot reopen: without its recruitment ids, people could take part twice")
        if not study.frozen:
            check_ready(study, "opened")
            freeze_protocol(study)
            study.opened_at = timezone.now()
        elif damage := _describe_damage(study):
            raise UserError(f"{study.name} cannot be opened: {damage[0]}")
        return _set_status(study, Status.OPEN)


def pause_study(study: Study) -> Study:
    """Take nobody new. Those who have started can finish."""
    with transaction.atomic():
        study = study.lock()
        if study.status not in (Status.OPEN, Status.PAUSED):
            raise UserError(f"{study.name} is not open, so it cannot be paused")
        return _set_status(study, Status.PAUSED)


def close_study(study: Study) -> Study:
    """Take no more ratings."""
    with transaction.atomic():
        study = study.lock()
        if not study.frozen:
            raise UserError(f"{study.name} has never been opened, so it cannot be closed")
        return _set_status(study, Status.CLOSED)


def _set_status(study: Study, status: Status) -> Study:
    study.status = status
    study.save()
    return study


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_INVITATIONS:
        raise UserError(f"cannot make {count} links: ask for 1 to {MAX_INVITATIONS:,}")


def invite(study: Study, count: int, *, pilot: bool = False) -> list[Participant]:
    """Make personal links. A link joins a participant group only when its holder consents."""
    check_count(count)
    if study.purged_at:
        raise UserError(f"{study.name} cannot reopen after purge_ids, so new links would never work")
    kind = Participant.Kind.PILOT if pilot else Participant.Kind.MAIN
    # The lock keeps two invitations from taking the same numbers.
    with transaction.atomic():
        first = study.lock().next_number()
        return Participant.objects.bulk_create(
            Participant(study=study, number=first + i, kind=kind) for i in range(count)
        )
