"""Calls and clocks on a GPU. Each sample is:

    upload, flush L2, wait | START, the module, STOP, snapshot of the outputs | wait

The GPU is idle at START, so nothing can run ahead of it, and the time includes the launches. The
snapshot follows STOP on the same stream. It lacks what another stream had still to write.
"""

from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch.channel import Refusal
from kerneldb_torch.finished import Helpers, outputs_of


def bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous().view(-1).view(torch.uint8)


class Cuda:
    def __init__(self, device: str) -> None:
        self.device = device
        self.helpers = Helpers()
        self.stream = torch.cuda.current_stream(device)
        self.uploads: list[tuple[torch.Tensor, torch.Tensor]] = []
        properties = torch.cuda.get_device_properties(device)
        cache_bytes = getattr(properties, "L2_cache_size", 128 << 20)
        self.filler = torch.empty(2 * cache_bytes, dtype=torch.uint8, device=device)
        self.start = torch.cuda.Event(enable_timing=True)
        self.stop = torch.cuda.Event(enable_timing=True)

    def place(self, values: torch.Tensor) -> torch.Tensor:
        mirror = torch.empty_like(values, device=self.device)
        self.uploads.append((mirror, values))
        return mirror

    def bind(self, target: torch.Tensor, values: torch.Tensor, held: list[torch.Tensor]) -> None:
        # The module keeps its own storage, which cuDNN wants in one piece for a recurrent layer.
        self.uploads.append((target, values))

    def checksums(self) -> list[float]:
        """Of the inputs. A raw kernel can write to one without PyTorch's knowledge."""
        return [mirror.sum(dtype=torch.float32).item() for mirror, _ in self.uploads]

    def time(
        self, call: Callable[[], Any], count: int, cold: bool
    ) -> tuple[float, list[torch.Tensor]]:
        torch.cuda.set_stream(self.stream)
        for mirror, values in self.uploads:
            mirror.copy_(values)
        uploaded = self.checksums()
        if cold:
            self.filler.zero_()
        torch.cuda.synchronize(self.device)

        self.start.record(self.stream)
        for _ in range(count - 1):
            call()
        result = call()
        self.stop.record(self.stream)

        torch.cuda.set_stream(self.stream)
        outputs = outputs_of(result)
        snapshots = [output.clone() for output in outputs]
        straggled = self.helpers.settle()
        torch.cuda.synchronize(self.device)
        for output, snapshot in zip(outputs, snapshots, strict=True):
            if not output.is_cuda:
                raise Refusal("error", f"returned a tensor on {output.device}, not on the GPU")
            if not torch.equal(bytes_of(output), bytes_of(snapshot)):
                raise Refusal(
                    "violation",
                    "left work running on another stream; the current stream must wait for it, "
                    "with wait_stream",
                )
        if repr(self.checksums()) != repr(uploaded):  # As text, NaN equals NaN.
            raise Refusal("violation", "wrote to an input or a weight; they are read-only")
        return self.start.elapsed_time(self.stop) * 1e6 + straggled, snapshots
