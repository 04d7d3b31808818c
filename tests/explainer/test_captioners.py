"""Every adapter against transformers' own `generate`, on tiny models."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from explainer import UserError, explain, load_model
from explainer.captioners.base import Sight
from explainer.captioners.function import FunctionCaptioner
from explainer.hardware import choose_precision
from tests.support.tiny import QUESTIONS, save_tiny
from tests.support.toy import scene

IMAGES = [scene("red"), scene("blue", 0, 250).resize((90, 200)), Image.new("RGB", (160, 120)), scene("green", 11, 20)]


@pytest.fixture(scope="module", params=QUESTIONS)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def folder(architecture, tmp_path_factory):
    return save_tiny(architecture, tmp_path_factory.mktemp("model"))


@pytest.fixture
def question(architecture):
    return QUESTIONS[architecture]


@pytest.fixture
def load(folder):
    return lambda **options: load_model(folder, **{"precision": "float32", "max_tokens": 4} | options)


def plain_loop(architecture, folder, question, **decoding):
    model = getattr(transformers, architecture).from_pretrained(folder, dtype=torch.float32)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    for image in IMAGES:
        if architecture.startswith("Blip"):
            inputs, start = processor(images=image, text=question, return_tensors="pt"), 0
        else:
            text = f"<|im_start|>User:<image>{question}<end_of_utterance>\nAssistant:"
            inputs = processor(images=[image], text=text, do_image_splitting=False, return_tensors="pt")
            start = inputs.input_ids.shape[1]
        tokens = model.generate(**inputs, max_new_tokens=4, **decoding)[0, start:]
        yield processor.decode(tokens, skip_special_tokens=True).strip()


@pytest.mark.parametrize("beams", [1, 3])
def test_batched_answers_equal_the_plain_loop_the_blank_image_included(architecture, folder, load, question, beams):
    expected = list(plain_loop(architecture, folder, question, num_beams=beams))
    model = load(beams=beams)
    assert len(set(expected)) > 1
    assert model.generate(IMAGES, question) == expected
    assert model.generate(IMAGES[1:] * 3, question) == expected[1:] * 3  # the tower takes these in uneven parts
    assert [model.answer(image, question) for image in IMAGES] == expected


def test_tensors_get_the_answers_that_images_get(load, question):
    images = [image for image in IMAGES if image.size == (160, 120)]
    model = load()
    sight = Sight(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).to(model.device))
    assert model.reply(sight, question) == model.generate(images, question)
    assert model.reply(sight, question) == model.generate(images, question)  # now from the features that it left


def test_tensors_get_the_probabilities_that_images_get(load, question):
    noise = np.random.default_rng(0).integers(256, size=(2, 80, 96, 3), dtype=np.uint8)
    model = load(device="cpu")
    score = model.word_scorer(IMAGES[0], question)
    as_images = score(Sight([Image.fromarray(each) for each in noise]))
    assert score(Sight(torch.from_numpy(noise).permute(0, 3, 1, 2))) == pytest.approx(as_images, rel=1e-6)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_near_ties_in_reduced_precision_are_redone_in_float32(load, question, precision):
    model, exact = load(precision=precision), load().generate(IMAGES, question)
    for layer in model.twins[model.dtype].modules():  # far worse than rounding, so that answers do change
        if hasattr(layer, "weight") and layer.weight.dtype == model.dtype:
            layer.register_forward_hook(lambda layer, inputs, outputs: -outputs)
    model.near_tie = 0
    assert model.generate(IMAGES, question) != exact
    assert [model.answer(image, question) for image in IMAGES] == exact
    model.near_tie = np.inf
    assert model.generate(IMAGES, question) == exact


@pytest.mark.parametrize(("large_tower", "in_language_model"), [(0, torch.float32), (1, torch.bfloat16)])
def test_a_chat_model_with_a_large_tower_reduces_only_that(monkeypatch, tmp_path, large_tower, in_language_model):
    monkeypatch.setattr("explainer.captioners.chat.LARGE_TOWER", large_tower)
    folder = save_tiny("Idefics3ForConditionalGeneration", tmp_path)
    reduced, exact = (
        load_model(folder, device="cpu", precision=name, max_tokens=2) for name in ("bfloat16", "float32")
    )
    network, seen = reduced.twins[torch.bfloat16].model, {}
    layers = {
        "patches": network.vision_model.embeddings.patch_embedding,
        "tower": network.vision_model.encoder.layers[0].mlp,
        "language": network.text_model.layers[0].mlp,
    }
    for name, layer in layers.items():
        layer.register_forward_hook(lambda _, inputs, outputs, name=name: seen.update({name: outputs.dtype}))
    ours, expected = (model.word_scorer(IMAGES[0], "What?")(Sight(IMAGES)) for model in (reduced, exact))
    assert seen == {"patches": torch.float32, "tower": torch.bfloat16, "language": in_language_model}
    assert np.log(ours) == pytest.approx(np.log(expected), abs=0.2)


def test_word_probabilities_multiply_to_the_probability_that_generate_gave_the_answer(load, question):
    model = load()
    steps = []
    model._plain(IMAGES[0], question, logits_processor=[lambda _, s: steps.append(s) or s], **model._decoding())
    probabilities = model.word_scorer(IMAGES[0], question)(Sight(IMAGES[:1]))
    assert probabilities.shape == (1, len(model.answer(IMAGES[0], question).split()))
    assert probabilities.prod() == pytest.approx(np.prod([step.softmax(-1).max().item() for step in steps]), rel=1e-3)


def test_each_words_values_sum_to_the_gain_in_its_probability(load, question, toy_encoder):
    model, calls = load(), []
    result = explain(model, IMAGES[0], question, concepts=3, budget=10, words=True, progress=calls.append)
    whole, blank = model.word_scorer(IMAGES[0], question)(Sight([IMAGES[0], IMAGES[2]]))
    assert result.word_values.sum(axis=1) == pytest.approx(whole - blank, abs=0.02 * whole.max())
    assert calls[-1] == result.evaluations
    assert result.overlay().size != result.picture.size


def test_decoding_options_reach_the_reference_and_every_coalition(load, question, toy_encoder):
    result = explain(load(), IMAGES[0], question, regions="superpixel", rows=1, columns=2, max_tokens=1)
    assert {len(answer.split()) for answer in result.answers} <= {0, 1}


def test_a_missing_weight_is_an_error(folder, tmp_path):
    for path in folder.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    weights = load_file(tmp_path / "model.safetensors")
    del weights[next(name for name in weights if "fc1.weight" in name)]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match="lacks 1 of its weights"):
        load_model(tmp_path)


def test_a_model_that_brings_its_own_code_is_refused_unless_asked_for(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}')
    with pytest.raises(UserError, match="set remote_code"):
        load_model(tmp_path)


def test_the_batch_halves_until_it_fits():
    sizes = []

    def fussy(images, question):
        if len(images) > 5:
            raise torch.OutOfMemoryError
        sizes.append(len(images))
        return [str(image.width) for image in images]

    images = [Image.new("RGB", (width, 1)) for width in range(1, 41)]
    assert FunctionCaptioner(fussy).generate(images) == [str(width) for width in range(1, 41)]
    assert sizes == [4] * 10


@pytest.mark.parametrize(("features", "precision"), [({"avx512_bf16": True}, "bfloat16"), ({"avx2": True}, "float32")])
def test_a_cpu_uses_bfloat16_only_if_it_has_instructions_for_it(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert choose_precision(torch.device("cpu"), fits_float16=True) == precision
