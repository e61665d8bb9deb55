"""Calls and clocks on a GPU, with the native worker's timer: see engine/worker/cuda/timer.h.

A module returns tensors of its own. They are copied to the runner's straight after STOP, while the
gate is still shut, and again when the GPU is idle. So the timer sees what another stream added.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch import arena
from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.cuda_library import Block, Timed, device_views, index_of, invoke
from kerneldb_torch.finished import Helpers, outputs_of
from kerneldb_torch.tensors import computable, describe


def native_block(role: int, block: Message) -> Block:
    host = None if "twin" in block else arena.map_arena(role, block)
    return Block(host, block.get("twin", "").encode(), block["used_bytes"])


def copy_all(targets: list[torch.Tensor], sources: list[torch.Tensor]) -> None:
    """In few launches, since the driver can queue only so many behind the gate."""
    if targets:
        torch._foreach_copy_(targets, sources)


class Cuda:
    def __init__(self, device: str, request: Message) -> None:
        self.helpers = Helpers()
        self.stream = torch.cuda.current_stream(device)
        addresses = (ctypes.c_size_t * 2)()
        invoke(
            "Attach",
            index_of(device),
            ctypes.c_void_p(self.stream.cuda_stream),
            ctypes.byref(native_block(arena.INPUTS, request["inputs"])),
            ctypes.byref(native_block(arena.OUTPUTS, request["outputs"])),
            addresses,
        )
        self.inputs = device_views(device, addresses[0], request["inputs"])
        self.destinations = list(device_views(device, addresses[1], request["outputs"]).values())
        self.own_weights: list[torch.Tensor] = []
        self.given_weights: list[torch.Tensor] = []

    def close(self) -> None:
        invoke("Detach")

    def bind(self, target: torch.Tensor, values: torch.Tensor, held: list[torch.Tensor]) -> None:
        # The module keeps its own storage, which cuDNN wants in one piece for a recurrent layer.
        self.own_weights.append(target)
        self.given_weights.append(values)

    def load_weights(self) -> None:
        copy_all(self.own_weights, self.given_weights)

    def call_plainly(self, call: Callable[[], Any], is_profiled: bool) -> Message:
        self.load_weights()
        invoke("BeginPlainCall", is_profiled)
        outputs = outputs_of(call())
        self.deliver(outputs)
        invoke("EndPlainCall")
        return {"outputs": [describe(each) for each in outputs]}

    def time(self, call: Callable[[], Any], request: Message) -> Message:
        more = range(request["count"] - 1)
        torch.cuda.set_stream(self.stream)
        invoke("Hold", request["gated"])
        self.load_weights()
        invoke("Start", request["cold"])
        for _ in more:
            call()
        result = call()
        invoke("Stop")

        torch.cuda.set_stream(self.stream)
        outputs = outputs_of(result)
        self.deliver(outputs)
        straggled = self.helpers.settle()
        invoke("Release")
        self.deliver(outputs)
        copy_all(self.given_weights, self.own_weights)  # So that a write to one of them shows.
        timed = Timed()
        invoke("Finish", ctypes.byref(timed))
        if timed.violation:
            raise Refusal("violation", timed.violation.decode())
        return {
            "ns": timed.nanoseconds + straggled,
            "disturbance": timed.disturbance,
            "checksum": timed.checksum,
            "outputs": [describe(each) for each in outputs],
        }

    def deliver(self, outputs: list[torch.Tensor]) -> None:
        if list(map(describe, outputs)) != list(map(describe, self.destinations)):
            return  # The runner will say what is wrong with them.
        for destination, output in zip(self.destinations, outputs, strict=True):
            if output.device != destination.device:
                raise Refusal("error", f"returned a tensor on {output.device}, not on the GPU")
            computable(destination).copy_(computable(output))

    def forget_outputs(self) -> None:
        pass
