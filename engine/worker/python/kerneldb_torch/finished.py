"""Makes sure that a module has no work left once the clock has stopped."""

import sys
import threading
import traceback
from types import FrameType
from typing import Any

import torch
from torch.utils._device import DeviceContext

from kerneldb_torch.channel import Refusal
from kerneldb_torch.tensors import flatten

THREAD_MODULES = ("threading", "queue", "concurrent.futures.thread")


def is_working(top: FrameType) -> bool:
    """Whether a thread is in the middle of the module's work, and not waiting for some."""
    if top.f_globals.get("__name__") in THREAD_MODULES:
        return top.f_code.co_name == "run"  # Its task is a native function.
    stack = traceback.walk_stack(top)
    return any(frame.f_globals.get("__name__") == "kerneldb_module" for frame, _ in stack)


def has_working_thread() -> bool:
    tops = sys._current_frames()
    del tops[threading.get_ident()]  # Or this frame would hold itself, and its callers' tensors.
    return any(is_working(top) for top in tops.values())


def outputs_of(result: Any) -> list[torch.Tensor]:
    # A short task could still end before the worker stops, and so be right, but untimed.
    if has_working_thread():
        raise Refusal("violation", "returned while a thread of its own was still working")
    modes = torch.overrides._get_current_function_mode_stack()
    # torch.set_default_device is such a mode, and harmless.
    if torch._C._len_torch_dispatch_stack() or any(type(m) is not DeviceContext for m in modes):
        raise Refusal("violation", "left a mode active, which could work after the clock stops")
    outputs = flatten(result)
    if any(hasattr(torch.Tensor, name) for each in outputs for name in vars(each)):
        raise Refusal("violation", "returned a tensor with methods of its own")
    return outputs
