import numpy as np
import pandas as pd
import pytest

from analysis.agreement import Units, agreement, agreement_by
from tests.analysis.known import load

LEVELS = ["nominal", "ordinal", "interval"]


def table(*raters):
    rows = [(f"p{p}", f"i{i}", "c", "q", s) for p, scores in enumerate(raters) for i, s in enumerate(scores) if s]
    return pd.DataFrame(rows, columns=["participant", "item", "condition", "criterion", "score"])


@pytest.mark.parametrize("level", [*LEVELS, "ratio"])
def test_krippendorffs_worked_example_gives_the_published_values(level):
    ratings, expected = load("krippendorff-2011")
    alpha = Units.pairable(ratings).alpha(level)
    assert round(alpha, 3) == expected["published"][level]
    assert alpha == pytest.approx(expected["alpha"][level], abs=1e-9)


def test_alpha_matches_r_overall_and_by_criterion_group_and_condition():
    ratings, expected = load("latin-2x2")
    sets = [(ratings, expected["alpha_criteria_pooled"])]
    sets += [(rows, expected["criteria"][name]["alpha"]) for name, rows in ratings.groupby("criterion")]
    groups = {person: group for group, people in expected["groups"].items() for person in people}
    for rows, wanted in sets:
        rows = rows.assign(group=rows["participant"].map(groups))
        found = {"all": agreement(rows)} | agreement_by(rows, "group") | agreement_by(rows, "condition")
        for name, r in ({"all": wanted["overall"]} | wanted["by_group"] | wanted.get("by_condition", {})).items():
            assert [getattr(found[name], level) for level in LEVELS] == pytest.approx([r[k] for k in LEVELS], abs=1e-9)
            assert found[name].units == r["n_units"]
            assert found[name].ordinal_ci[0] < r["ordinal"] < found[name].ordinal_ci[1]


def test_a_resample_has_the_alpha_of_a_table_with_those_items_repeated():
    ratings = load("latin-2x2")[0].sample(frac=0.6, random_state=0)
    weights = np.random.default_rng(0).multinomial(40, np.full(40, 1 / 40))
    copies = [
        rows.assign(item=f"{item}-{copy}")
        for (item, rows), weight in zip(ratings.groupby("item"), weights, strict=True)
        for copy in range(weight)
    ]
    resampled = Units.pairable(ratings).ordinal_alphas(weights[None].astype(float))
    assert resampled[0] == pytest.approx(agreement(pd.concat(copies)).ordinal, abs=1e-12)


@pytest.mark.parametrize(
    ("raters", "alpha"),
    [
        ([[4, 5, None], [4, 5, 2], [None, 5, 2]], 1),  # a gap is not a value
        ([[2, 5], [5, 2]], -0.5),
        ([[2, 2, 2], [2, 2, 2], [2, None, 4]], 0),  # one stray score
        ([[1, 1, 2], [1, 1, 2], [1, 2, 2]], 0.6),  # three raters with no gap: 1 - 8 * 2 / (2 * 5 * 4)
    ],
)
def test_small_tables_worked_by_hand(raters, alpha):
    assert agreement(table(*raters)).nominal == pytest.approx(alpha)


@pytest.mark.parametrize(
    ("raters", "reason"),
    [
        ([], "no ratings"),
        ([[1, 4, 2]], "two or more people"),
        ([[3, 3], [3, 3]], "the same"),
        ([[4, None], [4, 1]], "the same"),
        ([[1, 2], [3, None]], "only one unit"),
    ],
)
def test_undefined_alpha_says_why(raters, reason):
    found = agreement(table(*raters))
    assert (found.nominal, found.ordinal, found.interval, found.ordinal_ci) == (None,) * 4
    assert reason in found.undefined
