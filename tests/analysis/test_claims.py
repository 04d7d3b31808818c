"""What the report says of awkward tables."""

import json
import re
from dataclasses import replace
from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from analysis.codebook import codebook
from analysis.datasheet import datasheet
from analysis.drawing import style
from analysis.figures import charts
from analysis.findings import findings
from analysis.methods import methods
from analysis.ratings_file import Layout, read_ratings
from analysis.results import analyze, to_json
from analysis.table import Scale
from analysis.tables import tables
from tests.analysis.known import DATA, evidence, load, render_text

RATINGS = load("latin-2x2")[0]
DETAIL = RATINGS[RATINGS["criterion"] == "detail"]


def read_case(path, ends=None, margin=None):
    return read_ratings(DATA.parent / f"{path}.csv", Layout(ends=ends, best="high"), margin)


def get_finding(results, topic):
    (finding,) = (finding for finding in findings(results) if finding.topic == topic)
    return f"{finding.claim} {finding.detail}"


def test_a_gap_between_criteria_is_not_reported_as_agreement():
    results = analyze(read_case("ratings/cases/pooled-alpha"))
    text = get_finding(results, "Agreement")
    assert text.startswith("Agreement between participants was not shown to be above chance on each criterion.")
    assert "0.80" not in text
    stored = json.loads(to_json(results))
    assert (round(stored["alpha"]["ordinal"], 2), stored["alpha"]["pooled"]) == (0.80, True)
    assert not stored["criteria"]["detail"]["alpha"]["pooled"]
    cells = {(criterion, part): alpha for criterion, part, _, alpha, *_ in tables(results)["agreement"].rows}
    assert cells["criteria pooled", "all ratings"].startswith("0.80 ")


def test_criteria_that_differ_in_agreement_are_named_apart():
    unanimous = DETAIL.assign(criterion="obvious", score=DETAIL["item"].str[1:].astype(int) % 5 + 1)
    text = get_finding(analyze(evidence(pd.concat([DETAIL, unanimous]))), "Agreement")
    assert text.startswith("Agreement between participants was low on detail; high on obvious.")


def test_ten_items_at_a_ceiling_do_not_show_equivalence():
    results = analyze(read_case("ratings/cases/equivalence-at-ceiling", margin=0.3))
    assert [contrast.verdict for _, contrast in results.family] == ["inconclusive"] * 3
    assert "too few items or participants to show that" in get_finding(results, "detail")


def test_an_interval_stays_within_what_the_scale_allows():
    rows = [("p1", "a", 1, 1), ("p2", "a", 5, 4), ("p3", "b", 5, 5), ("p4", "b", 1, 2)]
    ratings = pd.DataFrame(rows, columns=["participant", "condition", "i1", "i2"])
    ratings = ratings.melt(["participant", "condition"], var_name="item", value_name="score").assign(criterion="q")
    results = analyze(evidence(ratings))
    assert results.family[0][1].ci == (-4, 4)
    assert "covers every difference that the scale allows" in get_finding(results, "q")


def test_a_measure_of_one_condition_is_not_called_pooled():
    ratings = DETAIL.assign(deletion=DETAIL["item"].str[1:].astype(int).where(DETAIL["condition"] == "dff"))
    results = analyze(source := evidence(ratings))
    table = tables(results)["faithfulness"]
    assert [row[:3] for row in table.rows] == [["Deletion area", "detail", "dff only"]]
    assert "measured for dff only" in get_finding(results, "Faithfulness")
    text = f"{table.caption} {get_finding(results, 'Faithfulness')} {methods(source, results)}"
    assert not re.search("pooled|within conditions|insertion curve", text)


def test_one_wrong_answer_supports_no_claim_on_answer_quality():
    wrong = DETAIL["item"] == "i01"
    ratings = DETAIL.assign(vqa_accuracy=np.where(wrong, 0, 1.0), score=DETAIL["score"].mask(wrong, 5))
    results = analyze(evidence(ratings))
    assert get_finding(results, "Answer quality").startswith("The study cannot show whether")
    assert tables(results)["measures"].rows == [["VQA accuracy", "0.97", "0.97"]]
    assert [row[0] for row in tables(results)["answer-quality"].rows] == ["VQA accuracy"]


