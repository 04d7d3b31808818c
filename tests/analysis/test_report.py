import io
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from analysis import latex
from analysis.drawing import to_file
from analysis.export import Export
from analysis.figures import charts
from analysis.findings import findings
from analysis.results import analyze, to_json
from analysis.simulation import Design
from analysis.table import COLUMNS
from analysis.tables import tables
from study.score_model import Population
from tests.analysis.known import evidence, load, page_text, rows_of
from tests.support.programs import lacking, require
from xaistudy.storage.exports import write_export

RATINGS = load("latin-2x2")[0]
FORMULA, MARKUP = "=HYPERLINK(1)", r"[<script>$x_1$ & 50% \input{a} #ñ中😀"


def claims(results):
    return {each.topic: f"{each.claim} {each.detail}" for each in findings(results)}


def with_measures(ratings):
    """Items that people score low have a high BLEU and a small deletion area."""
    mean = ratings.groupby("item")["score"].transform("mean")
    odd = ratings["item"].isin(ratings["item"].unique()[::4])
    return ratings.assign(bleu=100 - 20 * mean, deletion=mean / 5, divergent=np.where(odd, "yes", "no"))


@pytest.fixture(scope="module")
def results():
    return analyze(evidence(with_measures(RATINGS), margin=0.4))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A whole export, in which names are as awkward as can be."""
    ratings = with_measures(RATINGS[RATINGS["criterion"] != "completeness"])
    ratings = ratings.replace({"dff": FORMULA, "detail": MARKUP}).assign(question_type="*-a_b", question="#N/A\x07")
    folder = tmp_path_factory.mktemp("export")
    write_export(folder, Export(evidence(ratings, simulated=True, margin=0.3)).files(), producer="a", private=False)
    return folder


def test_results_json_has_the_promised_keys(results):
    criterion = json.loads(to_json(results))["criteria"]["satisfaction"]
    assert criterion["conditions"]["dff"].keys() == {"n", "mean", "sd", "median", "counts", "quantiles"}
    assert criterion["alpha"].keys() >= {"nominal", "ordinal", "interval", "ordinal_ci"}
    (contrast,) = criterion["contrasts"]
    assert (contrast["a"], contrast["b"], contrast["better"]) == ("dff", "superpixel", "dff")
    assert 0 < contrast["ci"][0] < contrast["difference"] < contrast["ci"][1]
    assert contrast["p"] <= contrast["p_holm"] < 0.05
    assert contrast["log_odds"] > 2 * contrast["log_odds_se"]


def test_the_order_of_the_rows_changes_no_byte(results):
    shuffled = with_measures(RATINGS).sample(frac=1, random_state=0)
    assert to_json(analyze(evidence(shuffled, margin=0.4))) == to_json(results)


def test_the_findings_say_what_the_tests_show(results):
    said = claims(results)
    assert said["satisfaction"].startswith("dff was rated better than superpixel.")
    assert said["completeness"].startswith("dff and superpixel are equivalent to within 0.4 scale points.")
    assert said["Answer quality"].startswith("Answers closer to their references were rated better.")
    assert said["Faithfulness"].startswith("More faithful explanations were rated better.")
    assert results.divergent_items == 10
    assert results.criteria["detail"].subsets["divergent"]["yes"].conditions["dff"].n == 70


def test_turning_the_scale_round_changes_no_conclusion_and_mirrors_the_figures(results):
    turned = analyze(evidence(with_measures(RATINGS).assign(score=6 - RATINGS["score"]), "high", margin=0.4))
    assert [each.claim for each in findings(turned)] == [each.claim for each in findings(results)]
    assert claims(turned)["satisfaction"] == claims(results)["satisfaction"]
    assert [each.item for each in turned.best_items] == [each.item for each in results.best_items]
    assert results.best_items[0].item == RATINGS.groupby("item")["score"].mean().idxmin()
    ours, theirs = ({name: chart.figure.axes[0] for name, chart in charts(each).items()} for each in (results, turned))
    bars = [[(bar.get_x(), bar.get_width()) for bar in axes["scores"].patches] for axes in (ours, theirs)]
    assert bars[0] == bars[1]
    assert ours["scores"].patches[-6].get_width() == pytest.approx(92 / 280)  # on the right: dff's 1s on completeness
    assert (ours["effects"].get_title("right"), theirs["effects"].get_title("left")) == (
        "dff is better →",
        "← dff is better",
    )
    assert "better" in ours["correlations"].get_title("left")
    assert "better" in theirs["correlations"].get_title("right")
    assert "favours the condition named second" in tables(results)["contrasts"].caption
    assert "favours the condition named first" in tables(turned)["contrasts"].caption


def test_without_a_margin_a_large_p_claims_nothing():
    text = page_text(Export(evidence(RATINGS[RATINGS["criterion"] == "completeness"])).file("report.html").decode())
    assert "leave open whether dff or superpixel is better" in text
    assert not re.search("no (significant )?difference|on par\\b|equivalent|the same", text, re.IGNORECASE)


def test_an_assumed_direction_is_never_stated_as_fact(results):
    said = claims(replace(results, scale=replace(results.scale, assumed=True)))
    assert said["satisfaction"].startswith("dff was rated lower (better, if 1 is best) than superpixel.")


def test_many_conditions_are_summed_up_in_one_finding():
    design = Design.latin_square(24, 40, 4)
    scores = design.draw_scores(Population(effects=(0, 0, 0, -2.5)), 1, np.random.default_rng(0))[:, 0]
    said = claims(analyze(evidence(design.table(scores, "q"))))["q"]
    assert "3 of the 6 pairs" in said
    assert "c4 was rated better than c1, c2 and c3." in said


@pytest.mark.parametrize(
    ("query", "change", "reasons"),
    [
        ("score > 5", {}, ["there are no ratings"]),
        ("participant == 'p01'", {}, ["at least two participants", "two or more people"]),
        ("participant < 'p03'", {}, ["too few participants"]),
        ("item == 'i01'", {}, ["at least two items", "two items with different mean scores"]),
        ("condition == 'dff'", {}, ["only one condition"]),
        ("score > 0", {"score": 3}, ["no variation", "all scores are the same", "chance would agree as well"]),
    ],
)
def test_what_cannot_be_computed_is_said_with_its_reason(query, change, reasons):
    ratings = RATINGS.query(f"criterion == 'detail' and {query}").assign(**change)
    conditions = ["dff"] if "condition" in query else ["dff", "superpixel"]
    export = Export(evidence(ratings, criteria={"detail": ""}, conditions=conditions, margin=0.3))
    text = page_text(export.file("report.html").decode())
    assert [reason for reason in reasons if reason not in text] == []
    assert ratings.empty or "no rated item has references" in text
    assert not re.search(r"\b(nan|None|inf)\b", text + export.file("results.json").decode(), re.IGNORECASE)


def test_markup_stays_text_in_the_page_and_its_figures(exported, results):
    html = (exported / "report.html").read_text(encoding="utf-8")
    assert "<script" not in html
    assert MARKUP in page_text(html)
    assert not re.search(r'(src|href)="(?!data:|#)', html)
    renamed = replace(results, criteria={MARKUP: results.criteria["detail"]})
    assert r"&lt;script&gt;$x_1$" in to_file(charts(renamed)["scores"].figure, "svg").decode()


def test_a_formula_stays_text_in_csv_and_xlsx(exported):
    assert {row["condition"] for row in rows_of(exported / "ratings.csv")} == {f"'{FORMULA}", "superpixel"}
    book = load_workbook(io.BytesIO((exported / "ratings.xlsx").read_bytes()))
    cells = [cell for tab in book for row in tab.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} <= {"s", "n", "b"}
    assert FORMULA in {cell.value for cell in cells}
    assert book["ratings"].max_row == 1121


def test_the_codebook_explains_every_column(exported):
    explained = [row["column"] for row in rows_of(exported / "codebook.csv") if row["meaning"]]
    assert explained == list(rows_of(exported / "ratings.csv")[0])


def test_simulated_ratings_are_marked_in_every_text(exported):
    texts = [*exported.glob("*.txt"), *exported.glob("latex/*"), exported / "report.html"]
    assert [path.name for path in texts if "SIMULATED" not in path.read_text(encoding="utf-8")] == ["all.tex"]
    figures = {path.name for path in exported.glob("figures/*")}
    assert figures == {f"{a}.{b}" for a in ("scores", "effects", "agreement", "correlations") for b in ("pdf", "png")}


def test_the_latex_compiles_whatever_the_text(exported):
    alphabet = " ".join(map(chr, range(0x250)))
    with (exported / "latex/methods.tex").open("a", encoding="utf-8") as file:
        file.write(latex.paragraphs_source([alphabet, "‘’“”–—…"]))  # noqa: RUF001
    command = [require("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "-output-directory=..", "all.tex"]
    done = subprocess.run(command, cwd=exported / "latex", capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_the_page_fits_a_phone_and_passes_axe(exported, browser):
    from axe_playwright_python.sync_playwright import Axe

    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((exported / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert max(page.locator("td").evaluate_all("cells => cells.map(td => td.getBoundingClientRect().right)")) <= 390
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 4
    found = Axe().run(page, options={"runOnly": ["wcag2a", "wcag2aa"], "resultTypes": ["violations"]})
    assert found.violations_count == 0, found.generate_report()


@pytest.mark.slow
def test_figures_set_chinese_in_a_font_that_has_it(tmp_path, monkeypatch):
    if not subprocess.check_output([require("fc-list"), ":charset=8be6"]):
        lacking("a Chinese font")
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path))  # so that matplotlib lists the fonts afresh
    RATINGS[RATINGS["criterion"] == "detail"].assign(criterion="详细").to_csv(tmp_path / "ratings.csv", index=False)
    command = [sys.executable, "-m", "xaistudy", "analyze_ratings", tmp_path / "ratings.csv", "--out", tmp_path / "out"]
    subprocess.run(command, check=True)
    fonts = set(re.findall(rb"/FontName /\w+\+([A-Za-z]+)", (tmp_path / "out/figures/scores.pdf").read_bytes()))
    assert fonts - {b"DejaVuSans"}
    assert not any(font.startswith(b"LastResort") for font in fonts)


@pytest.mark.parametrize("seed", range(12))
def test_any_scrap_of_a_table_has_results_and_sentences(seed):
    generator = np.random.default_rng(seed)
    rows, sizes = generator.integers(1, 60), generator.integers(1, [7, 8, 4, 3])
    names = {name: generator.integers(0, size, rows).astype(str) for name, size in zip(COLUMNS[:4], sizes, strict=True)}
    measures = {"bleu": generator.choice([0, 50, np.nan], rows), "divergent": generator.choice(["yes", None], rows)}
    ratings = pd.DataFrame(names | measures).assign(score=generator.integers(1, generator.integers(2, 7), rows))
    found = analyze(evidence(ratings.drop_duplicates(COLUMNS[:4]), margin=0.5))
    text = f"{to_json(found)} {findings(found)} {tables(found)}"
    assert not re.search(r"\b(nan|None|inf)\b", text, re.IGNORECASE)
