"""Signs that a participant did not take care, by the thresholds of the study file."""

from collections import defaultdict
from statistics import median

from django.db.models import Count

from study.models import Participant, Participants, Rating, Study, Trial
from study.protocol import Flag

MIN_TRIALS = 5
"""Before that, and before their last trial, a quick or uniform start says nothing."""


def find_flags(study: Study, people: Participants) -> dict[int, dict[Flag, str]]:
    """By participant id: each flag raised, with the figure behind it."""
    rules = study.protocol.exclusions
    flags: dict[int, dict[Flag, str]] = defaultdict(dict)
    trials = Trial.objects.filter(participant__in=people, submitted_at__isnull=False).order_by()
    rated = trials.filter(kind=Trial.Kind.RATED)

    seconds = defaultdict(list)
    for pk, spent in rated.values_list("participant", "seconds"):
        seconds[pk].append(spent)
    scores = defaultdict(list)
    for pk, _, count in (
        Rating.objects.filter(trial__in=rated).values_list("trial__participant", "score").annotate(Count("pk"))
    ):
        scores[pk].append(count)
    done = set(people.filter(stage__in=Participant.RATED_EVERYTHING).values_list("pk", flat=True))

    for pk, times in seconds.items():
        if len(times) < MIN_TRIALS and pk not in done:
            continue
        if (known := [each for each in times if each is not None]) and median(known) < rules.min_median_seconds:
            flags[pk]["speeding"] = f"a median of {median(known):.1f} s a trial"
        if scores[pk] and (share := max(scores[pk]) / sum(scores[pk])) > rules.max_same_score_share:
            flags[pk]["straight-lining"] = f"{share:.0%} of ratings are one score"
    for pk, failed in trials.filter(passed=False).values_list("participant").annotate(Count("pk")):
        if failed > rules.max_failed_checks:
            flags[pk]["failed-checks"] = f"failed {failed} of {study.protocol.trials.attention_checks} attention checks"
    return dict(flags)