def test_the_methods_claim_no_analysis_that_could_not_be_made():
    source = evidence(DETAIL[DETAIL["participant"] == "p01"], margin=0.3)
    text = " ".join(methods(source, analyze(source)))
    assert "allowed no test" in text
    assert not re.search("quasi-F|Holm|Equivalence|Krippendorff", text)


def test_only_primary_contrasts_are_corrected_and_claimed():
    source = evidence(RATINGS, primary=[("detail", "dff", "superpixel")])
    results = analyze(source)
    (detail,), (satisfaction,) = (results.criteria[name].contrasts for name in ("detail", "satisfaction"))
    assert detail.p_holm == detail.p
    assert (satisfaction.p < 0.01, satisfaction.better, satisfaction.verdict) == (True, None, "exploratory")
    assert "rated" not in get_finding(results, "satisfaction")
    assert "over 1 primary contrast." in tables(results)["contrasts"].note
    assert "primary contrasts were dff against superpixel on detail;" in " ".join(methods(source, results))


def test_a_slider_has_quartiles_interval_alpha_and_no_ordinal_model():
    source = read_case("reader-cases/slider", (0, 100), margin=10)
    ratings, results = source.ratings, analyze(source)
    (criterion,) = results.criteria.values()
    assert "quartiles" in charts(results)["scores"].caption
    matrix = ratings.pivot(index="participant", columns=["item", "condition"], values="score")
    assert criterion.alpha.interval == pytest.approx(krippendorff.alpha(matrix, level_of_measurement="interval"))
    assert criterion.alpha.interval_ci[0] < criterion.alpha.interval < criterion.alpha.interval_ci[1]
    scores = ratings["score"][ratings["condition"] == "a"]
    assert criterion.conditions["a"].quantiles == scores.describe()["min":"max"].tolist()
    assert criterion.contrasts[0].p_equivalence is not None
    text = render_text(source)
    assert all(phrase in text for phrase in ("Min Q1 Q3 Max", "interval alpha", "Size of the scale 101"))
    assert not re.search(r"ordinal (alpha|metric)|cumulative-logit|\b(nan|None)\b", text)
    assert "A number from 0 to 100" in codebook({"ratings": ratings[["score"]]}, source)["meaning"].item()


def test_half_points_give_the_results_of_the_doubled_scores():
    halves = read_case("reader-cases/half-points")
    doubled = replace(halves, ratings=halves.ratings.eval("score = 2 * score"), scale=Scale(2, 10, "high"))
    (ours,), (expected,) = (analyze(source).criteria.values() for source in (halves, doubled))
    assert ours.conditions["a"].counts == expected.conditions["a"].counts
    assert ours.alpha.ordinal == pytest.approx(expected.alpha.ordinal)
    assert ours.ordinal_model.effects == pytest.approx(expected.ordinal_model.effects)
    assert ours.contrasts[0].p == pytest.approx(expected.contrasts[0].p)
    assert "1 1.5 2 2.5" in render_text(halves)


@pytest.mark.parametrize("suffix", ["", " WITH A VERY LONG NAME THAT SOMEBODY TYPED INTO A FORM"])
def test_long_names_do_not_overprint_or_leave_the_figures(suffix):
    ratings = read_case("reader-cases/long-criterion-names").ratings
    results = analyze(evidence(ratings.assign(condition=ratings["condition"] + suffix), "high"))
    for chart in charts(results).values():
        with style():
            FigureCanvasAgg(chart.figure).draw()
            (axes,) = chart.figure.axes
            titles = [child for child in axes.get_children() if re.search("[←→]", str(child))]
            texts = [*titles, *axes.get_yticklabels(), *(text for text in axes.texts if text.get_weight() == "bold")]
            boxes = [text.get_window_extent() for text in texts]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        assert all(box.x0 >= 0 and box.x1 <= chart.figure.bbox.x1 for box in boxes)
        assert set(results.criteria) <= {text.get_text() for text in texts}


def test_the_datasheet_follows_heds_3_and_the_methods_leave_out_the_departures():
    source = evidence(DETAIL)
    results = analyze(source)
    numbers = [answer.number for answer in datasheet(source, results)]
    assert numbers[-5:] == ["4.3.10", "4.3.11.1", "4.3.11.2", "4.3.12.1", "4.3.12.2"]
    assert "Cafagna" not in " ".join(methods(source, results))
