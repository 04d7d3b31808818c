"""Conditions whose explanations were made elsewhere."""

import io

import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image

from explainer import UserError, explain
from explainer.attributions import draw_attribution, read_attribution
from explainer.imported_recipe import ImportedRecipe
from explainer.models import Explanation
from explainer.rendering import attribution_map
from study.models import Study
from tests.support.manual import code_block
from tests.support.studies import Visitor
from tests.support.toy import ToyModel, scene
from xaistudy.storage.blobs import stored_path

MANUAL = "docs/your-own-data.md"
PHOTO = scene("red", 5)
GRID = np.zeros((3, 4), dtype=np.float32)
GRID[1, 1], GRID[2, 3] = 2, -1
CONDITIONS = '[conditions.cam]\nattributions = "cam"\n[conditions.lime]\npictures = "lime"\n'


def drawn(tmp_path, array, **settings):
    np.save(tmp_path / "map.npy", array)
    recipe = ImportedRecipe.parse({"attributions": ".", **settings})
    return np.asarray(draw_attribution(PHOTO, read_attribution(tmp_path / "map.npy", PHOTO.size), recipe)[0], dtype=int)


def blueness(pixels):
    return np.asarray(pixels, dtype=int)[..., 2] - np.asarray(pixels, dtype=int)[..., 0]


def stored(digest):
    return Image.open(io.BytesIO(stored_path(digest).read_bytes()))


def test_an_array_is_drawn_exactly_as_our_own_explanation_with_those_values(tmp_path, toy_encoder):
    result = explain(ToyModel(), PHOTO, "What?", regions="superpixel", rows=2, columns=2)
    array = attribution_map(result.regions, result.values, result.recipe)
    assert np.abs(array).max() > 0.4
    assert np.array_equal(drawn(tmp_path, array), result.overlay())


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(GRID.astype(np.float64) * 1e-9, id="tiny gradients"),
        pytest.param(GRID.astype(np.float16), id="float16"),
        pytest.param(GRID.astype(">i2"), id="big-endian integers"),
        pytest.param(np.asfortranarray(GRID), id="Fortran order"),
        pytest.param(GRID[None, None], id="a batch of one"),
        pytest.param(GRID.repeat(2, 0).repeat(2, 1) * np.array([3, -1, -1])[None, :, None, None], id="Captum"),
        pytest.param((GRID.repeat(2, 0).repeat(2, 1)[..., None] * np.array([3, -1, -1]))[None, ..., None], id="shap"),
        pytest.param(GRID.repeat(56, 0).repeat(42, 1), id="a model's square input"),
        pytest.param(GRID.repeat(400, 0).repeat(400, 1), id="larger than the photo"),
    ],
)
def test_arrays_of_any_resolution_and_layout_draw_the_same(tmp_path, array):
    expected = drawn(tmp_path, GRID, interpolation="nearest")
    assert np.abs(drawn(tmp_path, array, interpolation="nearest") - expected).max() <= 1
    assert np.sign(blueness(expected)[20::40, 20::40]).tolist() == np.sign(GRID).tolist()


def test_a_centre_crop_covers_the_middle_only(tmp_path):
    rows, columns = np.nonzero(blueness(drawn(tmp_path, np.ones((7, 7)), crop=0.5)))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (30, 89, 50, 109)


def test_on_the_study_scale_a_weak_map_is_pale(tmp_path):
    full = blueness(drawn(tmp_path, np.ones((2, 2))))[0, 0]
    assert blueness(drawn(tmp_path, np.ones((2, 2)), scale="study", full_colour=4))[0, 0] == pytest.approx(
        full / 4, abs=1
    )


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{"map": GRID}]), "not a whole .npy file of numbers"),
        (np.where(GRID, np.nan, 0), "NaN"),
        (np.zeros((5, 7, 7)), r"has the shape \(5, 7, 7\)"),
        (np.zeros(12), r"has the shape \(12,\)"),
        (np.zeros((0, 4)), r"has the shape \(0, 4\)"),
        (GRID.astype(complex), "not real numbers"),
        (np.asarray(PHOTO), "colour picture"),
        (np.zeros((160, 120)), "120 wide and 160 high, but the upright photo is 160 wide"),
    ],
)
def test_an_array_that_cannot_be_a_map_is_refused(tmp_path, array, cause):
    with pytest.raises(UserError, match=f"map.npy: .*{cause}"):
        drawn(tmp_path, array)


