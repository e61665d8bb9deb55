"""Calls and clocks on the CPU, where a module reads the runner's own memory."""

import time
from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch import arena
from kerneldb_torch.channel import Message
from kerneldb_torch.finished import Helpers, outputs_of
from kerneldb_torch.tensors import computable, describe


class Cpu:
    def __init__(self, request: Message) -> None:
        self.helpers = Helpers()
        self.inputs = arena.map_block(arena.INPUTS, request["inputs"])
        # Where the outputs are to be copied, unless the runner fetches them.
        self.destinations: list[torch.Tensor] | None = None
        if not request["fetch"]:
            self.destinations = list(arena.map_block(arena.OUTPUTS, request["outputs"]).values())
        self.outputs: list[torch.Tensor] = []

    def close(self) -> None:
        pass

    def bind(self, target: torch.Tensor, values: torch.Tensor, held: list[torch.Tensor]) -> None:
        """Makes `target`, and those of `held` that are views of it, hold the latest `values`."""
        begin, size = target.data_ptr(), target.element_size()
        for view in held:
            if view.layout != torch.strided or view.dtype != target.dtype or view.numel() == 0:
                continue
            first = (view.data_ptr() - begin) // size
            last = first + sum((n - 1) * s for n, s in zip(view.shape, view.stride(), strict=True))
            if first >= 0 and last < target.numel():
                view.data = values.as_strided(view.shape, view.stride(), first)

    def load_weights(self) -> None:
        pass

    def call_plainly(self, call: Callable[[], Any], is_profiled: bool) -> Message:
        return {"outputs": self.hand_over(call())}

    def time(self, call: Callable[[], Any], request: Message) -> Message:
        """The reply to a call. The runner has seen to the caches."""
        if request["count"] == 0:  # What a call costs beside the module: copying and freeing.
            for destination in self.destinations or []:
                destination.copy_(torch.zeros_like(destination))
            return {"ns": 0}
        clock, more = time.monotonic_ns, range(request["count"] - 1)
        start = clock()
        for _ in more:
            call()
        result = call()
        stop = clock()
        return {"ns": stop - start + self.helpers.settle(), "outputs": self.hand_over(result)}

    def hand_over(self, result: Any) -> list[Message]:
        self.outputs = outputs_of(result)
        described = [describe(each) for each in self.outputs]
        if self.destinations is None:
            for description, each in zip(described, self.outputs, strict=True):
                description.update(address=each.data_ptr(), strides=each.stride())
        elif described == [describe(each) for each in self.destinations]:
            for destination, each in zip(self.destinations, self.outputs, strict=True):
                computable(destination).copy_(computable(each))
        return described

    def forget_outputs(self) -> None:
        self.outputs = []
