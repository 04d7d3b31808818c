"""Storing the Latin square of a study, and each participant's trials."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Count

from study import latin_square
from study.models import Condition, Participant, Participants, Showing, Stimulus, Study, Trial


def lay_out_square(study: Study, conditions: Sequence[Condition]) -> None:
    explanations = {(each.item_id, each.recipe_id): each for each in study.dataset.explanations()}
    Stimulus.objects.bulk_create(
        Stimulus(
            study=study,
            entry=entry,
            condition=condition,
            explanation=explanations[entry.item_id, condition.recipe_id],
            practice=entry.label in study.protocol.trials.practice,
        )
        for entry in study.dataset.entries.all()
        for condition in conditions
    )
    deal_groups(study)


def deal_groups(study: Study) -> None:
    """Say which group sees each stimulus. Dropped items are left out first, so that the rest stay balanced."""
    protocol, n = study.protocol, len(study.protocol.conditions)
    entries = study.dataset.entries.exclude(pk__in=study.exclusions.active().of_items().values("entry"))
    practice = [entry for entry in entries if entry.label in protocol.trials.practice]
    rated = [entry for entry in entries if entry.label not in protocol.trials.practice]
    protocol.check_pool(len(rated))
    item_groups = latin_square.item_groups([entry.question_type for entry in rated], n, protocol.seed)
    members = defaultdict(list)
    for entry, item_group in [*zip(rated, item_groups, strict=True), *((e, i % n) for i, e in enumerate(practice))]:
        members[item_group].append(entry.pk)
    study.stimuli.update(group=None)
    for item_group, pks in members.items():
        for group in range(n):
            condition = latin_square.condition_for(group, item_group, n)
            study.stimuli.filter(entry__in=pks, condition__position=condition).update(group=group)


def lay_out_trials(participant: Participant, group: int, peers: Participants) -> None:
    """Practice first, then the items in this participant's own order, with the attention checks among them.

    It saves the participant.
    """
    protocol, number = participant.study.protocol, participant.number
    stimuli = list(participant.study.stimuli.filter(group=group).select_related("entry").order_by("entry__position"))
    practice = [each for each in stimuli if each.practice]
    practice.sort(key=lambda each: protocol.trials.practice.index(each.entry.label))
    rated = [each for each in stimuli if not each.practice]
    if size := protocol.trials.items_per_participant:
        showings = Showing.objects.filter(
            trial__participant__in=peers.filter(group=group), trial__kind=Trial.Kind.RATED
        )
        given = dict(showings.values_list("stimulus").annotate(Count("pk")))
        pool = [latin_square.Candidate(s.condition_id, s.entry.question_type, given.get(s.pk, 0)) for s in rated]
        rated = [rated[index] for index in latin_square.balanced_subset(pool, size, protocol.seed, number)]
    rated = [rated[index] for index in latin_square.trial_order(len(rated), protocol.seed, number)]
    checks = latin_square.attention_checks(
        len(rated), protocol.trials.attention_checks, len(protocol.scale.labels), protocol.seed, number
    )

    pages: list[tuple[Stimulus, Trial.Kind, int | None]] = [(each, Trial.Kind.PRACTICE, None) for each in practice]
    for index, stimulus in enumerate(rated):
        pages.append((stimulus, Trial.Kind.RATED, None))
        pages += [(rated[check.repeats], Trial.Kind.CHECK, check.expected) for check in checks if check.after == index]
    participant.trial_count = len(pages)
    participant.save()
    trials = Trial.objects.bulk_create(
        Trial(participant=participant, position=position, entry_id=stimulus.entry_id, kind=kind, expected=expected)
        for position, (stimulus, kind, expected) in enumerate(pages, start=1)
    )
    Showing.objects.bulk_create(Showing(trial=t, stimulus=page[0]) for t, page in zip(trials, pages, strict=True))
