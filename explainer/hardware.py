"""Which device to compute on, in which precision, and how many pictures at a time."""

from contextlib import AbstractContextManager

import torch

from explainer.schema import unknown_name
from xaistudy.errors import UserError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
MAX_GPU_BATCH = 2048
"""Many pictures share the fixed cost of each decoding step. The number is a guess, not timed on a GPU."""


def choose_device(name: str | None = None) -> torch.device:
    device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    if device.type == "cuda" and not torch.cuda.is_available():
        raise UserError(f"device {name!r} was asked for, but torch sees no GPU")
    return device


def choose_precision(device: torch.device, name: str | None = None, *, fits_float16: bool) -> str:
    """The cheapest precision that the device has instructions for. Emulated bfloat16 is far slower than float32."""
    if name:
        if name not in PRECISIONS:
            raise UserError(unknown_name("precision", name, PRECISIONS))
        return name
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        if fits_float16 and generation >= 7:  # as fast as bfloat16, with three more bits of mantissa
            return "float16"
        return "bfloat16" if generation >= 8 else "float32"
    features = torch.cpu.get_capabilities()
    native = device.type == "cpu" and (features.get("avx512_bf16") or features.get("amx_bf16"))
    return "bfloat16" if native else "float32"


def choose_batch_size(device: torch.device, on_cpu: int, gpu_bytes_per_picture: int) -> int:
    """A first guess, which is halved whenever memory runs out."""
    if device.type != "cuda":
        return on_cpu
    free, _ = torch.cuda.mem_get_info(device)
    return max(1, min(MAX_GPU_BATCH, free // gpu_bytes_per_picture))


def vision_batch_size(device: torch.device) -> int:
    """On a GPU, this bounds the memory of the tower's activations. A CPU is fastest while they fit in its cache."""
    if device.type == "cuda":
        return 128
    return 4 if torch.cpu.get_capabilities().get("avx512_f") else 1  # oneDNN's products gain a tenth from more rows


def strict_float32() -> AbstractContextManager[None]:
    """cuDNN rounds float32 convolutions to TF32 unless it is switched off."""
    return torch.backends.cudnn.flags(enabled=False)
