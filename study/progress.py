"""How far a study has come."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Q

from study.models import Participant, Study, group_label

Stage = Participant.Stage


@dataclass(frozen=True)
class Group:
    label: str
    planned: int
    finished: int
    """Have rated everything."""
    active: int
    lapsed: int
    """Stopped part-way, and their reservation has expired."""


@dataclass(frozen=True)
class Progress:
    groups: Sequence[Group]
    excluded: int
    screened_out: int
    withdrawn: int
    pilots: int

    @property
    def finished(self) -> int:
        return sum(group.finished for group in self.groups)

    @property
    def active(self) -> int:
        return sum(group.active for group in self.groups)


def progress(study: Study) -> Progress:
    count = len(study.protocol.conditions)
    planned = -(-study.protocol.recruitment.participants // count)
    people = study.result_participants()
    # One query, so that someone who finishes meanwhile is counted once.
    rows = people.order_by().values_list("group")
    counted = rows.annotate(
        everyone=Count("pk"),
        holding=Count("pk", filter=Participant.holds_a_place()),
        finished=Count("pk", filter=Q(stage__in=Participant.RATED_EVERYTHING)),
    )
    figures = {group: (done, holding - done, everyone - holding) for group, everyone, holding, done in counted}
    enrolled = study.participants.enrolled()
    return Progress(
        groups=[Group(group_label(group), planned, *figures.get(group, (0, 0, 0))) for group in range(count)],
        excluded=study.exclusions.active().filter(participant__kind=Participant.Kind.MAIN).count(),
        screened_out=enrolled.filter(stage=Stage.SCREENED_OUT).count(),
        withdrawn=enrolled.filter(stage=Stage.WITHDRAWN).count(),
        pilots=study.result_participants(pilot=True).count(),
    )
