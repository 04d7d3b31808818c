import json
import random

import pandas as pd
import pytest
from django.core.management import CommandError

from analysis.export import Export
from analysis.ratings_file import Layout, read_ratings
from analysis.table import CONTINUOUS, HALF_STEP
from tests.analysis.known import DATA
from xaistudy.errors import UserError

HEADER = "participant,item,condition,criterion,score\n"
CLEAN = HEADER + "007,NA,a,clarity,4\n007,NA,a,detail,1\n7,NA,b,clarity,2\n7,NA,b,detail,5\n"
WIDE = "participant,item,condition,detail,clarity\n007,NA,a,1,4\n7,NA,b,5,2\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()[1:]]


@pytest.fixture
def read(tmp_path):
    def read(text, **layout):
        (tmp_path / "ratings.csv").write_bytes(text.encode())
        return read_ratings(tmp_path / "ratings.csv", Layout(**layout))

    return read


def rows(evidence):
    return evidence.ratings.astype(str).to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        (CLEAN, {}),
        ("\ufeffOur study\r\n\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n\r\n"), {}),
        (CLEAN.replace(",", "\t").replace(HEADER[:11], " Participant "), {}),
        (CLEAN.replace(",4", ",4.0"), {}),
        (CLEAN.replace(",", ";").replace(";4", ";4,0"), {}),
        (WIDE, {}),
        (WIDE.replace("\n", ",age\n", 1).replace("4\n", "4,3\n"), {"criteria": ["Detail", "clarity"]}),
        (WIDE.replace("\n", ",notes\n", 1).replace("4\n", "4,fine\n"), {}),
        (
            CLEAN.replace("participant", "Worker Id").replace("score", "x"),
            {"columns": {"participant": "Worker Id", "score": "X"}},
        ),
        (CLEAN.replace("item,condition", "condition,item"), {"columns": {"item": "condition", "condition": "item"}}),
    ],
)
def test_every_layout_gives_the_same_ratings(read, text, layout):
    assert rows(read(text, **layout)) == ROWS


def test_a_workbook_gives_the_same_ratings(tmp_path):
    table = pd.DataFrame(ROWS, columns=HEADER.strip().split(",")).astype({"score": float})
    table.to_excel(tmp_path / "ratings.xlsx", startrow=2)
    assert rows(read_ratings(tmp_path / "ratings.xlsx", Layout())) == ROWS


