"""The Python API, on toy models whose right explanation is known."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from explainer import UserError, explain
from explainer.recipe import Recipe
from explainer.result import Result
from tests.support.toy import ToyModel, name_the_square, scene

pytestmark = pytest.mark.usefixtures("toy_encoder")
GRID = {"regions": "superpixel"}
SIX = GRID | {"rows": 2, "columns": 3}


class Counting:
    """Its answer depends on every part of the picture."""

    def __init__(self):
        self.seen = []

    def __call__(self, images, question):
        self.seen += images
        cells = [np.asarray(image.convert("L").resize((4, 3), Image.Resampling.BOX)).ravel() for image in images]
        return [" ".join(f"w{i} " * (1 + i % 3) for i in np.flatnonzero(shown > 50)) or "nothing" for shown in cells]


def test_the_cell_that_decides_the_answer_gets_all_the_value():
    result = explain(name_the_square, scene("red", 6), **GRID, budget=64)
    assert (result.answer, result.baseline, result.evaluations) == ("a red square", 0, 64)
    assert result.values == pytest.approx(np.eye(12)[6], abs=0.02)


@pytest.mark.parametrize("estimator", ["adaptive", "priority", "monte_carlo"])
def test_values_sum_to_all_minus_none_where_none_hides_every_region(estimator):
    def model(images, question):
        return ["a dark room" if not np.asarray(image).any() else "a bright room" for image in images]

    result = explain(model, scene(), **GRID, estimator=estimator, budget=40)
    assert result.baseline == pytest.approx(2 / 3)
    assert result.values.sum() == pytest.approx(1 / 3)


def test_the_budget_caps_the_model_calls_and_each_answer_is_embedded_once(toy_encoder):
    model = Counting()
    result = explain(model, scene(), **GRID, budget=50)
    assert len(model.seen) == len({image.tobytes() for image in model.seen}) == 50
    assert sorted(toy_encoder.embedded) == sorted(set(result.answers))


def test_a_large_photo_is_answered_whole_and_masked_small():
    model = Counting()
    result = explain(model, scene().resize((2400, 1800)), **GRID, rows=1, columns=2)
    assert [image.size for image in model.seen] == [(2400, 1800)] + [(1024, 768)] * 3
    assert result.regions.masks.shape == (2, 768, 1024)


@pytest.mark.parametrize("fill", ["black", "mean", "blur"])
def test_hidden_pixels_get_the_fill_and_shown_ones_stay(fill):
    model, photo = Counting(), scene("red", 0)
    explain(model, photo, **GRID, rows=1, columns=2, fill=fill)
    pixels, blank = np.asarray(photo), np.asarray(model.seen[1])
    assert any((np.asarray(seen) == np.hstack([pixels[:, :80], blank[:, 80:]])).all() for seen in model.seen[2:])
    if fill == "blur":
        assert 120 < blank[20, 20, 0] < 220
        assert blank[-1, -1, 0] == 120
    else:
        assert np.abs(blank - (pixels.mean(axis=(0, 1)) if fill == "mean" else 0)).max() <= 0.5


def test_the_same_recipe_and_seed_give_the_same_regions_and_values():
    first, second = (explain(ToyModel(), scene(), concepts=5, budget=20, seed=3) for _ in range(2))
    assert first.record() == second.record()
    assert (first.regions.shading == second.regions.shading).all()


def test_tightening_asks_only_for_new_coalitions_and_loosening_gains_nothing():
    model = Counting()
    rough = explain(model, scene(), **GRID, budget=40)
    fine = explain(model, scene(), **GRID, budget=90, reuse=rough)
    assert (len(model.seen), fine.evaluations) == (90, 90)
    assert explain(model, scene(), **GRID, budget=40, reuse=fine).values == pytest.approx(rough.values)


def test_reusing_another_photos_answers_is_refused():
    with pytest.raises(UserError, match="same photo"):
        explain(name_the_square, scene("blue"), **SIX, reuse=explain(name_the_square, scene("red"), **SIX))


def test_reusing_the_answers_of_another_function_of_the_same_name_is_refused():
    earlier = explain(lambda images, question: ["a cat"] * len(images), scene(), **SIX)
    with pytest.raises(UserError, match="same photo, question, model"):
        explain(lambda images, question: ["a dog"] * len(images), scene(), **SIX, reuse=earlier)


def test_activations_with_the_channels_first_are_refused():
    model = Counting()
    model.activations = lambda image: np.asarray(image.resize((16, 16))).transpose(2, 0, 1)
    with pytest.raises(UserError, match="channels last"):
        explain(model, scene())


@pytest.mark.parametrize("seed", range(8))
def test_a_random_control_never_merely_swaps_the_regions_that_matter(seed):
    def both_ends(images, question):
        return ["yes" if np.asarray(image)[0, [0, -1]].all() else "no" for image in images]

    control = explain(both_ends, scene(), **GRID, rows=1, columns=4, control="random", seed=seed)
    assert control.values[[0, 3]].sum() < 0.6


def test_a_random_control_has_the_real_values_in_other_regions_at_no_cost():
    model = Counting()
    real = explain(model, scene(), **GRID, budget=40)
    control = explain(model, scene(), **GRID, budget=40, control="random", reuse=real)
    assert sorted(control.values) == sorted(real.values)
    assert (control.values != real.values).all()
    assert (explain(model, scene(), **GRID, budget=40, reuse=control).values == real.values).all()
    assert len(model.seen) == 40


def test_a_control_of_equal_values_is_flagged():
    def all_or_nothing(images, question):
        return ["yes" if np.asarray(image).all() else "no" for image in images]

    assert "shuffling" in explain(all_or_nothing, scene(), **SIX, control="random").diagnostics["flags"][0]
    assert not explain(name_the_square, scene("red", 0), **SIX, control="random").diagnostics["flags"]


def test_curves_run_over_hidden_area_and_tell_a_real_explanation_from_a_control():
    options = GRID | {"rows": 1, "columns": 4, "curves": True}
    real = explain(name_the_square, scene("red", 1), **options)
    assert real.curves["deletion"].hidden.tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert (real.diagnostics["deletion"], real.diagnostics["insertion"]) == pytest.approx((1 / 8, 7 / 8))
    control = explain(name_the_square, scene("red", 1), **options, control="random")
    assert control.diagnostics["deletion"] > 1 / 4


def colourfulness(image):
    return int(np.ptp(np.asarray(image), axis=-1).max())


def test_support_is_blue_and_indifference_is_grey():
    overlay = explain(name_the_square, scene("red", 0), **SIX).overlay()
    red, _, blue = overlay.getpixel((20, 20))
    assert blue > red + 100
    assert colourfulness(overlay.crop((80, 0, 160, 120))) == 0


def test_an_answer_that_hardly_depends_on_the_image_is_flagged_and_faint():
    def wordy(images, question):
        return ["the same " * 3 + answer.split()[-1] for answer in name_the_square(images, question)]

    result = explain(wordy, scene("red", 0), **SIX)
    assert result.diagnostics["flags"] == ["The answer hardly depends on the image."]
    assert 0 < colourfulness(result.overlay()) < 50


def test_an_explanation_led_by_the_leftover_is_flagged(tmp_path):
    np.save(tmp_path / "masks.npy", np.eye(12, dtype=bool)[:2].reshape(2, 3, 4))
    result = explain(name_the_square, scene("red", 7), regions="segments", files=tmp_path / "masks.npy")
    assert result.diagnostics["flags"] == ["The leftover has the highest value."]


def test_the_study_scale_keeps_a_weak_explanation_weak():
    strengths = [
        colourfulness(explain(name_the_square, scene("red", 0), **SIX, scale="study", full_colour=full).overlay())
        for full in (1, 2)
    ]
    assert strengths[1] == pytest.approx(strengths[0] / 2, abs=2)


def test_flat_shading_ignores_the_heatmap():
    def levels(shading):
        result = explain(ToyModel(), scene(), concepts=2, shading=shading)
        return len(np.unique(np.asarray(result.overlay())[44:76, 44:76].reshape(-1, 3), axis=0))

    assert levels("flat") <= 3 < levels("intensity")


def test_saving_writes_the_pictures_and_a_record_that_redraws_them(tmp_path):
    result = explain(ToyModel(), scene(), "Which $square$?", concepts=3, curves=True)
    result.save(tmp_path / "out")
    saved = {path.name for path in (tmp_path / "out").iterdir()}
    assert saved == {"explanation.png", "regions.png", "values.png", "hidden.png", "explanation.json"}
    record = json.loads((tmp_path / "out" / "explanation.json").read_text())
    again = Result.from_record(record, result.picture, result.regions)
    assert again.record() == record
    assert again.overlay().tobytes() == Image.open(tmp_path / "out" / "explanation.png").tobytes()


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"regions": "dff"}, "set backbone"),
        (GRID | {"rows": 5, "columns": 6, "estimator": "exact"}, "use fewer regions"),
        (GRID | {"words": True}, "words needs a transformers model"),
        (GRID | {"beams": 3}, "beams needs a transformers model"),
        (GRID | {"budgte": 30}, "did you mean 'budget'"),
        ({"regions": "segments", "files": "nowhere"}, "no such file or folder"),
    ],
)
def test_what_cannot_work_is_refused_before_any_model_call(options, remedy):
    model = Counting()
    with pytest.raises(UserError, match=remedy):
        explain(model, scene(), **options)
    assert not model.seen


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (lambda images: ["a"] * len(images), "must take a list of images and a question"),
        (lambda images, question, beams: ["a"] * len(images), "missing a required argument: 'beams'"),
        (lambda images, question: 3, "one string per image"),
        (3, "is not a function"),
    ],
)
def test_a_function_of_another_shape_is_told_the_right_one(model, remedy):
    with pytest.raises(UserError, match=remedy):
        explain(model, scene(), **GRID)


def test_the_paper_preset_sets_what_was_published_and_yields_to_own_settings():
    recipe = Recipe.parse({"preset": "paper"})
    assert (recipe.literal, recipe.estimator, recipe.budget, recipe.players) == (True, "priority", 2048, 11)
    grid = Recipe.parse(GRID | {"preset": "paper", "budget": 99})
    assert (grid.literal, grid.budget) == (False, 99)
    assert Recipe.parse(grid.model_dump()) == grid


def test_the_api_needs_no_django():
    code = "import sys; from explainer.shapley import estimate; import explainer.images; print('django' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
