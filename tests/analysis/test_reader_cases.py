"""Tables that are easy to misread, with the options that a user would first try."""

import shlex

import krippendorff
import pandas as pd
import pytest
from django.core.management import CommandError

from analysis.table import CONTINUOUS, HALF_STEP
from tests.analysis.known import DATA
from tests.analysis.test_survey_exports import LABELS, get_printed_command, read_with_arguments

CASES = DATA.parent / "reader-cases"


def read_case(name, *options):
    return read_with_arguments([str(CASES / f"{name}.csv"), "--best", "high", *options])


def test_a_constant_column_adds_no_agreement():
    ratings = read_case("constant-column-as-criterion").ratings
    matrix = ratings.pivot(index="participant", columns=["item", "condition", "criterion"], values="score")
    assert abs(krippendorff.alpha(matrix, level_of_measurement="ordinal")) < 0.1


def test_rejected_assignments_do_not_count():
    evidence = read_case("mturk-rejected", "--column=item=Input.photo", "--column=condition=Input.method")
    approved = pd.read_csv(CASES / "mturk-rejected.csv").query("AssignmentStatus == 'Approved'")["Answer.clarity"]
    assert evidence.ratings["score"].mean() == approved.mean() == pytest.approx(4.4, abs=0.1)
    assert any(note.startswith("32 rows are left out as rejected") for note in evidence.notes)


def test_chinese_answers_have_a_bleu():
    scores = read_case("bleu-chinese").ratings.groupby("answer")["bleu"].first()
    assert scores["一只黑猫在沙发上睡觉"] == pytest.approx(71, abs=0.5)
    assert scores.min() < 10


def test_a_criterion_may_hold_a_comma():
    assert list(read_case("comma-in-criterion", "--criteria", "Clear, on the whole").criteria) == [
        "Clear, on the whole"
    ]


def test_long_headers_stay_as_typed():
    expected = pd.read_csv(CASES / "long-criterion-names.csv").columns[3:]
    assert set(read_case("long-criterion-names").criteria) == set(expected)


@pytest.mark.parametrize(
    ("name", "options", "step"), [("half-points", [], HALF_STEP), ("slider", ["--scale=0-100"], CONTINUOUS)]
)
def test_fine_scales_keep_their_scores(name, options, step):
    evidence = read_case(name, *options)
    assert evidence.scale.step == step
    assert sorted(evidence.ratings["score"]) == sorted(pd.read_csv(CASES / f"{name}.csv")["score"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("slider", ["--scale", "0-100"]),
        ("label-scores", ["--labels", *LABELS]),
        ("mturk-rejected", ["--column", "condition=Input.method", "--column", "item=Input.photo"]),
    ],
)
def test_the_printed_command_has_the_missing_options(name, expected):
    arguments = get_printed_command(CASES / f"{name}.csv")
    assert [argument for argument in arguments[1:] if argument not in ("--best", "high")] == expected
    assert len(read_with_arguments(arguments).ratings) >= 64


def test_the_printed_command_writes_the_report_of_two_surveys(run, tmp_path):
    survey = pd.read_csv(CASES / "one-row-per-person.csv", dtype=str)
    second_path, output_directory = tmp_path / "Ann's wave.csv", tmp_path / "my report"
    survey.assign(i0_a=[*survey["i0_a"][:2], *["1"] * (len(survey) - 2)]).to_csv(second_path, index=False)
    options = ["--best", "high", "--column", "participant=ResponseId", "--out", output_directory, "--margin", "0.5"]
    with pytest.raises(CommandError) as error:
        run("analyze_ratings", CASES / "one-row-per-person.csv", second_path, *options)
    run(*shlex.split(str(error.value).rpartition(": xaistudy ")[2]))
    ratings = pd.read_csv(output_directory / "ratings.csv")
    assert ratings["participant"].nunique() == 2 * (len(survey) - 2)
    first_response = ratings.query("participant == 'one-row-per-person/R_0'")["score"]
    assert first_response.tolist() == survey.iloc[2, 2:].astype(int).tolist()
    assert "--margin=0.5" in str(error.value)
