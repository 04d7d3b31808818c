"""Made-up answers in the layouts that survey platforms export."""

import csv
import json
import random
import shlex
from argparse import ArgumentParser
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.management.options import add_table_options, table_layout
from analysis.ratings_file import Layout, read_ratings
from analysis.table import COLUMNS
from xaistudy.errors import UserError

ITEMS, CONDITIONS, CRITERIA = ["i1", "i2", "i10"], ["gradcam", "lime"], ["Clarity", "Detail"]
STIMULI = list(product(ITEMS, CONDITIONS))
CELLS = list(product(ITEMS, CONDITIONS, CRITERIA))
LABELS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
PEOPLE = range(4)
SCORES = {key: random.Random(str(key)).randint(1, 5) for key in product(PEOPLE, ITEMS, CONDITIONS, CRITERIA)}
EXPECTED = sorted((*key, score) for key, score in SCORES.items())
PATTERN = "{item}_{condition}_{criterion}"


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def list_ratings(evidence):
    """With the participants numbered in sorted order."""
    ratings = evidence.ratings.assign(participant=pd.factorize(evidence.ratings["participant"], sort=True)[0])
    return sorted(ratings[COLUMNS].itertuples(index=False, name=None))


def list_answers(person, format_score=str):
    return [format_score(SCORES[person, *cell]) for cell in CELLS]


def format_label(score):
    return LABELS[score - 1]


def build_qualtrics(*, as_text=False, headers=None, questions=None):
    metadata = ["StartDate", "Status", "Progress", "Finished", "ResponseId", "DistributionChannel"]
    others = ["i1_lime_First Click", "i1_lime_comment", "attention_check_1", "age", "Q_RecaptchaScore"]
    header = [*metadata, *(headers or map("_".join, CELLS)), *others]
    texts = ["Start Date", "Response Type", "Progress", "Finished", "Response ID", "Distribution Channel"]
    texts += [*(questions or ["How good, overall,\nis it?"] * len(CELLS)), *["Other"] * len(others)]
    normal, preview, spam, yes, no = (
        ("IP Address", "Survey Preview", "Spam", True, False) if as_text else (0, 1, 8, 1, 0)
    )
    responses = [(preview, yes, "R_x", 0), *((normal, yes, f"R_{n}", n) for n in PEOPLE)]
    responses += [(spam, yes, "R_y", 1), (normal, no, "R_z", 2)]
    format_score = format_label if as_text else str
    rows = [
        ["2026-05-01", status, 100, finished, key, "anonymous", *list_answers(n, format_score), 2.5, "Nice", 3, 30, 0.9]
        for status, finished, key, n in responses
    ]
    return [header, texts, [json.dumps({"ImportId": name}) for name in header], *rows]


def build_google_form():
    header = ["Timestamp", "Your age", *(f"Photo {i}: {c} [{q}]" for i, c, q in CELLS)]
    return [header, *(["2026/05/01 9:00:00 AM GMT+2", 30 + n, *list_answers(n, format_label)] for n in PEOPLE)]


def build_microsoft_form():
    header = ["ID", "Start time", "Completion time", "Email", "Name", *(f"{c} - {i} - {q}\xa0\n" for i, c, q in CELLS)]
    return [header, *([n + 1, "5/1/26 9:00", "5/1/26 9:10", "anonymous", "", *list_answers(n)] for n in PEOPLE)]


def build_mturk(answer_headers, format_answers):
    """`format_answers` maps the scores by criterion to the answer cells. Rows end before Approve and Reject."""
    header = ["HITId", "MaxAssignments", "WorkerId", "AssignmentStatus", "WorkTimeInSeconds", "Input.url", "Input.how"]
    assignments = [(f"W{n}", ["Approved", "Submitted"][n % 2], n) for n in PEOPLE] + [("W9", "Rejected", 0)]
    rows = [
        [
            "H",
            3,
            worker,
            status,
            4,
            item,
            condition,
            *format_answers({q: SCORES[n, item, condition, q] for q in CRITERIA}),
        ]
        for worker, status, n in assignments
        for item, condition in STIMULI
    ]
    return [[*header, *answer_headers, "Approve", "Reject"], *rows]


def build_mturk_with_slots():
    slots = dict(zip([1, 2, 3, 10, 11, 12], STIMULI, strict=True))
    header = ["WorkerId", "AssignmentStatus", *(f"Input.{name}{n}" for n in slots for name in ("image", "method"))]
    header += [f"Answer.{criterion}{n}" for n in slots for criterion in CRITERIA]
    rows = []
    for person in PEOPLE:
        order = random.Random(person).sample(STIMULI, len(STIMULI))
        scores = [SCORES[person, *stimulus, criterion] for stimulus in order for criterion in CRITERIA]
        rows.append([f"W{person}", "Approved", *(name for stimulus in order for name in stimulus), *scores])
    return [header, *rows]


