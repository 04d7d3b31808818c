import json
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainer import UserError
from explainer.items import Listing, check_items, hash_file
from explainer.problems import Problems
from explainer.sources import read_source
from explainer.sources.drawing import draw
from explainer.sources.options import Source
from tests.support.toy import scene


@pytest.fixture
def read(tmp_path):
    def read(path, **options):
        problems = Problems()
        items = check_items(*read_source(Source.parse({"path": path, **options}), tmp_path, 0, problems), problems)
        problems.raise_any()
        return items

    return read


def save_photos(folder, names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        scene("red", number % 12, shade=40 + 3 * number).save(folder / name)


def described(items):
    return [(item.path.name, item.question, *item.entry.values()) for item in items]


def test_a_folder_gives_its_photos_and_passes_over_the_rest(read, tmp_path):
    pillow_heif.register_heif_opener()
    accented = unicodedata.normalize("NFD", "Café au lait")
    save_photos(tmp_path / "photos", ["b.JPG", f"{accented}.webp", "a.HEIC", ".hidden.png", "maps/a.png"])
    for name in ("Thumbs.db", ".DS_Store", "._b.JPG", "desktop.ini", "notes.txt", "b.CR2"):
        (tmp_path / "photos" / name).write_text("no picture")
    assert [(item.label, item.question) for item in read("photos")] == [("a", ""), ("b", ""), ("Café au lait", "")]
    assert {item.question for item in read("photos", question="Why?")} == {"Why?"}


def test_subfolders_are_types(read, tmp_path):
    save_photos(tmp_path / "photos", ["cats/1.png", "cats/2.png", "cats/3.png", "dogs/1.png", ".git/1.png"])
    (tmp_path / "photos" / "dogs").rename(tmp_path / "kennel")
    (tmp_path / "photos" / "dogs").symlink_to(tmp_path / "kennel")
    (tmp_path / "kennel" / "back").symlink_to(tmp_path / "photos")
    with pytest.raises(UserError, match=r"holds no photos.*subfolders = true"):
        read("photos")
    assert [item.label for item in read("photos", subfolders=True)] == ["1", "2", "3", "1-2"]
    assert [item.question_type for item in read("photos", subfolders=True, count=2)] == ["cats", "dogs"]


def test_a_folder_loses_no_photo_in_silence(read, tmp_path):
    save_photos(tmp_path, ["a.png"])
    (tmp_path / "a copy.png").write_bytes((tmp_path / "a.png").read_bytes())
    (tmp_path / "raw.NEF").touch()
    (tmp_path / "empty.jpg").touch()
    with pytest.raises(
        UserError, match=r"raw\.NEF: .*as JPEG.*same photo and question as a copy.*empty\.jpg: not a pic"
    ):
        read(".")


ROWS = [
    ["id", "image", "question", "references", "tags", "credit", "licence"],
    ["007", "photos/Café.png", "What, exactly?", "a cup | a mug", "scene, indoors", "Ann", "CC BY"],
    ["NA", "photos/b.png", 'Is it "red"?', "4", "action", "", "CC0"],
]
ITEMS = [
    ("Café.png", "What, exactly?", "007", "scene", ["a cup", "a mug"], ["scene", "indoors"], "Ann", "CC BY"),
    ("b.png", 'Is it "red"?', "NA", "action", ["4"], ["action"], "", "CC0"),
]


def as_text(rows, separator=",", end="\n"):
    return "".join(separator.join('"' + cell.replace('"', '""') + '"' for cell in row) + end for row in rows)


@pytest.fixture
def sheet(tmp_path):
    save_photos(tmp_path, ["photos/Café.png", "photos/b.png"])

    def write(text):
        (tmp_path / "items.csv").write_bytes(text.encode())
        return "items.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(as_text(ROWS), id="clean"),
        pytest.param(as_text(ROWS, ";"), id="semicolons"),
        pytest.param(as_text(ROWS, "\t"), id="tabs"),
        pytest.param("\ufeff" + as_text(ROWS, end="\r\n"), id="Excel's CSV UTF-8"),
        pytest.param(as_text([[f" {head.upper()} " for head in ROWS[0]], *ROWS[1:]]), id="header case and spaces"),
        pytest.param(as_text([ROWS[0], [], ROWS[1], [""] * 7, ROWS[2], []]), id="empty rows"),
        pytest.param(as_text([["Items of study 2"], [], *ROWS]), id="title"),
        pytest.param(as_text(ROWS).replace("photos/", ".\\photos\\"), id="backslashes"),
        pytest.param(as_text(ROWS).replace("photos/b.png", "Photos/B.PNG"), id="case of a path"),
        pytest.param(as_text(ROWS).replace("a cup | a mug", "a cup\na mug"), id="a reference a line"),
        pytest.param(as_text(ROWS).replace("licence", "License"), id="American"),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_items(read, sheet, text):
    assert described(read(sheet(text))) == ITEMS


def test_a_workbook_with_numbers_in_it_gives_the_same_items(read, sheet, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Items"], ROWS[0], [7, *ROWS[1][1:]], [*ROWS[2][:3], 4.0, *ROWS[2][4:]]]:
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.save(tmp_path / "items.xlsx")
    assert described(read("items.xlsx")) == ITEMS


def test_lists_as_pandas_saves_them_are_lists(read, sheet):
    references = [["a cup; a mug", "it's tea"], np.array(["one", "two"])]
    table = pd.DataFrame({"image": ["Café.png", "b.png"], "references": references, "tags": [["x", "y"], []]})
    items = read(sheet(table.to_csv()), images="photos")
    assert [(item.references, item.tags) for item in items] == [(references[0], ["x", "y"]), (["one", "two"], [])]


def test_an_images_folder_beside_the_sheet_is_used_only_when_the_paths_need_it(read, sheet, tmp_path):
    (tmp_path / "photos").rename(tmp_path / "images")
    for text in ("image\nimages\\b.png", "image\nB.png"):
        assert read(sheet(text))[0].path == tmp_path / "images" / "b.png"
    with pytest.raises(Problems) as refusal:
        read(sheet("image\nimages/typo.png\nimages/b.png"))
    assert len(refusal.value.causes) == 1


def test_a_photo_copied_from_a_mac_is_found_by_its_typed_name(read, sheet, tmp_path):
    (tmp_path / "photos/Café.png").rename(path := tmp_path / unicodedata.normalize("NFD", "photos/Café.png"))
    assert read(sheet(as_text(ROWS)))[0].image_hash == hash_file(path)


def test_columns_can_have_other_names_and_a_reference_each(read, sheet):
    text = "Datei,Frage,Reference 1,Reference 2,Question Type,notes\nb.png,,one; two,three,count,blurry\n"
    [item] = read(sheet(text), images="photos", columns={"image": "datei", "question": "Frage"}, question="How many?")
    assert (item.question, item.references, item.question_type) == ("How many?", ["one; two", "three"], "count")


def test_a_semicolon_among_references_is_not_guessed_at(read, sheet):
    path = sheet("image,references\nphotos/b.png,a cup; a mug\n")
    with pytest.raises(UserError, match=r"items\.csv, row 2: .*source\.separator"):
        read(path)
    assert read(path, separator=";")[0].references == ["a cup", "a mug"]
    assert read(path, separator="|")[0].references == ["a cup; a mug"]


def test_every_bad_row_is_named(read, sheet):
    rows = [["a", "photos/b.png", "?"], ["b", "", "?"], ["c", "gone.png", "?"], ["a", "photos/b.png", "x" * 501]]
    with pytest.raises(Problems) as refusal:
        read(sheet(as_text([["id", "image", "question"], *rows, ["d", "photos/b.png", "?"], ["e", "b.png", "\0"]])))
    causes = sorted(cause.split(": ", 1) for cause in refusal.value.causes)
    assert [place for place, _ in causes] == [f"items.csv, row {number}" for number in (3, 4, 5, 5, 6, 7)]
    expected = ["no image", "no such photo", "has the id 'a'", "501 characters", "as items.csv, row 2", "not text"]
    assert all(words in cause for words, (_, cause) in zip(expected, causes, strict=True))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("image,questoin\nphotos/b.png,Why?", {}, "'questoin' meant to be 'question'"),
        ("photo,question\nphotos/b.png,Why?", {}, "no column named image; row 1 has 'photo'"),
        ("image,question\n", {}, "lists no items"),
        (as_text(ROWS), {"count": 3}, "count is 3, but there are 2 items"),
        (as_text(ROWS), {"licences": ["CC BI"]}, "unknown licence 'CC BI'"),
        (as_text(ROWS), {"types": "scene", "licences": "CC0"}, "0 items that pass the filters"),
        (as_text(ROWS), {"subfolders": True}, "subfolders is an option of folder sources"),
        (as_text(ROWS), {"images": "fotos"}, "fotos: no such folder"),
        (as_text(ROWS), {"format": "sheets"}, "did you mean 'sheet'"),
        (as_text(ROWS), {"cuont": 2}, "did you mean 'count'"),
        ("image\n" + "photos/b.png\n" * 10_001, {}, "has 10,001 items, and a study takes 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_meant_is_refused(read, sheet, text, options, cause):
    with pytest.raises(UserError, match=cause):
        read(sheet(text), **options)


def test_tags_and_licences_filter_the_draw(read, sheet):
    assert [item.label for item in read(sheet(as_text(ROWS)), tags="Indoors")] == ["007"]
    assert [item.label for item in read("items.csv", licences=["cc0"])] == ["NA"]


AXES = ("scene", "action", "rationale")


def hl_lines(names):
    return [
        json.dumps(
            {
                "file_name": name,
                "captions": {axis: [f"{axis} {n} of {name} " for n in range(3)] for axis in (*AXES, "object")},
                "confidence": {axis: [5.0, 4.0, float("nan")] for axis in AXES},
                "diversity": dict.fromkeys(AXES, 8.7),
            }
        )
        for name in names
    ]


@pytest.fixture
def hl(tmp_path):
    save_photos(tmp_path / "images", names := [f"COCO_train2014_{number:012}.jpg" for number in range(45)])
    (tmp_path / "annotations.jsonl").write_text("\n".join(lines := hl_lines(names)) + "\n")
    return lines


def test_hl_has_three_questions_a_photo_each_with_its_own_references(read, hl):
    items = read("annotations.jsonl")
    assert len(items) == 135
    assert [(item.label[-8:], item.question, item.references[2][:8]) for item in items[:3]] == [
        ("00-scene", "Where is the picture taken?", "scene 2 "),
        ("0-action", "What is the subject doing?", "action 2"),
        ("ationale", "Why is the subject doing it?", "rational"),
    ]
    assert all(item.references == [f"{item.question_type} {n} of {item.path.name}" for n in range(3)] for item in items)


def test_the_papers_draw_is_forty_photos_with_one_question_each(read, hl, tmp_path):
    items = read("annotations.jsonl", count=40)
    assert len({item.image_hash for item in items}) == 40
    assert sorted(Counter(item.question_type for item in items).values()) == [13, 13, 14]
    labels = {item.label for item in items}
    assert labels != {item.label for item in read("annotations.jsonl", count=40, seed=1)}
    (tmp_path / "annotations.jsonl").write_text("\n\n".join(reversed(hl)), encoding="utf-8-sig", newline="\r\n")
    assert labels == {item.label for item in read("annotations.jsonl", count=40)}


def test_damaged_lines_of_hl_are_named(read, hl, tmp_path):
    (tmp_path / "annotations.jsonl").write_text("\n".join([hl[0], hl[1].replace("action", "x"), hl[2][:50]]))
    with pytest.raises(UserError, match=r"line 2: .*captions\.action is missing; .*line 3: is not valid JSON"):
        read("annotations.jsonl")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.tuples(st.integers(0, 15), st.sampled_from("abcd")), min_size=2), st.integers(0, 99), st.data())
def test_a_draw_is_balanced_and_grows_by_adding(pairs, seed, data):
    listed = [Listing("", Path(), f"{photo}.png", question=kind, type=kind) for photo, kind in sorted(pairs)]
    count = data.draw(st.integers(1, len(listed) - 1))
    drawn = draw(listed, Source(path=".", count=count), seed)
    assert len(drawn) == count
    assert drawn < draw(listed, Source(path=".", count=count + 1), seed)
    have, got = Counter(item.type for item in listed), Counter(listed[index].type for index in drawn)
    assert all(got[kind] >= min(have[kind], max(got.values()) - 1) for kind in have)


def test_coco_keeps_captions_licences_and_credits(read, tmp_path):
    save_photos(tmp_path / "val2017", names := [f"{number:012}.jpg" for number in (9, 25, 30)])
    content = {
        "info": {"year": 2017},
        "licenses": [
            {"url": "u", "id": 1, "name": "Attribution-NonCommercial License"},
            {"id": 4, "name": "Attribution License"},
        ],
        "images": [
            {"license": licence, "file_name": name, "flickr_url": f"flickr/{name}", "height": 120, "id": int(name[:12])}
            for name, licence in zip(names, (4, 1, 4), strict=True)
        ],
        "annotations": [
            {"image_id": i, "id": len(text), "caption": text} for i, text in [(9, "A. "), (25, "B"), (9, "C\n")]
        ],
    }
    (tmp_path / "annotations").mkdir()
    (tmp_path / (path := "annotations/captions_val2017.json")).write_text(json.dumps(content))
    assert [item.references for item in read(path)] == [["A.", "C"], ["B"], []]
    assert described(read(path, licences="Attribution License", question="What?")) == [
        (names[0], "What?", names[0][:12], "", ["A.", "C"], [], f"flickr/{names[0]}", "Attribution License"),
        (names[2], "What?", names[2][:12], "", [], [], f"flickr/{names[2]}", "Attribution License"),
    ]
    content["annotations"] = [{"image_id": 9, "bbox": [0, 0, 1, 1]}]
    (tmp_path / path).write_text(json.dumps(content))
    with pytest.raises(UserError, match=r"is not COCO's captions.*annotations #1\.caption is missing"):
        read(path)


def write_vqa(folder, rows):
    questions = [{"image_id": key // 1000, "question": f"Question {key}?", "question_id": key} for key, *_ in rows]
    annotations = [
        {
            "question_type": "is the",
            "multiple_choice_answer": answers[0],
            "answers": [{"answer": each, "answer_confidence": "yes", "answer_id": n} for n, each in enumerate(answers)],
            "image_id": key // 1000,
            "answer_type": kind,
            "question_id": key,
        }
        for key, kind, answers in reversed(rows)
    ]
    head = {"info": {}, "license": {"name": "CC BY 4.0"}, "data_type": "mscoco", "data_subtype": "val2014"}
    (folder / "questions.json").write_text(json.dumps(head | {"task_type": "Open-Ended", "questions": questions}))
    (folder / "answers.json").write_text(json.dumps(head | {"annotations": annotations}))


VQA = [(42000, "yes/no", ["yes", "no", "yes"]), (42001, "yes/no", ["no"]), (73000, "number", ["2", "3"])]


@pytest.mark.parametrize(("photo", "options"), [("val2014/COCO_val2014_{}", {}), ("new/{}", {"images": "new"})])
def test_vqa_joins_its_questions_to_their_answers(read, tmp_path, photo, options):
    save_photos(tmp_path, [photo.format(f"{number:012}.jpg") for number in (42, 73)])
    write_vqa(tmp_path, VQA)
    items = read("questions.json", annotations="answers.json", **options)
    assert [
        (item.path.stem[-2:], item.question, item.label, item.question_type, item.references) for item in items
    ] == [
        ("42", "Question 42000?", "42000", "yes/no", ["yes", "no", "yes"]),
        ("42", "Question 42001?", "42001", "yes/no", ["no"]),
        ("73", "Question 73000?", "73000", "number", ["2", "3"]),
    ]
    drawn = read("questions.json", annotations="answers.json", count=2, **options)
    assert [item.question_type for item in drawn] == ["yes/no", "number"]


def test_vqa_files_that_do_not_belong_together_are_refused(read, tmp_path):
    write_vqa(tmp_path, [(1000, "other", ["red"])])
    (tmp_path / "answers.json").rename(tmp_path / "train.json")
    write_vqa(tmp_path, VQA)
    for options, cause in [
        ({}, "VQA's questions need source.annotations"),
        ({"annotations": "train.json"}, "answers none of the questions"),
        ({"annotations": "questions.json"}, "is not a file of VQA annotations"),
        ({"annotations": "gone.json"}, "gone.json: No such file"),
    ]:
        with pytest.raises(UserError, match=cause):
            read("questions.json", **options)


ANSWERS = ["kite"] * 7 + ["a kite; red", "bird", "kite"]
ANSWER_OBJECTS = [{"answer": text, "answer_confidence": "yes"} for text in ANSWERS]
CAPTIONS = ["A kite; it is red.", "A kite | a toy"]
QUESTION = {"question": "What is it?"}
KARPATHY = {"imgid": 0, "split": "test", "sentences": [{"tokens": ["a"], "raw": text} for text in CAPTIONS]}
GQA = {"imageId": "2354", "answer": "kite", "fullAnswer": "It is a kite.", "types": {"structural": "query"}}


@pytest.mark.parametrize(
    ("name", "document", "photo", "expected"),
    [
        pytest.param(
            "Annotations/val.json",
            [{"image": "v0.jpg", **QUESTION, "answers": ANSWER_OBJECTS, "answer_type": "other", "answerable": 1}],
            "val/v0.jpg",
            ("What is it?", "v0", "other", ANSWERS, [], ""),
            id="VizWiz",
        ),
        pytest.param(
            "aokvqa_v1p0_val.json",
            [{"split": "val", "image_id": 42, "question_id": "22jb", **QUESTION, "direct_answers": ANSWERS}],
            "val2017/000000000042.jpg",
            ("What is it?", "22jb", "", ANSWERS, ["val"], ""),
            id="A-OKVQA",
        ),
        pytest.param(
            "val_balanced_questions.json",
            {"05515": QUESTION | GQA},
            "images/2354.jpg",
            ("What is it?", "05515", "query", ["kite"], [], ""),
            id="GQA",
        ),
        pytest.param(
            "TextVQA_0.5.1_val.json",
            {
                "dataset_name": "textvqa",
                "data": [
                    {"image_id": "003a", "question_id": 0, **QUESTION, "answers": ANSWERS, "flickr_original_url": "u"}
                ],
            },
            "train_images/003a.jpg",
            ("What is it?", "0", "", ANSWERS, [], "u"),
            id="TextVQA",
        ),
        pytest.param(
            "dataset_coco.json",
            {"images": [{"filepath": "val2014", "filename": "c1.jpg", **KARPATHY}], "dataset": "coco"},
            "val2014/c1.jpg",
            ("", "c1", "", CAPTIONS, ["test"], ""),
            id="Karpathy",
        ),
        pytest.param(
            "metadata.jsonl",
            {"file_name": "x.jpg", "text": CAPTIONS[0]},
            "x.jpg",
            ("", "x", "", CAPTIONS[:1], [], ""),
            id="Hugging Face",
        ),
        pytest.param(
            "llava.jsonl",
            {"question_id": 3, "image": "x.jpg", "text": "What is it?"},
            "x.jpg",
            ("What is it?", "3", "", [], [], ""),
            id="LLaVA",
        ),
    ],
)
def test_published_data_sets_need_no_options(read, tmp_path, name, document, photo, expected):
    save_photos(tmp_path, [photo])
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(json.dumps(document))
    [item] = read(name)
    assert item.path.resolve() == tmp_path / photo
    assert described([item])[0][1:-1] == expected
    assert not item.cells.get("answer")  # GQA's ground truth is not the answer that an explanation is of


@pytest.mark.parametrize(
    ("name", "write_table"),
    [
        ("a.json", lambda table, path: table.to_json(path)),
        ("a.json", lambda table, path: table.to_json(path, orient="records", indent=2)),
        ("a.json", lambda table, path: table.to_json(path, orient="records", lines=True)),
        ("a.json", lambda table, path: table.to_json(path, orient="index")),
        ("a.json", lambda table, path: path.write_text(json.dumps(table.to_dict("list")))),
        ("a.jsonl", lambda table, path: table.to_json(path, orient="records", lines=True)),
        ("a.parquet", lambda table, path: table.to_parquet(path)),
    ],
)
def test_records_as_pandas_saves_them_give_the_items_of_the_sheet(read, sheet, tmp_path, name, write_table):
    table = pd.DataFrame(ROWS[1:], columns=ROWS[0]).assign(answer=["a cup", "four"])
    table = table.assign(references=[["a cup", "a mug"], ["4"]], tags=[["scene", "indoors"], ["action"]])
    write_table(table.rename(columns={"question": "Frage", "image": "Datei"}), tmp_path / name)
    items = read(name, columns={"question": "frage", "image": "Datei"})
    assert described(items) == ITEMS
    assert [item.cells["answer"] for item in items] == ["a cup", "four"]


def test_only_the_drawn_photos_are_extracted_from_a_parquet_file(read, tmp_path):
    save_photos(tmp_path / "originals", names := ["a.png", "b.png", "c.png"])
    contents = [(tmp_path / "originals" / name).read_bytes() for name in names]
    paths = [None, "../../b.png", "c.png"]
    images = [{"bytes": content, "path": path} for content, path in zip(contents, paths, strict=True)]
    pd.DataFrame({"image": images, "direct_answers": str(ANSWERS), "split": list("abc")}).to_parquet(
        tmp_path / "val.parquet"
    )
    items = read("val.parquet", tags=["a", "b"])
    assert [item.path.read_bytes() for item in items] == contents[:2]
    assert set((tmp_path / "val_images").rglob("*.png")) == {item.path for item in items}
    assert (items[1].label, items[1].references) == ("b", ANSWERS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"photo": "x.jpg"}]', "no field named image, only photo.*source.columns"),
        ("a.json", '{"train": [{"image": "a"}], "val": [{"image": "b"}]}', "under each of train, val"),
        ("a.json", '["x.jpg"]', "record 1: is 'x.jpg', not an object"),
        ("a.json", "[]", "lists no items"),
        ("a.json", "", "lists no items"),
        ("a.json", '[{"image": "a", "Image": "b"}]', "both the fields"),
        ("a.json", '[{"image": "a", "answers": [{"label": "b"}]}]', "record 1: a reference has the keys 'label'"),
        ("a.jsonl", '{"image": "a"}\n\n{"image": ', "not valid JSON.*line 3"),
        ("a.jsonl", '{"image": "a"}\n\n7\n', "line 3: is 7"),
        ("a.parquet", "image\nx.jpg", "not a readable Parquet file"),
    ],
)
def test_unusable_records_are_refused_with_their_cause(read, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=message):
        read(name)


