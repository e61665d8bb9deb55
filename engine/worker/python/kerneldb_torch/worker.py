"""The worker for PyTorch modules. It loads, calls and clocks; the runner judges."""

import gc
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

import torch

from kerneldb_torch import arena, channel
from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.guard import Guard
from kerneldb_torch.implementation import Implementation
from kerneldb_torch.problem import Problem, new_module
from kerneldb_torch.settings import Settings, seed
from kerneldb_torch.tensors import describe


def load_module(path: str, problem: str) -> Any:
    """Whatever stops the file from loading, such as load_inline's compiler, is a compile error."""
    module = new_module("kerneldb_module", path)
    if problem:  # KernelBench runs a module among its problem's globals, and some count on that.
        shared = vars(Problem(problem, {}).module)
        vars(module).update({k: v for k, v in shared.items() if k[:2] != "__" and k != "ModelNew"})
    try:
        exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        traceback.print_exception(error)
        raise Refusal("compile_error", channel.explain(error)) from None
    if not hasattr(module, "ModelNew"):
        raise Refusal("compile_error", f"{Path(path).name} defines no ModelNew")
    return module


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.guard = Guard()
        self.module: Any = None
        self.implementation: Implementation | None = None
        # Where the outputs are to be copied, unless the runner fetches them.
        self.destinations: list[torch.Tensor] | None = None
        self.outputs: list[torch.Tensor] = []

    def load(self, request: Message) -> Message:
        if self.settings.module:
            self.module = load_module(self.settings.module, self.settings.problem)
        self.guard.check()
        return {}

    def set_up(self, request: Message) -> Message:
        torch.set_num_threads(request["threads"])
        inputs = arena.map_block(arena.INPUTS, request["inputs"])
        if not request["fetch"]:
            self.destinations = list(arena.map_block(arena.OUTPUTS, request["outputs"]).values())
        self.implementation = Implementation(self.settings, self.module, request, inputs)
        # A collection in mid-call then has none of PyTorch's many objects to visit.
        gc.collect()
        gc.freeze()
        self.between_calls()
        return {"warning": self.implementation.warning()}

    def call(self, request: Message) -> Message:
        begin = time.monotonic_ns()
        assert self.implementation is not None
        if request["count"] == 0:
            return self.rehearse(begin)
        nanoseconds, self.outputs = self.implementation.device.time(
            self.implementation.call, request["count"], request["cold"]
        )
        outputs = [describe(each) for each in self.outputs]
        if self.destinations is None:
            for description, each in zip(outputs, self.outputs, strict=True):
                description.update(address=each.data_ptr(), strides=each.stride())
        else:
            if outputs == [describe(each) for each in self.destinations]:
                for destination, each in zip(self.destinations, self.outputs, strict=True):
                    destination.copy_(each)
            self.between_calls()
        return {"begin": begin, "end": time.monotonic_ns(), "ns": nanoseconds, "outputs": outputs}

    def rehearse(self, begin: int) -> Message:
        """What a call costs beside the module: copying outputs, and freeing them."""
        for destination in self.destinations or []:
            destination.copy_(torch.zeros_like(destination))
        self.between_calls()
        return {"begin": begin, "end": time.monotonic_ns(), "ns": 0}

    def idle(self, request: Message) -> Message:
        """The runner asks this once it has fetched a call's outputs."""
        if self.implementation is not None:
            self.between_calls()
        return channel.idle(request)

    def advise(self, request: Message) -> Message:
        assert self.implementation is not None
        return {"message": self.implementation.advice()}

    def between_calls(self) -> None:
        assert self.implementation is not None
        self.guard.check()
        self.outputs = []
        self.implementation.prepare()
        seed()

    def tear_down(self, request: Message) -> Message:
        self.implementation = self.destinations = None
        gc.unfreeze()
        return {}


def run(settings: Settings) -> NoReturn:
    arena.report_fatal_signals()
    settings.apply()
    worker = Worker(settings)
    verbs = ("idle", "load", "set_up", "call", "advise", "tear_down")
    channel.serve({verb: getattr(worker, verb) for verb in verbs})
