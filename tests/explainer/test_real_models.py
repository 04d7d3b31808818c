"""The real networks, from the hub."""

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image
from transformers import BlipForQuestionAnswering, BlipProcessor

from explainer import explain, load_model
from explainer.regions import find_regions
from tests.support.tiny import BLIP, SMOLVLM
from tests.support.toy import name_the_square, scene
from xaistudy.errors import UserError

# A cup near the left edge of a wide lawn: any crop to the centre loses it, and any padding moves it.
LAWN = Image.fromarray((np.tile(skimage.data.grass(), 2)[:360, :960, None] * [0.5, 0.9, 0.4]).astype(np.uint8))
LAWN.paste(Image.fromarray(skimage.data.coffee()).crop((100, 10, 480, 390)).resize((210, 210)), (15, 135))
CUP = np.zeros((360, 960), dtype=bool)
CUP[135:345, 15:225] = True


@pytest.fixture(scope="module")
def blip():
    return load_model(BLIP)


def test_the_tuned_path_gives_the_published_models_answer(blip):
    (answer,) = blip.generate([LAWN], "What is in the cup?")
    assert "coffee" in answer
    assert answer == blip.answer(LAWN, "What is in the cup?")


@pytest.mark.slow
def test_a_question_about_an_object_gives_the_highest_value_to_its_cell(blip):
    result = explain(blip, LAWN, "What is in the cup?", regions="superpixel", rows=1, columns=4)
    assert "coffee" in result.answer
    assert result.values.argmax() == 0
    assert result.values.sum() == pytest.approx(1 - result.baseline)
    assert result.answers[0] == blip.generate([Image.new("RGB", LAWN.size)], "What is in the cup?")[0]


@pytest.mark.slow
def test_a_question_about_an_object_gives_the_highest_value_to_its_dff_region(blip):
    photo = Image.fromarray(skimage.data.chelsea())
    result = explain(blip, photo, "What color are the cat's eyes?", budget=26)
    assert len(result.regions) == 11
    top = result.regions.masks[result.values.argmax()]
    assert top[[115, 135], [172, 318]].all()  # both pupils
    assert top.mean() < 0.2

    model, processor = BlipForQuestionAnswering.from_pretrained(BLIP), BlipProcessor.from_pretrained(BLIP)
    tokens = model.generate(**processor(photo, result.question, return_tensors="pt"), max_new_tokens=20)
    assert result.answer == result.answers[1] == processor.decode(tokens[0], skip_special_tokens=True)


def assert_finds_the_cup(regions, *, at_least=0.6):
    """The regions that lie mostly on the cup make up the cup."""
    found = regions.masks[[CUP[mask].mean() > 0.5 for mask in regions.masks]].any(axis=0)
    assert (found & CUP).sum() / (found | CUP).sum() > at_least


def test_dff_on_blips_own_backbone_finds_an_object_in_a_wide_photo(blip):
    assert_finds_the_cup(find_regions(LAWN, "dff", model=blip))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("dff", {"backbone": "microsoft/resnet-50"}),
        ("dff", {"backbone": "facebook/dinov2-small"}),
        ("dff", {"backbone": "facebook/dinov2-with-registers-small"}),
        ("segments", {}),
        ("boxes", {}),
    ],
    ids=str,
)
def test_every_backbone_family_finds_an_object_in_a_wide_photo(method, options):
    assert_finds_the_cup(find_regions(LAWN, method, **options))


@pytest.mark.slow
def test_a_chat_model_answers_describes_and_shows_its_backbone():
    model = load_model(SMOLVLM, precision="float32", max_tokens=12)
    images = [Image.fromarray(skimage.data.chelsea()), Image.new("RGB", (300, 300))]
    answers = model.generate(images, "What animal is this?")
    assert answers == [model.answer(image, "What animal is this?") for image in images]
    assert "cat" in answers[0].lower()
    assert "cat" in model.answer(images[0]).lower()
    assert_finds_the_cup(find_regions(LAWN, "dff", model=model))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_is_used_and_agrees_with_the_cpu(blip):
    assert blip.device.type == "cuda"
    on_cpu = load_model(BLIP, device="cpu", precision="float32")
    results = [explain(model, LAWN, "What is in the cup?", regions="superpixel", rows=1) for model in (blip, on_cpu)]
    assert results[0].answers == results[1].answers


def test_a_vision_model_is_refused_as_the_sentence_encoder():
    with pytest.raises(UserError, match="does not read text"):
        explain(name_the_square, scene(), regions="superpixel", encoder="facebook/dinov2-small")
