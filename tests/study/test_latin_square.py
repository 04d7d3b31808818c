from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from study.latin_square import attention_checks, condition_for, item_groups, smallest_group, trial_order

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@seeded
@given(st.integers(1, 7))
def test_every_row_and_column_of_the_square_has_every_condition(n):
    square = [[condition_for(group, item_group, n) for item_group in range(n)] for group in range(n)]
    for line in [*square, *zip(*square, strict=True)]:
        assert sorted(line) == list(range(n))


@seeded
@given(st.lists(st.sampled_from(["action", "scene", "rationale"]), max_size=50), st.integers(1, 5), st.integers())
def test_item_groups_are_even_overall_and_within_each_question_type(types, n, seed):
    groups = item_groups(types, n, seed)
    for kept in [set(types), *({kind} for kind in types)]:
        sizes = Counter(group for group, kind in zip(groups, types, strict=True) if kind in kept)
        assert max(sizes[g] for g in range(n)) - min(sizes[g] for g in range(n)) <= 1


def test_ties_between_the_smallest_groups_are_broken_at_random():
    assert {smallest_group([3, 2, 2], 0, participant) for participant in range(30)} == {1, 2}


def test_each_participant_has_an_order_of_their_own_that_the_seed_fixes():
    assert sorted(trial_order(40, 0, 1)) == list(range(40))
    assert trial_order(40, 0, 1) == trial_order(40, 0, 1)
    assert trial_order(40, 0, 2) != trial_order(40, 0, 1) != trial_order(40, 1, 1)


@seeded
@given(st.integers(1, 60), st.integers(0, 20), st.integers(2, 11), st.integers())
def test_an_attention_check_shows_only_what_has_been_rated_and_asks_for_a_score_on_the_scale(trials, n, points, seed):
    checks = attention_checks(trials, n, points, seed, participant=1)
    assert len(checks) == n
    assert all(0 <= each.repeats <= each.after < trials and 1 <= each.expected <= points for each in checks)
