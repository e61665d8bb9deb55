"""How large an output is, which decides whether the usual absolute tolerance can judge it.

An element passes within tolerance * (floor + |expected|). The floor is usually 1.
"""

import torch

from kerneldb_torch.workload import Workload

MARGIN = 10


def rms(tensor: torch.Tensor) -> float:
    """Over the finite elements, and in pieces, so that the squares take little memory."""
    total = 0.0
    for piece in tensor.reshape(-1).split(1 << 22):
        total += piece.double().nan_to_num(0, 0, 0).square().sum().item()
    return float((total / tensor.numel()) ** 0.5)


def nudged(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.is_floating_point():
        return tensor
    return tensor * (1 + torch.finfo(tensor.dtype).eps * torch.randint_like(tensor, -1, 2))


def floors(workload: Workload, outputs: list[torch.Tensor], tolerance: float) -> list[float]:
    """Lower for an output so small that zeros would pass, or nearly. It stays above what rounding
    the inputs does to that output, which may be small only because its terms cancel."""
    sizes = [rms(each) if each.is_floating_point() else 0 for each in outputs]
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
