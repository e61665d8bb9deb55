"""The runner's tensors as PyTorch's, and a module's arguments and results as lists of them."""

from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch.channel import Message, Refusal

TORCH_NAMES = {
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp32": "float32",
    "fp64": "float64",
    "fp8_e4m3": "float8_e4m3fn",
    "fp8_e5m2": "float8_e5m2",
    "fp4_e2m1": "float4_e2m1fn_x2",
    "bool": "bool",
    **{name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")},
}
# An older PyTorch lacks some.
DTYPES = {name: getattr(torch, own) for name, own in TORCH_NAMES.items() if hasattr(torch, own)}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
# These lie two to a byte. The runner's shapes count their values, and PyTorch's their bytes.
PACKED = ("fp4_e2m1", "int4", "uint4")


def view_of(data: torch.Tensor, spec: Message) -> torch.Tensor:
    """One tensor of a block, from its bytes."""
    if spec["dtype"] in PACKED:
        return data.view(DTYPES.get(spec["dtype"], torch.uint8)).view(*spec["shape"][:-1], -1)
    return data.view(DTYPES[spec["dtype"]]).as_strided(spec["shape"], spec["strides"])


def views(memory: Any, block: Message) -> dict[str, torch.Tensor]:
    """The tensors of a block that is mapped as the buffer `memory`."""
    return {
        each["name"]: view_of(
            torch.frombuffer(memory, dtype=torch.uint8, count=each["bytes"], offset=each["offset"]),
            each,
        )
        for each in block["tensors"]
    }


def describe(tensor: torch.Tensor) -> Message:
    shape, dtype = list(tensor.shape), DTYPE_NAMES.get(tensor.dtype, str(tensor.dtype))
    if dtype in PACKED and shape:
        shape[-1] *= 2
    return {"shape": shape, "dtype": dtype}


def is_wide_float(tensor: torch.Tensor) -> bool:
    """PyTorch can do little with a float of 8 bits or fewer but convert it."""
    return bool(tensor.is_floating_point() and tensor.element_size() > 1)


def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view(torch.uint8)


def computable(tensor: torch.Tensor) -> torch.Tensor:
    """Itself, or if its type is too narrow to compute with, its bytes."""
    return as_bytes(tensor) if tensor.is_floating_point() and not is_wide_float(tensor) else tensor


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
