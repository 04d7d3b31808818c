import csv
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from explainer import sheets
from explainer.sheets import read_sheet
from xaistudy.errors import UserError

CLEAN = "id,question type\n007,who\nNA,where\n"
CELLS = [{"id": "007", "question_type": "who"}, {"id": "NA", "question_type": "where"}]


def read(path, content=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_sheet(path, ["id", "question_type"])


def workbook(path, **tabs):
    book = Workbook()
    book.remove(book.active)
    for title, rows in tabs.items():
        tab = book.create_sheet(title)
        for row in rows:
            tab.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.replace("id,question type", " ID ,Question  Type"),
        "\ufeff" + CLEAN,
        "Study 1, as run in May\n\n" + CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",id,question type\n0,007,who\n1,NA,where",
        "id,question type\n007,who\n\ufeffid,question type\nNA,where\n",
    ],
)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, text):
    sheet = read(tmp_path / "sheet.csv", text)
    assert sheet.columns == ["id", "question_type"]
    assert [row.cells for row in sheet.rows] == CELLS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    sheet = read(tmp_path / "sheet.csv", 'Title\nid,question type\n1,"two\nlines"\n\n2\n')
    assert [(row.number, row.cells["question_type"]) for row in sheet.rows] == [(3, "two\nlines"), (5, "")]


def test_a_workbook_gives_its_cells_as_they_are_shown(tmp_path):
    path = tmp_path / "sheet.XLSX"
    rows = [["Title"], [], ["ID", "Question Type"], [7, "who"], ["NA", 4.0], [None], [1.5, None]]
    book = workbook(path, notes=[["Read me"]], data=rows)
    book["data"]["A4"].number_format = "000"
    book.save(path)
    found = [(row.number, *row.cells.values()) for row in read(path).rows]
    assert found == [(4, "007", "who"), (5, "NA", "4"), (7, "1.5", "")]


def test_a_second_sheet_of_data_is_never_passed_over(tmp_path):
    rows = [["id", "question type"], [1, "who"]]
    workbook(tmp_path / "sheet.xlsx", may=rows, june=rows)
    with pytest.raises(UserError, match="may, june all have the columns"):
        read(tmp_path / "sheet.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", None, "No such file"),
        ("a.csv", "", "has no header"),
        ("a.csv", "Title\nid;kind\n", "no column named question_type; row 2 has 'id', 'kind'"),
        ("a.csv", "id,question type,ID\n", "names the column id twice"),
        ("a.csv", CLEAN + "3,who, then\n4,a,b\n", "row 4 has more cells .* row 5 has more cells"),
        ("a.csv", CLEAN + '3,"who\n4,what\n', "row 4: .* quotation marks"),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", (CLEAN + "é,é").encode("cp1252"), "not UTF-8"),
        ("a.xlsx", CLEAN, "not an xlsx workbook"),
        ("a.xls", CLEAN, "save it as xlsx or CSV"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        read(tmp_path / name, content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 1), ("MAX_CELLS", 3), ("MAX_BYTES", 10)])
def test_limits_are_enforced(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(sheets, limit, value)
    with pytest.raises(UserError, match="more than"):
        read(tmp_path / "sheet.csv", CLEAN)


def test_a_small_workbook_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "sheet.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * 10**6))
    with pytest.raises(UserError, match="more than 1 MB"):
        read(tmp_path / "sheet.xlsx")


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text("ab ,;\t|\"'\n\\é", max_size=8).map(str.strip), max_size=5), st.sampled_from(",;\t"))
def test_whatever_pythons_csv_module_writes_is_read_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("sheet") / "sheet.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "question type"), *enumerate(texts)])
    assert [row.cells["question_type"] for row in read(path).rows] == texts


@pytest.mark.parametrize("separator", ",;\t")
def test_duplicate_headers_are_numbered_and_found_without_required_columns(tmp_path, separator):
    headers = ["Timestamp", "Clear,\nshort, true?", "Clear, short, true?", "Clear, short, true? (2)"]
    with (tmp_path / "form.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["Our survey"], headers, ["today", 1, 2, 3]])
    sheet = read_sheet(tmp_path / "form.csv", [], allow_duplicates=True)
    assert {sheet.headers[name]: text for name, text in sheet.rows[0].cells.items()} == {
        "Timestamp": "today",
        "Clear, short, true?": "1",
        "Clear, short, true? (3)": "2",
        "Clear, short, true? (2)": "3",
    }


def test_a_zipped_download_is_read_if_it_holds_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "form.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("My form.csv", CLEAN)
    assert [row.cells for row in read(path).rows] == CELLS
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(UserError, match="holds 2 CSV files"):
        read(path)
