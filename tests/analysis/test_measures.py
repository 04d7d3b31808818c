import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.bleu import sentence_bleu
from analysis.correlations import correlate
from analysis.query.ratings import _find_most_opposed_pairs
from tests.analysis.known import load


@pytest.mark.parametrize(
    ("answer", "references", "bleu"),
    [
        ("surfing", ["riding a wave", "surfing"], 100),
        ("Red bus.", ["red bus"], 100),
        ("No", ["no!"], 100),
        ("cat", ["dog"], 0),
        ("", ["dog"], 0),
        ("tennis", ["playing tennis"], 100 / math.e),  # the brevity penalty alone
    ],
)
def test_bleu_is_right_for_short_answers(answer, references, bleu):
    assert sentence_bleu(answer, references) == pytest.approx(bleu)


def test_there_is_no_bleu_without_references():
    assert sentence_bleu("cat", []) is None


@pytest.fixture
def ratings():
    rows = load("latin-2x2")[0].query("criterion == 'detail'")
    return rows.assign(bleu=rows["item"].str[1:].astype(int) % 7 * 10.0)


def test_correlations_match_scipy(ratings):
    found = correlate(ratings, "bleu")
    assert found.pearson == pytest.approx(stats.pearsonr(ratings["bleu"], ratings["score"]).statistic)
    assert found.spearman == pytest.approx(stats.spearmanr(ratings["bleu"], ratings["score"]).statistic)
    assert found.spearman_ci[0] < found.spearman < found.spearman_ci[1]
    assert (found.spearman_p < 0.05) == (np.prod(found.spearman_ci) > 0)


def test_a_condition_that_is_ahead_on_both_makes_no_correlation_within_conditions(ratings):
    second = ratings["condition"] == "superpixel"
    apart = ratings.assign(deletion=ratings["bleu"] + 500 * second, score=ratings["score"] + 4 * second)
    assert correlate(apart, "deletion").pearson > 0.8
    assert correlate(apart, "deletion", within_conditions=True).pearson == pytest.approx(
        correlate(ratings, "bleu").pearson, abs=0.01
    )
    constant = ratings.assign(deletion=0.1 + 0.2 * second)
    assert "the same" in correlate(constant, "deletion", within_conditions=True).undefined


def test_rating_the_same_items_again_does_not_narrow_the_interval(ratings):
    assert correlate(pd.concat([ratings] * 5), "bleu").pearson_ci == pytest.approx(
        correlate(ratings, "bleu").pearson_ci
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"bleu": None}, "references"), ({"bleu": 5.0}, "same for every"), ({"score": 2}, "the same")],
)
def test_an_undefined_correlation_says_why(ratings, change, reason):
    found = correlate(ratings.assign(**change), "bleu")
    assert found.pearson is None
    assert reason in found.undefined


@pytest.mark.parametrize(
    ("maps", "share"),
    [
        ([[1, -1], [5, -2]], 0),
        ([[1, 1, 0], [3, -1, -9]], 0.25),
        ([[1, 1], [2, 2], [-1, -1]], 1),
        ([[1, 0], [0, -1]], None),
        ([[1, 0]], None),
    ],
)
def test_the_opposed_share_by_hand(maps, share):
    condition = SimpleNamespace(recipe=SimpleNamespace(settings={}))
    explanations = [SimpleNamespace(answer="a", diagnostics={"map": each}) for each in maps]
    stimuli = [SimpleNamespace(entry_id=1, condition=condition, explanation=each) for each in explanations]
    pair = _find_most_opposed_pairs(stimuli).get(1)
    assert (pair and pair.opposed_share) == share
