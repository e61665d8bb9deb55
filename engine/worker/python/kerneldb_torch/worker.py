"""The worker for PyTorch modules. It loads, calls and clocks; the runner judges."""

import dataclasses
import gc
import time

import torch

from kerneldb_torch import starting
from kerneldb_torch.channel import Message
from kerneldb_torch.cpu import Cpu
from kerneldb_torch.cuda import Cuda
from kerneldb_torch.guard import Guard
from kerneldb_torch.implementation import Implementation
from kerneldb_torch.loader import Loader
from kerneldb_torch.sampling import sample_lines
from kerneldb_torch.settings import Settings, seed
from kerneldb_torch.trace import trace


class Worker(Loader):
    VERBS = (
        *Loader.VERBS,
        "set_up",
        "call",
        "plain_call",
        "profile",
        "advise",
        "trace",
        "tear_down",
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.guard = Guard()
        self.device: Cpu | Cuda | None = None
        self.implementation: Implementation | None = None
        self.fetch = False

    def load(self, request: Message) -> Message:
        super().load(request)
        self.guard.check()
        return {}

    def set_up(self, request: Message) -> Message:
        torch.set_num_threads(request["threads"])
        self.fetch = request["fetch"]
        name = self.settings.device
        self.device = Cpu(request) if name == "cpu" else Cuda(name, request)
        starting.latest_set_up.update(request, dtype=self.settings.dtype)
        settings = dataclasses.replace(self.settings, weights_seed=request["weights_seed"])
        start = time.monotonic_ns()
        self.implementation = Implementation(settings, self.module, request, self.device)
        nanoseconds = time.monotonic_ns() - start
        # A collection in mid-call then has none of PyTorch's many objects to visit.
        gc.collect()
        gc.freeze()
        self.between_calls()
        return {"warning": self.implementation.warning(), "ns": nanoseconds}

    def call(self, request: Message) -> Message:
        begin = time.monotonic_ns()
        assert self.implementation is not None
        reply = self.implementation.device.time(self.implementation.call, request)
        if not self.fetch or request["count"] == 0:
            self.between_calls()
        return reply | {"begin": begin, "end": time.monotonic_ns()}

    def plain_call(self, request: Message) -> Message:
        if self.implementation is None:  # A script cannot know that it was declined.
            return {}
        self.between_calls()
        return self.implementation.device.call_plainly(
            self.implementation.call, request["profiled"]
        )

    def profile(self, request: Message) -> Message:
        assert self.implementation is not None
        return sample_lines(self.implementation.call, request["seconds"], self.own_files)

    def idle(self, request: Message) -> Message:
        """The runner asks this once it has fetched a call's outputs."""
        if self.implementation is not None:
            self.between_calls()
        return super().idle(request)

    def advise(self, request: Message) -> Message:
        assert self.implementation is not None
        return {"message": self.implementation.advice()}

    def trace(self, request: Message) -> Message:
        assert self.implementation is not None
        return trace(self.implementation.call, self.settings.device)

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
        return {}
