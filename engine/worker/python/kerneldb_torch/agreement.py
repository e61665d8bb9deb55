"""Compares outputs on the GPU, in the reference's process, so that right ones never leave it.

The rule is that of CompareValue in engine/measure/comparison.cc. This can only pass outputs: at the
first doubt the runner fetches them and judges for itself.
"""

import math
from collections.abc import Iterator

import torch

from kerneldb_torch.channel import Message
from kerneldb_torch.tensors import PACKED, describe

PIECE = 1 << 25  # Elements at a time, so that their copies in float64 take little memory.


def pieces(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    return (piece.double() for piece in tensor.reshape(-1).split(PIECE))


def magnitude(tensor: torch.Tensor) -> Message:
    squares = count = largest = 0.0
    for piece in pieces(tensor):
        squares += torch.linalg.vector_norm(piece.nan_to_num(0, 0, 0)).item() ** 2
        count += piece.isfinite().sum().item()
        largest = max(largest, piece.abs().nan_to_num_(0).max().item())
    return {"squares": squares, "count": int(count), "largest": largest}


def agreement(expected: list[torch.Tensor], outputs: list[torch.Tensor], rule: Message) -> Message:
    """The reply to `agree`. It is empty unless every element is within the tolerance."""
    if any(describe(each)["dtype"] in PACKED for each in expected):
        return {}
    magnitudes = [magnitude(each) for each in expected]
    absolute_error = relative_error = 0.0
    for right, given, size in zip(expected, outputs, magnitudes, strict=True):
        if not math.isfinite(size["squares"]):
            return {}
        rms = math.sqrt(size["squares"] / max(size["count"], 1)) or rule["rms_of_zeros"]
        floor, relative = rule["absolute"] + rule["of_rms"] * rms, rule["relative"]
        if not right.is_floating_point():
            floor = relative = 0
            if not torch.equal(right.to(given.device), given):  # A double may not tell them apart.
                return {}
        for wanted, found in zip(pieces(right.to(given.device)), pieces(given), strict=True):
            # Only an equal value matches an infinite one, and NaN matches nothing.
            error = (found - wanted).abs_().masked_fill_(found == wanted, 0)
            scale = wanted.abs().nan_to_num_(0, 0, 0)
            if not (error <= floor + relative * scale).all():
                return {}
            absolute_error = max(absolute_error, error.max().item())
            relative_error = max(relative_error, error.div_(scale).nan_to_num_(0, 0).max().item())
    return {
        "magnitudes": magnitudes,
        "absolute_error": absolute_error,
        "relative_error": relative_error,
    }
