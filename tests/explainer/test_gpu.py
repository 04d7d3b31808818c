"""CUDA against the CPU, on tiny models. With a GPU, test_captioners.py runs on it too."""

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from explainer import explain, load_model
from explainer.captioners.base import Sight
from tests.support.tiny import QUESTIONS, save_tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PHOTO = Image.fromarray(skimage.data.chelsea())


@pytest.fixture(scope="module", params=QUESTIONS)
def tiny(request, tmp_path_factory):
    return save_tiny(request.param, tmp_path_factory.mktemp("model")), QUESTIONS[request.param]


def on_both(folder, **options):
    return load_model(folder, max_tokens=4, **options), load_model(
        folder, device="cpu", precision="float32", max_tokens=4
    )


def test_an_explanation_in_float32_is_the_one_that_the_cpu_gives(tiny, toy_encoder):
    folder, question = tiny
    ours, expected = (
        explain(model, PHOTO, question, concepts=5, estimator="exact", words=True)
        for model in on_both(folder, precision="float32")
    )
    assert len(set(expected.answers)) > 1
    assert ours.answers == expected.answers
    assert (ours.regions.masks != expected.regions.masks).mean() < 1e-4
    assert ours.word_values == pytest.approx(expected.word_values, abs=1e-3 * np.abs(expected.word_values).max())


def test_the_default_is_reduced_precision_on_the_gpu_and_repeats_itself(tiny, toy_encoder):
    folder, question = tiny
    gpu, cpu = on_both(folder)
    assert gpu.device.type == "cuda"
    assert gpu.precision != "float32"
    first, second = (explain(gpu, PHOTO, question, regions="superpixel", budget=64) for _ in range(2))
    assert first.answer == cpu.answer(PHOTO, question)
    assert first.answers == second.answers


def test_float32_is_not_rounded_to_tf32(tiny):
    folder, question = tiny
    scores = []
    for model in on_both(folder, precision="float32"):
        scores.append(model.word_scorer(PHOTO, question)(Sight([PHOTO] * 64)))
    assert np.log(scores[0]) == pytest.approx(np.log(scores[1]), abs=1e-4)


def test_the_batch_shrinks_when_the_gpu_really_runs_out_of_memory(tiny, toy_encoder):
    folder, question = tiny
    model = load_model(folder, precision="float32", max_tokens=4)
    options = {"regions": "superpixel", "rows": 2, "columns": 4, "estimator": "exact"}
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    expected = explain(model, PHOTO, question, **options)
    resting, peak, size = torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated(), model.batch_size
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (peak - resting) / 3
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert explain(model, PHOTO, question, **options).answers == expected.answers
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert model.batch_size < size
