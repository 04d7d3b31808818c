"""Who took part in a study, what they said, and who and what was left out."""

from collections import Counter
from datetime import datetime

import pandas as pd

from analysis.codebook import DEMOGRAPHIC
from analysis.evidence import Flow, LeftOut
from study.flags import find_flags
from study.links import PROLIFIC_PARAMETERS
from study.models import Participant, Participants, Study, Trial, group_label, participant_label
from study.protocol import Protocol

NO_ANSWER = "Prefer not to say"
_IDS = {f"prolific_{name.lower().removeprefix('prolific_')}": name for name in PROLIFIC_PARAMETERS}


def participants(study: Study, pilot: bool, analysed: set[str]) -> pd.DataFrame:
    """Everyone who consented. `analysed` are those with a rating in the results."""
    excluded = set(study.exclusions.active().of_participants().values_list("participant", flat=True))
    questions, consented = study.protocol.demographics, _consented(study, pilot)
    flags = find_flags(study, consented)
    failures = Counter(
        Trial.objects.filter(participant__in=consented, passed=False).values_list("participant", flat=True)
    )
    rows = [
        [
            str(each),
            _status(each, excluded=each.pk in excluded, analysed=str(each) in analysed),
            None if each.group is None else group_label(each.group),
            each.source,
            _time(each.consented_at),
            _time(each.finished_at),
            "|".join(flags.get(each.pk, {})) or None,
            "; ".join(flags.get(each.pk, {}).values()) or None,
            failures[each.pk],
            *((each.demographics[name] or NO_ANSWER) if name in each.demographics else None for name in questions),
            *(each.recruitment.get(name) for name in _IDS.values()),
        ]
        for each in consented.defer("consent_text", "comment")
    ]
    columns = ["participant", "status", "group", "source", "consented_at", "finished_at"]
    columns += ["flags", "flag_details", "failed_checks"]
    table = pd.DataFrame(rows, columns=[*columns, *(DEMOGRAPHIC + name for name in questions), *_IDS])
    return table.drop(columns=[name for name in _IDS if table[name].isna().all()])


def flow(everyone: pd.DataFrame, analysed: pd.DataFrame) -> Flow:
    counts, flags = Counter(everyone["status"]), analysed["flags"].dropna()
    return Flow(
        consented=len(everyone),
        withdrawn=counts["withdrawn"],
        screened_out=counts["screened_out"],
        excluded=counts["excluded"],
        without_ratings=counts["without_ratings"],
        unfinished=counts["unfinished"],
        finished=counts["finished"],
        flagged=len(flags),
        flags=dict(Counter(sorted(flag for names in flags for flag in names.split("|")))),
        failed_any_check=int((analysed["failed_checks"] > 0).sum()),
    )


def count_practice_items(study: Study, pilot: bool) -> int:
    """Return how many practice items participants were given, or before anyone has started, will be given."""
    trials = Trial.objects.filter(participant__in=study.result_participants(pilot=pilot)).order_by()
    if trials.exists():
        return trials.filter(kind=Trial.Kind.PRACTICE).values("entry").distinct().count()
    return study.shown_stimuli().filter(practice=True).values("entry").distinct().count()


def demographics(analysed: pd.DataFrame, protocol: Protocol) -> dict[str, dict[str, int]]:
    return {
        name: {choice: int((analysed[DEMOGRAPHIC + name] == choice).sum()) for choice in [*each.choices, NO_ANSWER]}
        for name, each in protocol.demographics.items()
    }


def comments(study: Study, pilot: bool) -> pd.DataFrame:
    """Those at the end, then those on single trials. An excluded person's may say what went wrong, so they stay."""
    people = study.result_participants(with_excluded=True, pilot=pilot).exclude(comment="")
    trials = (
        study.result_trials(with_excluded=True, pilot=pilot).exclude(comment="").order_by("participant", "position")
    )
    rows = [
        *((number, None, None, text) for number, text in people.values_list("number", "comment")),
        *trials.values_list("participant__number", "entry__label", "stimuli__condition__name", "comment"),
    ]
    table = pd.DataFrame(rows, columns=["participant", "item", "condition", "comment"])
    return table.assign(participant=table["participant"].map(participant_label))


def left_out(study: Study, pilot: bool) -> list[LeftOut]:
    active = study.exclusions.active().select_related("participant", "entry")
    people = active.filter(participant__in=study.result_participants(with_excluded=True, pilot=pilot))
    return [
        *(
            LeftOut("participant", str(x.participant), x.get_category_display(), x.reason, not x.made_by)
            for x in people
        ),
        *(
            LeftOut("dropped item" if x.dropped else "item", str(x.entry), x.get_category_display(), x.reason, False)
            for x in active.of_items()
        ),
    ]


def _consented(study: Study, pilot: bool) -> Participants:
    if not pilot:
        return study.participants.enrolled()
    return study.participants.filter(kind=Participant.Kind.PILOT).exclude(stage=Participant.Stage.CONSENT)


def _status(participant: Participant, *, excluded: bool, analysed: bool) -> str:
    """The name of their field of `Flow`."""
    if participant.stage in (Participant.Stage.WITHDRAWN, Participant.Stage.SCREENED_OUT):
        return participant.stage
    if not analysed:
        return "excluded" if excluded else "without_ratings"
    return "finished" if participant.stage in Participant.RATED_EVERYTHING else "unfinished"


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None
