"""What really ran in one call: which of PyTorch's operators, and how much code of the module's own.

On a GPU, the computing time is that of its kernels, and a kernel is the module's own unless an
operator of PyTorch's launched it or a library's name is on it. On the CPU, it is the time within
operators and within the module's native functions, less that of any operators that those call.
"""

import contextlib
import ctypes
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.machinery import ExtensionFileLoader
from types import BuiltinFunctionType, FrameType, ModuleType
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch.autograd.profiler import profile, record_function

from kerneldb_torch.channel import Message

FOREIGN_CALL = "a call through ctypes"
# What torch.compile writes is PyTorch's, too.
LIBRARY_KERNEL = re.compile(
    r"at::native|at::cuda|cublas|cudnn|nvjet|xmma|^Mem(cpy|set)|^triton_[a-z]{3}_fused"
)
NATIVE_KERNEL = re.compile(r"^(CPU|CUDA|Composite\w+)\S*: registered at .*\.(cc|cpp|cxx|cu):", re.M)
# A native function that has operators do its computing still takes time, to be called and to free
# their results. Up to this much for each of them, and this share of their time, is no kernel.
GLUE_NANOSECONDS = 100_000
GLUE_SHARE = 0.1
BOOKKEEPING = re.compile(
    r"aten::(.*empty|.*zeros|.*ones|full|view|reshape|.*squeeze|contiguous|clone|to$|t$|transpose"
    r"|permute|select|slice|narrow|expand|flatten|as_strided|item|detach)"
)
TORCH_OPERATORS = frozenset(name.split(".")[0] for name in torch._C._dispatch_get_all_op_names())

extensions: list[ModuleType] = []


def note_extensions() -> None:
    """From now on, `extensions` gains each that is loaded. Not all of them enter sys.modules."""
    execute = ExtensionFileLoader.exec_module

    def noting(loader: ExtensionFileLoader, module: ModuleType) -> None:
        execute(loader, module)
        extensions.append(module)

    mock.patch.object(ExtensionFileLoader, "exec_module", noting).start()


def native_functions() -> dict[str, bool]:
    """By the profiler's name for each, whether it is the module's own, or else torch.compile's."""
    found = {}
    compiled = os.environ.get("TORCHINDUCTOR_CACHE_DIR", "torchinductor")
    for module in extensions:
        path = module.__file__ or ""
        if "-packages/" in path or path.startswith(os.path.dirname(os.__file__)):
            continue
        classes = [each for each in vars(module).values() if isinstance(each, type)]
        for owner in (module, *classes):
            for value in vars(owner).values():
                function = getattr(value, "__func__", value)
                if isinstance(function, BuiltinFunctionType):
                    found[repr(function)] = compiled not in path
    return found


@contextlib.contextmanager
def marking_foreign_calls() -> Iterator[None]:
    """Python tells no profiler of them. Each library has a class of its own for its functions."""
    base: Any = vars(ctypes)["_CFuncPtr"]

    def call(function: Any, *arguments: Any) -> Any:
        with record_function(FOREIGN_CALL):
            return base.__call__(function, *arguments)

    kinds = base.__subclasses__()
    for kind in kinds:
        kind.__call__ = call
    try:
        yield
    finally:
        for kind in kinds:
            del kind.__call__


class Span(NamedTuple):
    start: int
    length: int
    name: str
    is_own: bool
    is_operator: bool = False  # One of PyTorch's.


def spans_of(events: list[Any]) -> Iterator[Span]:
    functions = native_functions() | {FOREIGN_CALL: True}
    for event in events:
        name, times = event.name(), (event.start_ns(), event.duration_ns())
        if name in TORCH_OPERATORS:
            yield Span(*times, name, is_own=False, is_operator=True)
        elif name in functions:
            yield Span(*times, name, functions[name])
        elif re.fullmatch(r"\w+::\w+", name) and NATIVE_KERNEL.search(
            torch._C._dispatch_dump(name)
        ):
            yield Span(*times, name, is_own=True)


def without_failures(spans: list[Span], call: Callable[[], Any]) -> list[Span]:
    """Leaves out the functions that only raise an error, as one for a GPU does before its module
    falls back to PyTorch. That takes time too, and the profiler does not tell it from computing."""
    seen: dict[str, dict[str, str]] = {"c_return": {}, "c_exception": {}}

    def note(frame: FrameType, event: str, function: Any) -> None:
        if event in seen:
            seen[event][repr(function)] = function.__name__

    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(None)
    failed = {x: name for x, name in seen["c_exception"].items() if x not in seen["c_return"]}
    return [
        span
        for span in spans
        if not span.is_own
        or (span.name not in failed and span.name.partition("::")[2] not in failed.values())
    ]


def outermost(spans: list[Span]) -> list[Span]:
    found: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.length)):
        if not found or span.start >= found[-1].start + found[-1].length:
            found.append(span)
    return found


def share_on_cpu(spans: list[Span]) -> float:
    others = outermost([span for span in spans if not span.is_own])
    own = 0
    for span in outermost(spans):
        inner = [each for each in others if span.start <= each.start < span.start + span.length]
        beside = span.length - sum(each.length for each in inner)
        computing = [each for each in inner if not BOOKKEEPING.match(each.name)]
        glue = GLUE_NANOSECONDS * len(computing) + GLUE_SHARE * sum(x.length for x in computing)
        own += beside if span.is_own and beside > glue else 0
    return own / (own + sum(span.length for span in others)) if own else 0


def share_on_gpu(on_host: list[Any], kernels: list[Any]) -> float:
    operators = {event.correlation_id() for event in on_host if event.name() in TORCH_OPERATORS}
    own = [
        kernel
        for kernel in kernels
        if kernel.linked_correlation_id() not in operators
        and not LIBRARY_KERNEL.search(kernel.name())
    ]
    whole = sum(kernel.duration_ns() for kernel in kernels)
    return float(sum(kernel.duration_ns() for kernel in own) / whole) if whole else 0


def trace(call: Callable[[], Any], device: str) -> Message:
    is_gpu = device != "cpu"
    profiler = profile(
        use_device="cuda" if is_gpu else None, use_kineto=True, with_stack=not is_gpu
    )
    with marking_foreign_calls(), profiler:
        call()
    events = profiler.kineto_results.events()
    on_host = [each for each in events if each.device_type() == torch.autograd.DeviceType.CPU]
    spans = list(spans_of(on_host))
    operators = outermost([span for span in spans if span.is_operator])
    kernels = [
        each
        for each in events
        if each.device_type() == torch.autograd.DeviceType.CUDA and not each.is_user_annotation()
    ]
    reply: Message = {"operators": Counter(span.name for span in operators)}
    if not is_gpu:
        reply["custom_share"] = share_on_cpu(spans) and share_on_cpu(without_failures(spans, call))
    elif kernels:  # There are none where the profiler is not allowed to watch the GPU.
        reply["custom_share"] = share_on_gpu(on_host, kernels)
    return reply
