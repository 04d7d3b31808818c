"""The paper's workload: 40 photos, exact values over 11 DFF regions and over the 3 x 4 grid, 245,760 answers.

PYTHONPATH=. python benchmarks/gpu_workload.py [--photos 40] [--budget N]

It needs neither Django nor a download: BLIP-VQA and MiniLM are built from their configurations, with random weights.
Such a model never ends an answer, so all are cut at 6 tokens, which the longest in a batch of real ones reaches.
The plain loop then answers a sample of the last explanation's pictures on the same device.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from plain_loop import plain_loop

from explainer import explain, load_model
from explainer.captioners.base import Sight
from explainer.masking import Masker

MINILM = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6, "num_attention_heads": 12}
TOKENS, SAMPLE = 6, 100
LOGIT_SPREAD = 20
"""Logits that spread this widely have about as many near-ties an answer as the trained model."""


def save_random_models(folder):
    """Return the folders of the explained model and of the sentence encoder."""
    torch.manual_seed(0)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = special + [f"w{number}" for number in range(30522 - len(special))]
    tokenizer = transformers.BertTokenizer(vocab={word: index for index, word in enumerate(words)})
    tokenizer.save_pretrained(folder / "encoder")  # before BLIP's processor marks it as its own
    config = transformers.BlipConfig(
        vision_config={"image_size": 384, "initializer_range": 0.02}, text_config={"num_attention_heads": 12}
    )
    blip = transformers.BlipForQuestionAnswering(config)
    head = blip.text_decoder.cls.predictions
    with torch.no_grad():
        head.transform.LayerNorm.weight *= LOGIT_SPREAD / head.decoder.weight.norm(dim=1).mean()
    blip.save_pretrained(folder / "blip")
    transformers.BlipProcessor(transformers.BlipImageProcessorPil(), tokenizer).save_pretrained(folder / "blip")
    transformers.BertModel(transformers.BertConfig(**MINILM)).save_pretrained(folder / "encoder")
    return folder / "blip", folder / "encoder"


def random_photo(rng):
    return Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize((640, 480))


def time_plain_loop(blip, device, result, rng):
    """(seconds an answer, answers, how many of them differ from those in `result`)"""
    loop, rows = plain_loop(str(blip), device, TOKENS), rng.permutation(len(result.answers))[:SAMPLE]
    pictures = Sight(Masker(result.picture, result.regions, "black", device)(result.coalitions[rows])).images()
    loop(pictures[:1], result.question)
    started = time.perf_counter()
    answers = loop(pictures, result.question)
    seconds = (time.perf_counter() - started) / len(rows)
    return seconds, len(rows), sum(answer != result.answers[row] for row, answer in zip(rows, answers, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=40)
    parser.add_argument("--budget", type=int, help="evaluations an explanation, for a quick run (default: all)")
    arguments = parser.parse_args()
    sampling = {"estimator": "priority", "budget": arguments.budget} if arguments.budget else {"estimator": "exact"}
    rng, question = np.random.default_rng(0), "w1 w2 w3 w4 w5 w6"

    with tempfile.TemporaryDirectory() as folder:
        blip, encoder = save_random_models(Path(folder))
        model = load_model(blip, max_tokens=TOKENS)
        explain(model, random_photo(rng), question, regions="superpixel", rows=1, columns=2, encoder=encoder)
        started, answers = time.perf_counter(), 0
        for photo in (random_photo(rng) for _ in range(arguments.photos)):
            for regions in "dff", "superpixel":
                result = explain(model, photo, question, regions=regions, encoder=encoder, **sampling)
                answers += result.evaluations
        seconds, on_gpu = time.perf_counter() - started, model.device.type == "cuda"
        device = torch.cuda.get_device_name() if on_gpu else "the CPU"
        print(f"{answers:,} answers in {seconds:.1f} s on {device}, in {model.precision}, with random weights")
        if on_gpu:
            print(f"peak memory: {torch.cuda.max_memory_allocated() / 1e9:.1f} GB")
        plain, count, differing = time_plain_loop(blip, model.device, result, rng)

    print(f"plain loop: {1000 * plain:.1f} ms an answer, {plain * answers / seconds:.1f} times as long")
    print(f"answers that differ: {differing} of {count}")


if __name__ == "__main__":
    main()