def format_radio_buttons(scores):
    return [str(scores[criterion] == value).lower() for criterion in CRITERIA for value in range(1, 6)]


def format_task_answers(scores):
    return [json.dumps([{name: {str(n): n == score for n in range(1, 6)} for name, score in scores.items()}])]


EXPORTS = {
    "Qualtrics values": build_qualtrics(),
    "Qualtrics labels": build_qualtrics(as_text=True),
    "Qualtrics question texts": build_qualtrics(
        headers=[f"Q{index // 2 + 1}_{index % 2 + 1}" for index in range(len(CELLS))],
        questions=[f"Rate the user's $map - {i} - {c} - {q}" for i, c, q in CELLS],
    ),
    "Google Forms": build_google_form(),
    "Microsoft Forms": build_microsoft_form(),
    "MTurk": build_mturk([f"Answer.{name}" for name in CRITERIA], dict.values),
    "MTurk radio buttons": build_mturk(
        [f"Answer.{q}.{n}" for q in CRITERIA for n in range(1, 6)], format_radio_buttons
    ),
    "MTurk JSON": build_mturk(["Answer.taskAnswers"], format_task_answers),
    "MTurk slots": build_mturk_with_slots(),
    "other names": [["Rater", "Image ID", "System", "criterion", "score"], *EXPECTED],
    "words": [COLUMNS, *((*key, format_label(score)) for *key, score in EXPECTED)],
}


def get_printed_command(path, layout=None):
    with pytest.raises(UserError, match=": xaistudy analyze_ratings ") as error:
        read_ratings(path, layout or Layout(best="high"))
    return shlex.split(str(error.value).rpartition(": xaistudy analyze_ratings ")[2])


def read_with_arguments(arguments):
    parser = ArgumentParser()
    parser.add_argument("paths", type=Path, nargs="+")
    add_table_options(parser)
    options = vars(parser.parse_args(arguments))
    return read_ratings(options["paths"], table_layout(options))


@pytest.mark.parametrize("name", EXPORTS)
def test_the_printed_command_reads_the_export(tmp_path, name):
    evidence = read_with_arguments(get_printed_command(write_csv(tmp_path / "Ann's survey.csv", EXPORTS[name])))
    ratings = [(*unit, criterion.removeprefix("Answer."), score) for *unit, criterion, score in list_ratings(evidence)]
    assert ratings == [(n, f"Photo {i}" if name == "Google Forms" else i, *rest) for n, i, *rest in EXPECTED]
    assert evidence.scale.best == "high"


@pytest.mark.parametrize("name", ["Qualtrics values", "Microsoft Forms"])
def test_a_workbook_export_gives_the_same_ratings(tmp_path, name):
    rows = [row for row in EXPORTS[name] if "ImportId" not in str(row[0])]
    pd.DataFrame(rows).to_excel(tmp_path / "survey.xlsx", header=False, index=False)
    assert list_ratings(read_with_arguments(get_printed_command(tmp_path / "survey.xlsx"))) == EXPECTED


def test_the_notes_say_which_rows_and_columns_were_left_out(tmp_path):
    evidence = read_ratings(
        write_csv(tmp_path / "a.csv", build_qualtrics()), Layout(column_pattern=PATTERN, best="high")
    )
    assert evidence.notes == [
        "2 rows are left out as a preview, a test or spam (row 4, 9).",
        "1 row is left out as unfinished (row 10).",
        "Columns that were not used: i1_lime_comment, attention_check_1 and age.",
        "12 columns were read as ratings of 3 items. Conditions: gradcam and lime. Criteria: Clarity and Detail.",
    ]


def test_a_row_marked_for_rejection_is_left_out(tmp_path):
    rows = [["WorkerId", "item", "condition", "Answer.q", "Reject"], ["a", "i", "x", 4, ""], ["b", "i", "x", 1, "spam"]]
    evidence = read_ratings(write_csv(tmp_path / "batch.csv", rows), Layout())
    assert evidence.ratings["score"].tolist() == [4]
    assert "1 row is left out as rejected on MTurk (row 3)." in evidence.notes


