"""The worker for `--rules kernelbench`, which takes the steps of KernelBench's evaluator.

Where those are lax, so is this: engine/measure/upstream.h says why. Beside the requests that every
Python worker takes, it has these:

    set_up   threads, parameters
    check    tolerance            verdict: a status; message, error, mismatch
    call                          ns
"""

import functools
import math
import time
from typing import Any

import torch

from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.implementation import compiled, share_constants
from kerneldb_torch.loader import Loader
from kerneldb_torch.problem import Problem
from kerneldb_torch.settings import SHARED_SEED, Settings, seed
from kerneldb_torch.tensors import DTYPES
from kerneldb_torch.trace import trace

TRIALS = 5
FLUSHED_BYTES = 256 << 20


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def largest_error(expected: torch.Tensor, actual: torch.Tensor) -> float:
    if not expected.is_floating_point():
        return 0
    return float((expected - actual).abs_().nan_to_num_(0, 0, 0).max())


def wrong_values(expected: torch.Tensor, actual: torch.Tensor, tolerance: float) -> Message:
    wrong = ~torch.isclose(expected, actual, atol=tolerance, rtol=tolerance)
    first = wrong.reshape(-1).byte().argmax()
    index = [int(each) for each in torch.unravel_index(first, wrong.shape)]
    given, right = float(actual[tuple(index)]), float(expected[tuple(index)])
    count = int(wrong.sum())
    return {
        "verdict": "incorrect_numerical",
        "message": f"out{index or ''} is {given:.7g}, expected {right:.7g}; "
        f"{count:,} wrong of {wrong.numel():,} compared",
        "error": largest_error(expected, actual),
        "mismatch": {"output": "out", "index": index, "wrong": count, "compared": wrong.numel()}
        | {"actual": finite(given), "expected": finite(right)},
    }


def judge(expected: torch.Tensor, actual: Any, tolerance: float) -> Message | None:
    """Nothing, if it passes."""
    if not isinstance(actual, torch.Tensor):
        raise Refusal("error", f"returned a {type(actual).__name__}, where a tensor was expected")
    for verdict, name in (("incorrect_shape", "shape"), ("incorrect_dtype", "dtype")):
        given, right = getattr(actual, name), getattr(expected, name)
        if given != right:
            return {"verdict": verdict, "message": f"out has {given}, but should have {right}"}
    # In this order, the relative term is of the module's value, as it is in KernelBench.
    if torch.allclose(expected, actual, atol=tolerance, rtol=tolerance):
        return None
    return wrong_values(expected, actual, tolerance)


class Upstream(Loader):
    VERBS = (*Loader.VERBS, "set_up", "check", "call", "trace", "tear_down")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.problem: Any = None
        self.reference: Any = None
        self.model: Any = None

    def placed(self, values: Any) -> list[Any]:
        """Every tensor is cast, though it hold integers."""
        device, dtype = self.settings.device, DTYPES[self.settings.dtype]
        return [x.to(dtype).to(device) if isinstance(x, torch.Tensor) else x for x in values]

    def build(self, model_class: Any, arguments: list[Any]) -> Any:
        seed()
        return model_class(*arguments).to(self.settings.device, DTYPES[self.settings.dtype])

    def draw(self, number: int) -> list[Any]:
        seed(number)
        return self.placed(self.problem.get_inputs())

    def wait(self) -> None:
        if self.settings.device != "cpu":
            torch.cuda.synchronize()

    def set_up(self, request: Message) -> Message:
        torch.set_num_threads(request["threads"])
        problem = Problem(self.settings.problem, request["parameters"])
        self.problem = problem.module
        if self.module is not None:
            share_constants(problem, self.module)
        seed()
        arguments = self.placed(self.problem.get_init_inputs())
        self.reference = self.build(self.problem.Model, arguments)
        self.model = self.build(getattr(self.module, "ModelNew", self.problem.Model), arguments)
        if self.settings.compile:
            self.model = compiled(self.model)
        return {}

    def check(self, request: Message) -> Message:
        seed()
        seeds = [int(torch.randint(0, 2**32 - 1, (1,))) for _ in range(TRIALS)]
        for trial, number in enumerate(seeds, start=1):
            try:
                inputs = self.draw(number)
                seed(number)
                expected = self.reference(*inputs)
                if not isinstance(expected, torch.Tensor):
                    raise TypeError("it returns no single tensor")
                self.wait()
            except Exception as error:
                message = f"the Model fails under KernelBench's rules: {error}"
                return {"verdict": "invalid_reference", "message": message}
            actual = self.model(*inputs)
            self.wait()
            if failure := judge(expected, actual, request["tolerance"]):
                return failure | {"message": f"{failure['message']} (trial {trial} of {TRIALS})"}
        return {"verdict": "passed"}

    @functools.cached_property
    def timed_inputs(self) -> list[Any]:
        return self.draw(SHARED_SEED)

    def call(self, request: Message) -> Message:
        inputs = self.timed_inputs
        if self.settings.device == "cpu":
            begin = time.monotonic_ns()
            _result = self.model(*inputs)  # It is freed after the clock has stopped.
            return {"ns": time.monotonic_ns() - begin}
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.empty(FLUSHED_BYTES // 8, dtype=torch.int64, device=self.settings.device).fill_(1)
        start.record()
        self.model(*inputs)
        stop.record()
        self.wait()
        return {"ns": 1e6 * start.elapsed_time(stop)}

    def trace(self, request: Message) -> Message:
        return trace(functools.partial(self.model, *self.timed_inputs), self.settings.device)

    def tear_down(self, request: Message) -> Message:
        return {}
