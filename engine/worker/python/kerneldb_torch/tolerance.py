"""What the runner needs to know of a problem's outputs in order to choose a tolerance."""

import copy

import torch

from kerneldb_torch.settings import seed
from kerneldb_torch.tensors import assemble, flatten, is_wide_float
from kerneldb_torch.workload import Tensors, Workload

MARGIN = 10


def rms(tensor: torch.Tensor) -> float:
    """What is not finite counts as 0. It goes in pieces, so that the squares take little memory."""
    total = 0.0
    for piece in tensor.reshape(-1).split(1 << 22):
        total += piece.double().nan_to_num(0, 0, 0).square().sum().item()
    return float((total / tensor.numel()) ** 0.5)


def own_error(workload: Workload, inputs: Tensors) -> float:
    """The Model's largest error from float64, over |exact| + rms. Rare large ones are jumps, as
    across a threshold, and are left out. It is 0 if the Model cannot be run in float64."""

    def widened(tensor: torch.Tensor) -> torch.Tensor:
        dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
        return tensor.to(workload.settings.device, dtype, copy=True)

    outputs = workload.run(inputs)
    try:
        wide = copy.deepcopy(workload.model).double()
        arguments = assemble(workload.recipe, lambda item: widened(inputs[item["tensor"]]))
        seed()
        exact = flatten(wide(*arguments))
    except Exception:
        return 0
    largest = 0.0
    for given, right in zip(outputs, exact, strict=True):
        if not is_wide_float(given):
            continue
        errors = ((given - right).abs_() / (right.abs() + rms(right))).nan_to_num_(0, 0, 0)
        jumps = errors > max(0.02, 32 * torch.finfo(given.dtype).eps)
        # Many of them mean another computation, as when random numbers are drawn in another type.
        if jumps.sum() * 100 <= errors.numel():
            largest = max(largest, errors.masked_fill_(jumps, 0).max().item())
    return largest


def nudged(tensor: torch.Tensor) -> torch.Tensor:
    if not is_wide_float(tensor):
        return tensor
    return tensor * (1 + torch.finfo(tensor.dtype).eps * torch.randint_like(tensor, -1, 2))


def floors(workload: Workload, outputs: list[torch.Tensor], tolerance: float) -> list[float]:
    """Under 1 for an output so small that zeros would pass a fixed tolerance, or nearly, unless it
    is small only because its terms cancel. A workload's digest depends on it."""
    sizes = [rms(each) if is_wide_float(each) else 0 for each in outputs]
    result = [1.0] * len(outputs)
    tiny = [i for i, size in enumerate(sizes) if 0 < size < MARGIN * tolerance]
    if not tiny:
        return result
    inputs = workload.draw(0)
    exact = [each.clone() for each in workload.run(inputs)]
    moved = workload.run({name: nudged(each) for name, each in inputs.items()})
    for i in tiny:
        kind = torch.finfo(outputs[i].dtype)
        noise = max(MARGIN * rms(moved[i] - exact[i]), kind.smallest_normal * kind.eps)
        if noise < sizes[i]:
            result[i] = min(1.0, max(MARGIN * sizes[i], noise / tolerance))
    return result