def test_platform_columns_are_recognized_under_cleaned_names(tmp_path):
    header, *rows = build_qualtrics()
    header[3:5] = ["finished", "response_id"]
    assert (
        list_ratings(read_ratings(write_csv(tmp_path / "a.csv", [header, *rows]), Layout(column_pattern=PATTERN)))
        == EXPECTED
    )
    header = ["Worker Id", "assignment_status", "item", "condition", "score", "Reject"]
    rows = [["a", "Approved", "i", "x", 4, "NA"], ["b", "Rejected", "i", "x", 1, "NA"]]
    assert read_ratings(write_csv(tmp_path / "b.csv", [header, *rows]), Layout()).ratings["score"].tolist() == [4]


@pytest.mark.parametrize("label", ["Mean", ""])
def test_a_row_of_means_is_not_a_participant(tmp_path, label):
    rows = [["Timestamp", "1_a", "1_b"], ["today", 10, 50], ["today", 20, 70], [label, 15, 60]]
    with pytest.raises(UserError, match=r"row 4 .* a summary"):
        read_ratings(write_csv(tmp_path / "a.csv", rows), Layout(column_pattern="{item}_{condition}", ends=(0, 100)))


def test_the_status_of_another_tool_removes_no_row(tmp_path):
    rows = [[*COLUMNS, "ResponseId", "Status"], *([*row, 7, 1] for row in EXPECTED)]
    assert list_ratings(read_ratings(write_csv(tmp_path / "a.csv", rows), Layout())) == EXPECTED


def test_repeated_questions_are_read_through_the_template_of_a_column_map(tmp_path):
    rows = build_google_form()
    rows[0][2:] = [f"=How good, in {criterion}?" for *_, criterion in CELLS]
    arguments = get_printed_command(write_csv(tmp_path / "form.csv", rows))
    for message in ("wrote .*form-columns.csv", "fill them in"):
        with pytest.raises(UserError, match=message):
            read_with_arguments(arguments)
    template = pd.read_csv(tmp_path / "form-columns.csv", dtype=object)
    assert template["column"][3] == "'=How good, in Clarity? (2)"
    template.iloc[1:, 1:] = CELLS
    template.to_csv(tmp_path / "form-columns.csv", index=False)
    assert list_ratings(read_with_arguments(arguments)) == EXPECTED


def test_a_column_map_can_take_the_stimulus_from_other_columns(tmp_path):
    rows = [
        [f"answer.{q}{n}", f"{{Input.image{n}}}", f"{{Input.method{n}}}", q]
        for n in (1, 2, 3, 10, 11, 12)
        for q in CRITERIA
    ]
    layout = Layout(column_map=write_csv(tmp_path / "map.csv", [["column", *COLUMNS[1:4]], *rows]))
    assert list_ratings(read_ratings(write_csv(tmp_path / "a.csv", build_mturk_with_slots()), layout)) == EXPECTED


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["gone", "i", "a", ""]], "row 2: the table has no column 'gone'"),
        ([["x", "i", "a", ""], ["x", "i", "b", ""]], "row 3: lists 'x' again"),
        ([["x", "i", "", ""]], "'x' has no condition"),
        ([["x", "i", "a", ""], ["y", "i", "a", ""]], "repeats the rating of i"),
    ],
)
def test_a_wrong_column_map_is_refused(tmp_path, rows, message):
    layout = Layout(column_map=write_csv(tmp_path / "map.csv", [["column", *COLUMNS[1:4]], *rows]))
    with pytest.raises(UserError, match=message):
        read_ratings(write_csv(tmp_path / "a.csv", [["x", "y"], [1, 2]]), layout)


def test_between_subjects_takes_the_condition_from_a_column(tmp_path):
    rows = [["Timestamp", "Method", "img1_trust", "img2_trust"], ["t", "a", 10, 95], ["t", "b", 40, ""]]
    arguments = get_printed_command(write_csv(tmp_path / "a.csv", rows))
    assert arguments[1:] == [
        *["--column-pattern", "{item}_trust", "--column", "condition=Method", "--scale", "0-100", "--best", "high"]
    ]
    expected = [(0, "img1", "a", "score", 10), (0, "img2", "a", "score", 95), (1, "img1", "b", "score", 40)]
    assert list_ratings(read_with_arguments(arguments)) == expected


def test_no_pattern_is_advised_that_splits_the_names_of_all_conditions(tmp_path):
    header = [f"{item}_{condition}" for item in ITEMS for condition in ("grad_cam", "int_grad")]
    assert "--column-map" in get_printed_command(write_csv(tmp_path / "a.csv", [header, [1, 2, 3] * 2, [4, 5] * 3]))


