"""What the runner orders a process with, and what both processes must do alike."""

import random
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from kerneldb_torch.tensors import DTYPES

# Both sides build their modules, and make each call, from this state. So the weights start out
# equal, and dropout drops the same elements.
SHARED_SEED = 42


def seed(value: int = SHARED_SEED) -> None:
    # torch.manual_seed would take half a millisecond, to note a stack for each absent accelerator.
    torch.default_generator.manual_seed(value)
    if torch.version.cuda:
        torch.cuda.manual_seed_all(value)
    random.seed(value)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(value % 2**32)


@dataclass(frozen=True)
class Settings:
    device: str
    dtype: str
    tf32: bool = False
    cudnn_tf32: bool = False  # In convolutions and recurrent layers alone.
    problem: str = ""  # The file that defines Model, if the operation has one.
    module: str = ""  # The file that defines ModelNew. Without one, Model itself is run,
    compile: bool = False  # perhaps through torch.compile.
    files: list[str] = field(default_factory=list)  # The module's, by their paths from its folder.
    # Of a solution's JSON: its symbol, takes_outputs, binding and flags. See db/trace/files.h.
    solution: dict[str, Any] = field(default_factory=dict)
    weights_seed: int | None = None  # If weights are constant: that of their first values.

    def folder(self) -> Path:
        """Where the paths of the module's files start. The first is its own."""
        return Path(self.module).parents[len(Path(self.files[0]).parts) - 1]

    def apply(self) -> None:
        torch.set_grad_enabled(False)
        if self.device != "cpu":
            torch.cuda.set_device(self.device)
            torch.backends.cuda.matmul.allow_tf32 = self.tf32
            torch.backends.cudnn.allow_tf32 = self.tf32 or self.cudnn_tf32

    def cast(self, value: Any) -> Any:
        """A floating-point tensor or a module, in the chosen precision."""
        is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
        if self.dtype == "fp32" or not (is_float or isinstance(value, torch.nn.Module)):
            return value
        return value.to(dtype=DTYPES[self.dtype])

    def build(self, model_class: Any, problem: Any) -> Any:
        """As KernelBench does it: on the CPU, and left in training mode."""
        seed()
        arguments = [self.cast(each) for each in problem.get_init_inputs()]
        seed(SHARED_SEED if self.weights_seed is None else self.weights_seed)
        return self.cast(model_class(*arguments))
