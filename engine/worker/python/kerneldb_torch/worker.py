"""The worker for PyTorch modules. It loads, calls and clocks; the runner judges."""

import gc
import time
import traceback
from pathlib import Path
from typing import Any, NoReturn

import torch

from kerneldb_torch import arena, channel
from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.cpu import Cpu
from kerneldb_torch.cuda import Cuda
from kerneldb_torch.guard import Guard
from kerneldb_torch.implementation import Implementation
from kerneldb_torch.problem import Problem, new_module
from kerneldb_torch.settings import Settings, seed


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
        self.device: Cpu | Cuda | None = None
        self.implementation: Implementation | None = None
        self.fetch = False

    def load(self, request: Message) -> Message:
        if self.settings.module:
            self.module = load_module(self.settings.module, self.settings.problem)
        self.guard.check()
        return {}

    def set_up(self, request: Message) -> Message:
        torch.set_num_threads(request["threads"])
        self.fetch = request["fetch"]
        name = self.settings.device
        self.device = Cpu(request) if name == "cpu" else Cuda(name, request)
        self.implementation = Implementation(self.settings, self.module, request, self.device)
        # A collection in mid-call then has none of PyTorch's many objects to visit.
        gc.collect()
        gc.freeze()
        self.between_calls()
        return {"warning": self.implementation.warning()}

    def call(self, request: Message) -> Message:
        begin = time.monotonic_ns()
        assert self.implementation is not None
        reply = self.implementation.device.time(self.implementation.call, request)
        if not self.fetch or request["count"] == 0:
            self.between_calls()
        return reply | {"begin": begin, "end": time.monotonic_ns()}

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
        self.implementation.device.forget_outputs()
        self.implementation.prepare()
        seed()

    def tear_down(self, request: Message) -> Message:
        if self.device is not None:
            self.device.close()
        self.implementation = self.device = None
        gc.unfreeze()
        return {}


def run(settings: Settings) -> NoReturn:
    arena.report_fatal_signals()
    settings.apply()
    worker = Worker(settings)
    verbs = ("idle", "load", "set_up", "call", "advise", "tear_down")
    channel.serve({verb: getattr(worker, verb) for verb in verbs})