def test_all_problems_are_listed_at_once_with_their_rows(read):
    bad = "007,NA,a,clarity,4\n8,NA,a,detail,6\n8,NA,a,clarity,2.7\n,NA,a,detail,good\n9,NA,A,detail,1\n"
    with pytest.raises(UserError) as error:
        read(CLEAN + bad)
    for problem in (
        "ratings.csv: row 6: repeats the rating of NA by 007 in row 2",
        "row 7: detail '6' is not a whole or half point from 1 to 5",
        "row 8: clarity '2.7'",
        "row 9: detail 'good'",
        "row 9: the participant is empty",
        "row 10: the condition 'A' is also spelt 'a'",
        "--scale",
    ):
        assert problem in str(error.value)


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        (WIDE + "7,NA,b,4,4\n", {}, "row 4: repeats the rating of NA by 7 in row 3.*file of its own.*keep one$"),
        (CLEAN.replace("participant", "rater"), {}, "no column named participant.*--column"),
        (CLEAN.replace("score", "rating"), {}, "no column of scores.*--column score="),
        (CLEAN.replace("criterion", "aspect"), {}, "repeats.*--column criterion="),
        (CLEAN, {"columns": {"partcipant": "x"}}, "did you mean.*participant"),
        (CLEAN, {"columns": {"item": "score", "score": "score"}}, "two meanings"),
        (CLEAN, {"ends": (0, 1001)}, "within ±1,000"),
        (CLEAN, {"labels": ["a", "A"]}, "2 to 11 different labels"),
        (CLEAN, {"labels": ["a", "b"], "ends": (1, 5)}, "has 2 labels"),
        (CLEAN, {"criteria": ["clarty"]}, "--criteria: unknown column 'clarty'"),
        (CLEAN.replace("item", "item,item").replace("NA", "x,y"), {}, "names the column item twice"),
        (WIDE.replace("detail", "clarity"), {}, "names the column clarity twice"),
        (HEADER[:-1] + ",answer,references\n1,i,a,q,1,cat,dog; cat\n", {}, "row 2: its references hold a semicolon"),
        (CLEAN + "8,NA,a.,detail,1\n", {}, "row 6: the condition 'a.' is also spelt 'a'"),
        (WIDE.replace("clarity", "similarity"), {}, "row 2: similarity '4' is no cosine"),
        (HEADER[:-1] + ",practice\n1,i,a,q,1,TRUE\n1,j,a,q,1,FALSE\n", {}, "row 2: practice .* delete the row$"),
        (CLEAN, {"ends": (5, 1)}, "must rise"),
        (HEADER[:-1] + ",simulated\n1,i,a,q,1,True\n2,i,a,q,1,False\n", {}, "row 3: simulated ratings are mixed"),
        (HEADER[:-1] + ",pilot\n1,i,a,q,1,\n2,i,a,q,1,yes\n", {}, "row 3: pilot ratings are mixed"),
        (HEADER[:-1] + ",bleu\n1,i,a,q,1,inf\n", {}, "row 2: bleu 'inf' is not a number"),
        (
            "participant,item,condition,detail,year\n"
            + "".join(f"{n % 2},{n},a,{n // 2 + 1},{n % 2 + 1}\n" for n in range(6)),
            {},
            "year never changes within one participant.*--criteria",
        ),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(read, text, layout, message):
    with pytest.raises(UserError, match=f"(?i){message}"):
        read(text, **layout)


def test_nothing_is_left_out_in_silence(read):
    found = read("participant,item,condition,detail,clarity,notes\n1,i,a,1,,x\n2,i,a,NA,2,y\n", best="low")
    assert len(found.ratings) == 2
    assert found.notes == [
        "Columns that were read as criteria: detail and clarity.",
        "Columns that were not used: notes.",
        "2 scores are empty or NA, and left out (row 2, 3).",
        "The scale is taken to be 1 to 5, though no score is 5. If it is another, give --scale.",
    ]


def test_a_criterion_may_have_the_name_of_a_measure(read):
    found = read(WIDE.replace("clarity", "similarity"), criteria=["detail", "similarity"])
    assert (list(found.criteria), "similarity" in found.ratings) == (["detail", "similarity"], False)


def test_limits_are_enforced(read, monkeypatch):
    with pytest.raises(UserError, match="21 different values; the limit is 20"):
        read(HEADER + "".join(f"p,i,c{n},q,1\n" for n in range(21)))
    monkeypatch.setattr("analysis.data.reshaping.MAX_ROWS", 3)
    with pytest.raises(UserError, match="more than 3 ratings"):
        read(WIDE)


def test_bleu_comes_from_answers_and_references(read):
    found = read(HEADER[:-1] + ",answer,references\n1,i,a,q,1,Cat.,dog | cat\n1,j,a,q,1,cat,\n")
    assert found.ratings["bleu"].fillna(-1).tolist() == pytest.approx([100, -1])


@pytest.mark.parametrize("name", ["ratings.csv", "ratings.xlsx"])
def test_an_export_reads_back_with_its_scale(read, tmp_path, name):
    first = read(CLEAN.replace(",a,", ",=a,").replace(",5", ",-3"), ends=(-3, 4), best="high")
    (tmp_path / name).write_bytes(Export(first).file(name))
    second = read_ratings(tmp_path / name, Layout())
    assert (second.scale, rows(second), second.notes) == (first.scale, rows(first), [])


def test_a_public_export_renames_the_participants(read):
    assert Export(read(CLEAN), public=True).evidence.ratings["participant"].tolist() == ["p1", "p1", "p2", "p2"]


