"""Draws the `random` inputs of a definition.

A definition says nothing of an input's values. They are standard normal, unless the name is one
that SOL-ExecBench gives other values to, since many references overflow or mean nothing otherwise.
"""

import re
from collections.abc import Callable

import torch

Shaping = Callable[[torch.Tensor], torch.Tensor]  # From standard normal values.

FP4_MIDPOINTS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)


def uniform(low: float, high: float) -> Shaping:
    return lambda noise: noise.uniform_(low, high)


def causal_mask(noise: torch.Tensor) -> torch.Tensor:
    return torch.full_like(noise, -torch.inf).triu(1)


SHAPINGS: dict[str, Shaping] = {
    "(x|text|drop|aspect_ratio|attention)_mask": lambda noise: (noise > 0).float(),
    "(rope_)?cos(_cached)?": torch.cos,
    "(rope_)?sin(_cached)?": torch.sin,
    r"(.*_)?(r?std|var|variance)\d*": lambda noise: noise.abs() + 0.1,
    "probs|(attn|attention|routing)_weights": lambda noise: noise.softmax(-1),
    "A": uniform(-1, -0.001),
    "A_log": uniform(-5, -1),
    "A_cumsum": lambda noise: noise.uniform_(-0.1, 0).cumsum(-1),
    "g": uniform(-5, 0),
}
WEIGHT_MATRIX = r"(weight|.*_(weights?|projs?|weight_matrix))\d*"


def shaping_of(name: str, shape: list[int], kind: str) -> Shaping | None:
    if kind == "gemm":  # Its A is no decay.
        return None
    if name in ("attention_mask", "causal_mask") and len(shape) > 1 and shape[-1] == shape[-2]:
        return causal_mask
    return next((each for pattern, each in SHAPINGS.items() if re.fullmatch(pattern, name)), None)


def is_plain(name: str, shape: list[int], kind: str) -> bool:
    return shaping_of(name, shape, kind) is None


def packed_fp4(noise: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    codes = torch.bucketize(noise.abs(), torch.tensor(FP4_MIDPOINTS)) + 8 * (noise < 0)
    return (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8).view(dtype)


def draw_input(name: str, shape: list[int], dtype: torch.dtype, kind: str) -> torch.Tensor:
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if not dtype.is_floating_point:
        limits = torch.iinfo(dtype)
        return torch.randint(max(limits.min, -1024), min(limits.max + 1, 1024), shape).to(dtype)
    noise = torch.randn(shape)
    if dtype.itemsize == 1:
        return packed_fp4(noise, dtype) if "float4" in str(dtype) else noise.clamp_(-2, 2).to(dtype)
    if shaping := shaping_of(name, shape, kind):
        return shaping(noise).to(dtype).clamp_(min=torch.finfo(dtype).min)
    if len(shape) > 1 and re.fullmatch(WEIGHT_MATRIX, name):
        noise /= shape[-1] ** 0.5
    return noise.to(dtype)
