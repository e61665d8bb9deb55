"""A function that solves a definition, as a module. It may be built from C++ or CUDA."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from kerneldb_torch.channel import Message
from kerneldb_torch.definition import in_order
from kerneldb_torch.settings import Settings
from kerneldb_torch.tensors import PACKED, as_bytes, describe, view_of

COMPILED = (".c", ".cc", ".cpp", ".cxx", ".cu")


def compile_solution(settings: Settings) -> Any:
    """Its entry point's file binds its functions, for PyTorch or for TVM's FFI."""
    folder, flags = settings.folder(), settings.solution["flags"]
    sources = [str(folder / name) for name in settings.files if Path(name).suffix in COMPILED]
    options = {
        "extra_cflags": flags.get("cflags", ["-O3"]),
        "extra_cuda_cflags": flags.get("cuda_cflags", ["-O3"]),
        "extra_ldflags": list(flags.get("ld_flags", [])),
        "extra_include_paths": [str(folder)],
    }
    if settings.solution["binding"] == "torch":
        from torch.utils import cpp_extension

        return cpp_extension.load("solution", sources, **options)
    from tvm_ffi import cpp

    return cpp.load(
        "solution",
        cpp_files=[each for each in sources if not each.endswith(".cu")],
        cuda_files=[each for each in sources if each.endswith(".cu")],
        build_directory=str(folder / "build"),
        **options,
    )


def takes_outputs(function: Callable[..., Any], inputs: int, outputs: int) -> bool:
    parameters = inspect.signature(function).parameters.values()
    required = [x for x in parameters if x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD]
    return len(required) == inputs + outputs


class Solution(torch.nn.Module):  # type: ignore[misc]
    def __init__(
        self, settings: Settings, module: Any, inputs: int, outputs: list[Message]
    ) -> None:
        super().__init__()
        self.run = getattr(module, settings.solution.get("symbol", "run"))
        self.names = [spec["name"] for spec in outputs]
        style = settings.solution.get("takes_outputs")
        self.destinations = [
            view_of(torch.empty(spec["bytes"], dtype=torch.uint8, device=settings.device), spec)
            for spec in outputs
            if (takes_outputs(self.run, inputs, len(outputs)) if style is None else style)
        ]

    def poison(self) -> None:
        """As Tensors::PoisonOutputs does. It is called twice for some calls, so chance chooses."""
        for destination in self.destinations:
            has_nan = (
                destination.is_floating_point() and describe(destination)["dtype"] not in PACKED
            )
            is_nan = has_nan or os.urandom(1) < b"\x80"
            as_bytes(destination.view(-1)).fill_(0xFF if is_nan else 0x66)

    def forward(self, *arguments: Any) -> list[Any]:
        result = self.run(*arguments, *self.destinations)
        return self.destinations or in_order(result, self.names)
