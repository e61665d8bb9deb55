"""Which values a probe may give to an argument. engine/measure/patterns.h describes the probes.

A problem does not say what its Model needs of an argument, and a kernel may rightly count on what
get_inputs provides. So an argument with any sign of a structure is left as it is drawn.
"""

import torch

from kerneldb_torch.channel import Message
from kerneldb_torch.tensors import is_wide_float

SAMPLE = 4096
FEWEST_VALUES = 9  # With fewer distinct ones it is a mask, labels or a constant.
SIGNED_REACH = 2  # Values from 0 to 1 are spread this far to either side of 0.
OUTLIER_REACH = 8  # Past the bends of the usual activations. In fp16 half of it, for exp(2x).


def rand_scale(tensor: torch.Tensor) -> float | None:
    """If it could be the result of torch.rand, times a factor up to 1: that factor."""
    if not is_wide_float(tensor):
        return None
    low, high = (float(each) for each in tensor.aminmax())
    if not (low >= 0 and 0 < high <= 1):
        return None
    if high > 0.5:
        return 1
    is_even = low < 0.1 * high and abs(tensor.mean().item() / high - 0.5) < 0.1
    return high if is_even and not has_structure(tensor) else None


def with_signs(tensor: torch.Tensor) -> torch.Tensor:
    """Spreads the result of torch.rand about 0. Masks, triangles and symmetry survive."""
    scale = rand_scale(tensor)
    if scale is None:
        return tensor
    spread = tensor.mul(2 * SIGNED_REACH).sub_(SIGNED_REACH * scale)
    return torch.where((tensor == 0) | (tensor == 1), tensor, spread)


def lines_along(tensor: torch.Tensor, axis: int) -> list[torch.Tensor]:
    """The first line of elements along an axis, and the last."""
    moved = tensor.movedim(axis, -1)
    return [moved[(end,) * (tensor.dim() - 1)].double() for end in (0, -1)]


def is_sorted(line: torch.Tensor) -> bool:
    steps = line.diff()
    return len(line) > 12 and bool((steps > 0).all() or (steps < 0).all())


def is_normalised(line: torch.Tensor, precision: float) -> bool:
    """Whether it is a distribution, a unit vector or centred."""
    misses = (line.sum() - 1, line.square().sum() - 1, line.sum() / line.abs().sum())
    return any(abs(miss) < precision for miss in misses)


def is_symmetric(tensor: torch.Tensor) -> bool:
    if tensor.dim() < 2 or tensor.shape[-1] != tensor.shape[-2] or tensor.shape[-1] == 1:
        return False
    corner = tensor[(0,) * (tensor.dim() - 2)][:8, :8]
    return bool(torch.allclose(corner.abs(), corner.abs().t()))


def has_structure(tensor: torch.Tensor) -> bool:
    flat = tensor.reshape(-1)
    sample = torch.cat([flat[:SAMPLE], flat[-SAMPLE:]]).double()
    if len(sample.unique()) < FEWEST_VALUES or torch.equal(sample, sample.round()):
        return True
    precision = max(1e-5, torch.finfo(tensor.dtype).eps / 4)
    axes = [lines_along(tensor, axis) for axis, size in enumerate(tensor.shape) if size > 1]
    return is_symmetric(tensor) or any(
        all(map(is_sorted, lines)) or all(is_normalised(line, precision) for line in lines)
        for lines in axes
    )


def domain_of(tensor: torch.Tensor) -> Message | None:
    if not is_wide_float(tensor) or has_structure(tensor):
        return None
    low, high = (each.item() for each in tensor.aminmax())
    if not high - low < torch.inf:
        return None
    if 0 < low < high * min(0.25, 20 / tensor.numel()):  # As near to zero as so many draws come.
        low = 0
    reach = OUTLIER_REACH * (rand_scale(tensor) or 0) / (2 if tensor.dtype == torch.float16 else 1)
    return {
        "timed": (low, high),
        "signed": (-reach, reach) if reach else (low, high),
        "rest": min(max(0, low), high),
    }