def test_the_command_needs_no_data_folder(run, tmp_path, home):
    printed = run("analyze_ratings", DATA / "krippendorff-2011/ratings.csv", "--out", tmp_path / "out")
    assert "1 is taken to be the best score" in printed
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert round(results["criteria"]["value"]["alpha"]["ordinal"], 3) == 0.815
    assert not home.exists()


@pytest.mark.parametrize("option", ["--scale=five", "--column=item", "--margin=9", "--margin=nan"])
def test_a_bad_option_is_named_and_nothing_is_written(run, tmp_path, option):
    with pytest.raises(CommandError, match=option.partition("=")[0]):
        run("analyze_ratings", DATA / "latin-2x2/ratings.csv", "--out", tmp_path / "out", option)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("last", ["Total,,,,12,,", "8,NA,a,detail,3,1,7"])
def test_the_row_that_states_another_scale_is_named(read, last):
    with pytest.raises(UserError, match="row 3: best_score and worst_score"):
        read(f"{HEADER.strip()},best_score,worst_score\n7,NA,a,detail,1,7,1\n{last}\n")


def build_table(seed=0, participants=tuple(f"p{index}" for index in range(6)), **columns):
    """Each keyword gives a column as a function of (participant index, item index, condition index)."""
    rng = random.Random(seed)
    records = [
        {"participant": participant, "item": f"i{item}", "condition": "ab"[condition], "clarity": rng.randint(1, 5)}
        | {name: compute(index, item, condition) for name, compute in columns.items()}
        for index, participant in enumerate(participants)
        for item in range(2)
        for condition in range(2)
    ]
    return pd.DataFrame(records)


@pytest.mark.parametrize("compute_weight", [lambda *_: 1, lambda index, *_: ["1", "1.0", ""][index % 3]])
def test_a_constant_column_is_no_criterion_unless_it_is_named(read, compute_weight):
    text = build_table(weight=compute_weight).to_csv(index=False)
    evidence = read(text)
    assert list(evidence.criteria) == ["clarity"]
    assert any("one value throughout" in note and "weight" in note for note in evidence.notes)
    assert list(read(text, criteria=["weight", "clarity"]).criteria) == ["clarity", "weight"]


@pytest.mark.parametrize(
    ("compute_value", "message"),
    [
        (lambda index, item, condition: 1 + item + 2 * condition, "never changes within one item and condition"),
        (lambda index, item, condition: 1 + (index + condition) % 2, "never changes within one participant and cond"),
        (lambda index, item, condition: 1 + (index + item + 2 * condition) % 4, "never repeats within one participant"),
        (
            lambda index, item, condition: 1 + index % 3 if item + condition else "",
            "never changes within one participant",
        ),
    ],
)
def test_a_column_that_describes_the_design_is_not_taken_for_a_criterion(read, compute_value, message):
    with pytest.raises(UserError, match=f"extra {message}.*--criteria"):
        read(build_table(extra=compute_value).to_csv(index=False))


@pytest.mark.parametrize("criteria", [[], ["clear", "on the whole", "Detail (1 = no)"]])
def test_headers_keep_their_case_and_commas(read, criteria):
    text = WIDE.replace("detail,clarity", '"Clear, on the whole",Detail (1 = no)')
    assert list(read(text, criteria=criteria).criteria) == ["Clear, on the whole", "Detail (1 = no)"]


def build_scores(scores):
    return HEADER + "".join(f'p{index},i,a,q,"{score}"\n' for index, score in enumerate(scores))


