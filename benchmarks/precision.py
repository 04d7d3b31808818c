"""How many answers to masked pictures change in reduced precision. It needs no CPU with instructions for that.

python benchmarks/precision.py PHOTOS [--model NAME] [--photos 32] [--pictures 6] [--precisions bfloat16 float16]

Each picture gets three questions. Every product takes its rounded operands, sums in float32 and
rounds the result, as the hardware does. So the errors are of the real size, but the time says nothing.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from generate import chosen_photos, masked_pictures, picture_parser
from record_games import QUESTIONS
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from explainer import load_model
from explainer.captioners.base import Sight

PRODUCTS = {"addmm", "bmm", "conv2d", "einsum", "linear", "matmul", "mm", "scaled_dot_product_attention"}


class ProductsInFloat32(TorchDispatchMode):
    """torch's own reduced products are eight times slower on such a CPU."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        first = next((each for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)), None)
        if operation.overloadpacket.__name__ not in PRODUCTS or first.dtype == torch.float32:
            return operation(*arguments, **options)
        arguments, options = tree_map_only(torch.Tensor, widened, (arguments, options))
        return operation(*arguments, **options).to(first.dtype)


def widened(tensor):
    return tensor.float() if tensor.is_floating_point() else tensor


@dataclass
class CountingSight(Sight):
    redone: int = 0

    def only(self, rows):
        self.redone += len(rows)
        return super().only(rows)


def answers(model, sight):
    return np.array([model.reply(sight, question) for question in QUESTIONS.values()])


def main():
    parser = picture_parser(__doc__, photos=32, pictures=6)
    parser.add_argument("--precisions", nargs="+", default=["bfloat16", "float16"])
    arguments = parser.parse_args()
    exact = load_model(arguments.model, device="cpu", precision="float32")
    models = [load_model(arguments.model, device="cpu", precision=name) for name in arguments.precisions]
    rng, total, differing, redone = np.random.default_rng(0), 0, Counter(), Counter()

    for photo in chosen_photos(arguments):
        pictures = masked_pictures(photo, exact, arguments.pictures, rng)
        expected = answers(exact, Sight(pictures))
        total += expected.size
        for model in models:
            name, sight = model.precision, CountingSight(pictures)
            with ProductsInFloat32():
                differing[name] += np.count_nonzero(answers(model, sight) != expected)
            redone[name] += sight.redone
            print(f"{name}: of {total} answers, {redone[name]} were redone and {differing[name]} differ", flush=True)


if __name__ == "__main__":
    main()
