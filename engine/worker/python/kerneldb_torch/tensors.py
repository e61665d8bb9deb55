"""The runner's tensors as PyTorch's, and a module's arguments and results as lists of them."""

import math
from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch.channel import Message, Refusal

DTYPES = {
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "fp32": torch.float32,
    "fp64": torch.float64,
    "bool": torch.bool,
    "uint8": torch.uint8,
    "int8": torch.int8,
    "int16": torch.int16,
    "int32": torch.int32,
    "int64": torch.int64,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def views(memory: Any, block: Message) -> dict[str, torch.Tensor]:
    """The tensors of a block that is mapped as the buffer `memory`."""
    return {
        each["name"]: torch.frombuffer(
            memory,
            dtype=DTYPES[each["dtype"]],
            count=math.prod(each["shape"]),
            offset=each["offset"],
        ).view(each["shape"])
        for each in block["tensors"]
    }


def describe(tensor: torch.Tensor) -> Message:
    return {"shape": list(tensor.shape), "dtype": DTYPE_NAMES.get(tensor.dtype, str(tensor.dtype))}


def assemble(recipe: list[Message], tensor: Callable[[Message], torch.Tensor]) -> list[Any]:
    """Arguments from their recipe: each is {"tensor": name}, {"list"}, {"tuple"} or {"value"}."""

    def one(item: Message) -> Any:
        if "list" in item:
            return assemble(item["list"], tensor)
        if "tuple" in item:
            return tuple(assemble(item["tuple"], tensor))
        return tensor(item) if "tensor" in item else item["value"]

    return [one(item) for item in recipe]


def flatten(result: Any) -> list[torch.Tensor]:
    """The tensors in a result. A container's own methods are not called."""
    kind = type(result)
    if kind is torch.Tensor or kind is torch.nn.Parameter:
        if result.layout != torch.strided:
            raise Refusal("error", f"returned a tensor in {result.layout}; it must be dense")
        return [result]
    if result is None:
        return []
    for base, items in ((tuple, tuple.__iter__), (list, list.__iter__), (dict, dict.values)):
        if issubclass(kind, base):
            return [tensor for item in items(result) for tensor in flatten(item)]
    if issubclass(kind, torch.Tensor):
        raise Refusal(
            "violation",
            f"returned a {kind.__name__}, a subclass of Tensor, which could compute its values "
            "after the clock has stopped",
        )
    raise Refusal("error", f"returned a {kind.__name__}, where a tensor was expected")