@pytest.mark.parametrize(
    ("scores", "layout", "expected", "step"),
    [
        (["1.0", "2,5", "5"], {}, [1, 2.5, 5], HALF_STEP),
        ([0, 45, 99.5], {"ends": (0, 100)}, [0, 45, 99.5], CONTINUOUS),
        ([0.13, 0.4, 0.91], {"ends": (0, 1)}, [0.13, 0.4, 0.91], CONTINUOUS),
        (["agree ", "Bad", "So-so.", "N/A", 2], {"labels": ["Bad", "So-so", "Agree"]}, [3, 1, 2, 2], 1),
        (["No", "Yes"], {"labels": ["No", "Maybe", "Yes"], "ends": (-1, 1)}, [-1, 1], 1),
        (["1 - Not at all", "Very (5)", "3", "2 (a bit)", "4=good"], {}, [1, 5, 3, 2, 4], 1),
    ],
)
def test_scores_may_be_words_half_points_or_slider_values(read, scores, layout, expected, step):
    evidence = read(build_scores(scores), **layout)
    assert (evidence.ratings["score"].tolist(), evidence.scale.step) == (expected, step)
    assert evidence.scale.labels == tuple(layout.get("labels", ()))


@pytest.mark.parametrize(
    ("scores", "layout"),
    [
        ([1, 2, "3-4"], {}),
        ([1, 2, "3 or 4"], {}),
        ([1, 2, 101], {"ends": (0, 100)}),
        (["a", "b", "c"], {"labels": "ab"}),
    ],
)
def test_a_score_that_is_not_on_the_scale_is_refused(read, scores, layout):
    with pytest.raises(UserError, match=f"row 4: q '{scores[2]}' is not"):
        read(build_scores(scores), **layout)


def test_references_are_parsed_as_in_an_item_sheet(read):
    cell = str([{"answer": "two kites"}, {"answer": "bird"}])
    evidence = read(f'{HEADER.strip()},answer,references\n1,i,a,q,1,2 kites,"{cell}"\n2,i,a,q,1,,"{cell}"\n')
    assert evidence.ratings["bleu"].fillna(-1).tolist() == [100, -1]


@pytest.fixture
def read_files(tmp_path):
    def read_files(*tables, **layout):
        paths = [tmp_path / f"wave{number}.csv" for number in range(1, len(tables) + 1)]
        for path, table in zip(paths, tables, strict=True):
            table.to_csv(path, index=False)
        return read_ratings(paths, Layout(**layout))

    return read_files


def test_the_people_of_several_files_are_kept_apart(read_files):
    waves = [build_table(1), build_table(2)]
    ratings = read_files(*waves).ratings
    assert ratings["participant"].unique().tolist() == [f"wave{n}/p{index}" for n in (1, 2) for index in range(6)]
    assert ratings["score"].tolist() == pd.concat(waves)["clarity"].tolist()


def test_a_platform_id_is_one_person_in_every_file(read_files):
    workers = ["A2XQ7R1BCD9ZT", "5f1a2b3c4d5e6f7a8b9c0d1e"]
    first, second = build_table(1, workers), build_table(2, workers)
    assert sorted(
        read_files(first, second.assign(item=second["item"] + "b")).ratings["participant"].unique()
    ) == sorted(workers)
    with pytest.raises(UserError, match="wave2: repeats the rating of i0"):
        read_files(first, second)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (build_table(1), "hold the same ratings"),
        (build_table(2).assign(best_score=7, worst_score=1), "scales differ"),
        (build_table(2).assign(pilot=True), "pilot ratings would be mixed"),
        (build_table(2).replace({"condition": {"a": "A"}}), "wave2: the condition 'A' is also spelt 'a'"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(read_files, second, message):
    with pytest.raises(UserError, match=message):
        read_files(build_table(1), second)


def test_a_later_export_that_includes_an_earlier_one_is_refused(read_files):
    table = pd.read_csv(DATA / "latin-2x2/ratings.csv")
    with pytest.raises(UserError, match="if one export includes the other"):
        read_files(table[table["participant"] == table["participant"][0]], table)


@pytest.mark.parametrize("has_second_header", [True, False])
def test_stacked_exports_do_not_merge_different_people(read, has_second_header):
    first = build_table(1, trial=lambda _, item, condition: 2 * item + condition).assign(best_score=1, worst_score=5)
    second = first.assign(item=first["item"] + "b")
    with pytest.raises(UserError, match=r"p0 .*give each export as a file of its own"):
        read(first.to_csv(index=False) + second.to_csv(index=False, header=has_second_header))