@pytest.fixture
def write(db, tmp_path):
    """Two photos, each with an array and a finished picture, and a study file over them."""
    for folder in ("cam", "lime"):
        (tmp_path / folder).mkdir()
    for name, cell in [("a", 5), ("b", 10)]:
        scene("red", cell).save(tmp_path / f"{name}.png")
        np.save(tmp_path / "cam" / f"{name}.npy", np.arange(12).reshape(3, 4) == cell)
        exif = Image.Exif()
        exif[0x0131] = "made by LIME"
        scene("green", cell).save(tmp_path / "lime" / f"{name}.JPG", exif=exif, quality=95)

    def write(sheet="image,answer\na.png,a red square\nb.png,007\n", conditions=CONDITIONS, head=""):
        head += '\ninstructions = "Bright areas mattered."'
        (tmp_path / "items.csv").write_text(sheet)
        (tmp_path / "s.toml").write_text(f'consent = "Yes?"\n{head}\n[source]\npath = "items.csv"\n{conditions}')
        return tmp_path / "s.toml"

    return write


def test_a_study_of_imported_explanations_runs_with_no_model(write, run, monkeypatch):
    monkeypatch.setattr("explainer.datasets.check_recipe", lambda *arguments: pytest.fail("a model was looked up"))
    assert "Next: run `xaistudy open_study s`" in run("load_study", write())
    run("open_study", "s")
    study = Study.objects.get()
    shown = {(each.entry.label, each.condition.name): each.explanation for each in study.stimuli.all()}
    assert {key: each.answer for key, each in shown.items() if key[0] == "b"} == {
        ("b", "cam"): "007",
        ("b", "lime"): "007",
    }
    row, column = np.unravel_index(blueness(stored(shown["b", "cam"].overlay)).argmax(), (120, 160))
    assert row // 40 * 4 + column // 40 == 10
    assert np.abs(np.asarray(stored(shown["b", "lime"].overlay), dtype=int) - scene("green", 10)).mean() < 2
    assert b"LIME" not in stored_path(shown["b", "lime"].overlay).read_bytes()
    assert shown["b", "cam"].photo == shown["b", "lime"].photo
    Visitor(run("invite", "s", "--count", "1").strip()).complete()
    assert study.result_ratings().count() == 6
    assert "imported attributions=cam: 2 explanations" in run("diagnose_explanations", "s")


def test_nobody_is_told_that_the_colours_of_finished_pictures_are_ours(write, run):
    path = write()
    path.write_text(path.read_text().replace("instructions =", "thanks ="))
    with pytest.raises(CommandError, match="instructions: the default ones say that blue"):
        run("load_study", path)
    run("load_study", write())
    run("open_study", "s")
    visitor, pages = Visitor(run("invite", "s", "--count", "1").strip()), []
    visitor.send(consent="yes")
    while visitor.step != "comments":
        pages.append(visitor.html)
        visitor.choose(1)
    assert len(pages) == 4
    assert not any("blue" in page or "Supports the answer" in page for page in pages)


def test_imported_answers_are_compared_with_the_references(write, run, toy_encoder):
    run("load_study", write("image,answer,references\na.png,red square,red square\nb.png,red,blue\n"))
    run("generate_explanations", "s")
    assert sorted(Study.objects.get().dataset.similarities().values()) == [0, 0, 1, 1]


def test_a_changed_array_or_answer_is_a_change(write, run, tmp_path):
    run("load_study", path := write())
    assert "Nothing changed" in run("load_study", path)
    before = dict(Explanation.objects.values_list("pk", "overlay"))
    np.save(tmp_path / "cam" / "a.npy", GRID)
    assert "conditions.cam: another file or answer for a\n" in run("load_study", path)
    assert (
        len(set(Study.objects.get().stimuli.values_list("explanation__overlay", flat=True)) - set(before.values())) == 1
    )
    assert before.items() <= dict(Explanation.objects.values_list("pk", "overlay")).items()
    run("open_study", "s")
    with pytest.raises(CommandError, match=r"explanations can no longer change.*another file or answer for b"):
        run("load_study", write("image,answer\na.png,a red square\nb.png,008\n"))


def test_different_answers_are_refused_unless_the_study_compares_models(write, run):
    sheet, conditions = (
        "image,answer,Other Model\na.png,red,red\nb.png,red,blue\n",
        CONDITIONS + 'answers = "Other model"',
    )
    with pytest.raises(
        CommandError, match=r"row 3: .*different answers to b \(cam: 'red', lime: 'blue'\).*compares_models"
    ):
        run("load_study", write(sheet, conditions))
    run("load_study", write(sheet, conditions, "compares_models = true"))
    assert "s is open" in run("open_study", "s")