def test_words_are_advised_as_scores_beside_a_column_of_numbers(tmp_path):
    rows = [[n, i, c, format_label(score), 30 + n] for n, i, c, criterion, score in EXPECTED if criterion == "Clarity"]
    path = write_csv(tmp_path / "a.csv", [[*COLUMNS[:3], "Clarity", "age"], *rows])
    assert list_ratings(read_with_arguments(get_printed_command(path))) == EXPECTED[::2]


def test_unknown_words_are_named_once_and_not_put_in_a_guessed_order(tmp_path):
    rows = [COLUMNS, *((*key, ["gut", "schlecht"][score % 2]) for *key, score in EXPECTED)]
    with pytest.raises(UserError, match=r"are words \('gut', 'schlecht'\).* --labels LOWEST \.\.\. HIGHEST$"):
        read_ratings(write_csv(tmp_path / "a.csv", rows), Layout())


def test_a_separator_inside_a_name_is_resolved_by_the_other_headers(tmp_path):
    rows = build_qualtrics(headers=["_".join(cell).replace("gradcam", "grad_cam") for cell in CELLS])
    evidence = read_with_arguments(get_printed_command(write_csv(tmp_path / "a.csv", rows)))
    assert list_ratings(evidence) == [(n, i, c.replace("gradcam", "grad_cam"), *rest) for n, i, c, *rest in EXPECTED]


@pytest.mark.parametrize(
    ("headers", "pattern", "message"),
    [
        (["img_1_a", "img_1_b"], "{item}_{condition}", "can read 'img_1_a' as item 'img', .* or as item 'img_1'"),
        (["1_a", "1_a"], "{item}_{condition}", "a second column like '1_a'"),
        (["1_a_x", "1_a_y"], "{item}_{condition}_*", "a second column like '1_a_x'"),
        (["1_a", "1_b"], "{item}-{condition}", "matches none of its question columns: '1_a' and '1_b'"),
        (["1_a", "1_b"], "{item}_{method}", "must use some of"),
        (["1_a", "1_b"], "{item}{condition}", "needs a separator"),
        (["1_a", "1_b"], "{item}_{criterion}", "has no condition"),
        (["_".join("a" * 400), "b"], PATTERN, "too many ways"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_pattern_that_is_ambiguous_or_does_not_fit_is_refused(tmp_path, headers, pattern, message):
    with pytest.raises(UserError, match=message):
        read_ratings(write_csv(tmp_path / "a.csv", [headers, [1, 2]]), Layout(column_pattern=pattern))


NAMES = st.lists(st.text("abé1,'\"$(", min_size=1, max_size=4), min_size=2, max_size=3, unique=True)


@settings(derandomize=True, max_examples=10, deadline=None, database=None)
@given(NAMES, NAMES, st.sampled_from(["_", " - ", "."]), st.randoms(use_true_random=True))
def test_a_pivoted_table_reads_back_as_its_ratings(tmp_path_factory, items, conditions, separator, rng):
    stimuli = list(product(items, conditions))
    scores = [[rng.choice(["", 1, 2, 3, 4, 5]) if index else 1 for index in range(len(stimuli))] for _ in PEOPLE]
    rows = [["participant", *map(separator.join, stimuli)], *([n, *scores[n]] for n in PEOPLE)]
    path = write_csv(tmp_path_factory.mktemp("wide") / "a.csv", rows)
    expected = [(n, *key, "score", x) for n in PEOPLE for key, x in zip(stimuli, scores[n], strict=True) if x]
    layout = Layout(column_pattern=f"{{item}}{separator}{{condition}}")
    assert list_ratings(read_ratings(path, layout)) == sorted(expected)


@pytest.mark.parametrize("code", [9, 99])
def test_no_wider_scale_is_advised_for_a_missing_value_code(tmp_path, code):
    rows = [
        [person, item, "ab"[item % 2], 1 + (person + item) % 5 if person else code]
        for person, item in product(range(9), range(4))
    ]
    write_csv(path := tmp_path / "ratings.csv", [["participant", "item", "condition", "clarity"], *rows])
    with pytest.raises(UserError, match=str(code)) as error:
        read_with_arguments([str(path)])
    assert "xaistudy analyze_ratings" not in str(error.value)


def test_a_condition_with_many_other_answers_is_never_dropped(tmp_path):
    def read_with(answer):
        rows = [[1 + person % 5, answer if person % 3 else 2] * 2 for person in range(9)]
        write_csv(path := tmp_path / "survey.csv", [["i1_a", "i1_b", "i2_a", "i2_b"], *rows])
        return read_ratings(path, Layout(column_pattern="{item}_{condition}"))

    assert read_with("Don't know").ratings["condition"].value_counts().to_dict() == {"a": 18, "b": 6}
    with pytest.raises(UserError, match="No idea"):
        read_with("No idea")
