"""Calls and clocks on the CPU, where a module reads the runner's own memory."""

import time
from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch.finished import Helpers, outputs_of


class Cpu:
    def __init__(self) -> None:
        self.helpers = Helpers()

    def place(self, values: torch.Tensor) -> torch.Tensor:
        """A tensor that holds the latest `values` during each call."""
        return values

    def bind(self, target: torch.Tensor, values: torch.Tensor, held: list[torch.Tensor]) -> None:
        """Makes `target` one too, and with it those of `held` that are views of it."""
        begin, size = target.data_ptr(), target.element_size()
        for view in held:
            if view.layout != torch.strided or view.dtype != target.dtype or view.numel() == 0:
                continue
            first = (view.data_ptr() - begin) // size
            last = first + sum((n - 1) * s for n, s in zip(view.shape, view.stride(), strict=True))
            if first >= 0 and last < target.numel():
                view.data = values.as_strided(view.shape, view.stride(), first)

    def time(
        self, call: Callable[[], Any], count: int, cold: bool
    ) -> tuple[float, list[torch.Tensor]]:
        """The nanoseconds of `count` calls, and the outputs. The runner has seen to the caches."""
        clock, more = time.monotonic_ns, range(count - 1)
        start = clock()
        for _ in more:
            call()
        result = call()
        stop = clock()
        return stop - start + self.helpers.settle(), outputs_of(result)