def test_an_imported_answer_must_be_the_one_that_the_model_gives(write, run, toy_models):
    run(
        "load_study",
        write(conditions='[conditions.cam]\nattributions = "cam"\n[conditions.grid]\nregions = "superpixel"\nrows = 1'),
    )
    run("generate_explanations", "s")
    with pytest.raises(CommandError, match=r"different answers to b \(cam: '007', grid: 'a red square'\)"):
        run("open_study", "s")


def test_every_missing_or_doubtful_file_is_listed(write, run, tmp_path, home):
    (tmp_path / "cam" / "a.npy").unlink()
    (tmp_path / "lime" / "a.JPG").write_text("<html>")
    PHOTO.save(tmp_path / "lime" / "b.png")
    with pytest.raises(CommandError) as refusal:
        run("load_study", write("image,answer\na.png,red\nb.png,\n"))
    for cause in ["cam has no a.npy", "a.JPG: not a picture", "both b.JPG and b.png", "row 3: needs an answer"]:
        assert cause in str(refusal.value)
    assert not home.exists()


def test_a_map_named_after_a_photo_never_serves_another_question_about_it(write, run, tmp_path):
    sheet = "id,image,question,type,answer\n{},a.png,Where?,scene,x\n{},a.png,Why?,reason,x\n,b.png,Why?,reason,x\n"
    only = 'types = "reason"\n[conditions.cam]\nattributions = "cam"'
    with pytest.raises(CommandError, match="row 3: shares its photo's name with another item"):
        run("load_study", write(sheet.format("", ""), only))
    with pytest.raises(CommandError, match=r"cam has no why\.npy for"):
        run("load_study", write(sheet.format("where", "why"), only))
    np.save(tmp_path / "cam" / "why.npy", GRID)
    assert "2 items" in run("load_study", tmp_path / "s.toml")


def test_the_manuals_example_compares_imported_heatmaps_with_dff(db, run, tmp_path, toy_models, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("explainer.captioners.load_model", ToyModel)
    (tmp_path / "photos").mkdir()
    for cell in (0, 11):
        scene("red", cell).save(tmp_path / "photos" / f"{cell}.jpg", "PNG")  # JPEG would blur the toy's exact colours
    exec(code_block(MANUAL, "import csv"), {})
    (tmp_path / "compare.toml").write_text(code_block(MANUAL, "[conditions.dff]") + "concepts = 2")
    for line in code_block(MANUAL, "python occlude.py").splitlines()[1:]:
        printed = run(*line.split("#")[0].split()[1:])
    Visitor(printed.split()[0]).complete()

    study = Study.objects.get()
    assert set(study.result_ratings().values_list("trial__stimuli__condition__name", flat=True)) == {"occlusion", "dff"}
    for stimulus in study.stimuli.all():
        cells = blueness(stored(stimulus.explanation.overlay))[20::40, 20::40]
        assert (stimulus.explanation.answer, str(cells.argmax())) == ("a red square", stimulus.entry.label)
    assert "0 of 2 items diverge" in run("diagnose_explanations", "compare")


def test_model_masks_array_and_participant_share_one_upright_picture(write, run, tmp_path, toy_models):
    exif = Image.Exif()
    exif[0x0112], exif.get_ifd(0x8825)[2] = 6, (52.0, 5.0, 27.0)
    scene("red", 10).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "b.png", exif=exif)
    conditions = '[conditions.cam]\nattributions = "cam"\n[conditions.grid]\nregions = "superpixel"\nbudget = 32'
    run("load_study", write("image,answer\na.png,a red square\nb.png,a red square\n", conditions))
    run("generate_explanations", "s")
    cam, grid = Study.objects.get().stimuli.filter(entry__label="b").order_by("condition__position")
    for stimulus in (cam, grid):
        photo, overlay = stored(stimulus.explanation.photo), stored(stimulus.explanation.overlay)
        assert (blueness(photo)[20::40, 20::40].argmin(), blueness(overlay)[20::40, 20::40].argmax()) == (10, 10)
        assert (dict(photo.getexif()), dict(overlay.getexif())) == ({}, {})


def test_any_draw_can_be_listed_as_a_sheet_that_loads_as_the_same_items(write, run, tmp_path):
    sheet = (
        'id,image,question,reference 1,reference 2,tags,answer\n007,a.png,=1+1,a | b,c; d,"x,y",red\nNA,b.png,,,,,red'
    )
    path = write(sheet, '[conditions.cam]\nattributions = "not made yet"')
    run("list_items", path, "--out", tmp_path / "lists" / "items.xlsx")
    with pytest.raises(CommandError, match="exists already"):
        run("list_items", path, "--out", tmp_path / "lists" / "items.xlsx")
    run("load_study", write(sheet))
    path.write_text(path.read_text().replace("items.csv", "lists/items.xlsx"))
    assert "Nothing changed" in run("load_study", path)