def test_too_many_records_are_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr("explainer.sources.record_files.MAX_ROWS", 1)
    pd.DataFrame({"image": ["a", "b"]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(UserError, match="more than 1 records"):
        read("a.parquet")


def test_references_saved_as_objects_are_parsed_and_still_match_an_opened_study(read, sheet):
    cell = str([{"answer": "a kite", "answer_id": 1}, {"answer": "kite", "answer_id": 2}])
    [item] = read(sheet(as_text([["image", "references"], ["photos/b.png", cell]])))
    assert item.references == ["a kite", "kite"]
    assert item.get_frozen_entry([cell])["references"] == [cell]
    assert item.get_frozen_entry(["a kite"])["references"] == ["a kite", "kite"]


def test_all_vqa_answers_match_an_opened_study_that_stored_the_distinct_ones(read, tmp_path):
    save_photos(tmp_path, ["COCO_val2014_000000000042.jpg"])
    write_vqa(tmp_path, VQA[:1])
    [item] = read("questions.json", annotations="answers.json")
    assert item.get_frozen_entry(["yes", "no"])["references"] == ["yes", "no"]
    assert item.get_frozen_entry(["yes"])["references"] == ["yes", "no", "yes"]


def test_columns_can_name_nested_fields_and_a_ground_truth_answer(read, tmp_path):
    save_photos(tmp_path, ["42.jpg"])
    (tmp_path / "a.jsonl").write_text(json.dumps({"photo": {"id": 42}, "prompt": "Why?", "answer": "sun; heat"}))
    [item] = read("a.jsonl", columns={"image": "photo.id", "question": "prompt", "references": "answer"})
    assert (item.path.name, item.question, item.references, item.cells["answer"]) == (
        "42.jpg",
        "Why?",
        ["sun; heat"],
        "",
    )
