"""Makes sure that a module has no work left once the clock has stopped."""

import contextlib
import os
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch.utils._device import DeviceContext

from kerneldb_torch.channel import Refusal
from kerneldb_torch.tensors import flatten

THREAD_MODULES = ("threading", "queue", "concurrent.futures.thread")
LONGEST_STRAGGLE_NS = 5_000_000  # Of a helper's processor time, after the call has returned.


def may_be_working(top: FrameType) -> bool:
    """Whether a thread is in the module's code. It may still be waiting, in a native function."""
    if top.f_globals.get("__name__") in THREAD_MODULES:
        return top.f_code.co_name == "run"  # Its task is a native function.
    stack = traceback.walk_stack(top)
    return any(frame.f_globals.get("__name__") == "kerneldb_module" for frame, _ in stack)


def is_runnable(task: int) -> bool:
    status = Path(f"/proc/self/task/{task}/stat").read_bytes()
    return status.rpartition(b") ")[2].startswith(b"R")


def processor_time(task: int) -> int:
    """Linux names a thread's clock so. pthread_getcpuclockid may crash on one that has ended."""
    return time.clock_gettime_ns(~task << 3 | 6)


def wait_for_sleep(tasks: list[int]) -> int | None:
    """Returns the nanoseconds for which they went on working, or None if that was too long."""
    begin = time.monotonic_ns()
    with contextlib.suppress(OSError):  # One has ended, so it was not waiting.
        start = used = sum(map(processor_time, tasks))
        while used - start <= LONGEST_STRAGGLE_NS:
            # Reading a file lets go of the interpreter, which wakes any that was waiting for it.
            is_awake = any(map(is_runnable, tasks))
            before, used = used, sum(map(processor_time, tasks))
            if not is_awake and used == before:
                return min(used - start, time.monotonic_ns() - begin)
            os.sched_yield()
    return None


class Helpers:
    """A module's own threads. Those that it has from its first call on may wait for the next.

    A short task could end before the worker stops, and so be right, but untimed. So they are
    watched until all are asleep, and whatever they do until then is added to the call's time.
    """

    def __init__(self) -> None:
        self.lasting: dict[int | None, threading.Thread] | None = None

    def settle(self) -> int:
        """Returns the nanoseconds that they worked after the call."""
        tops = sys._current_frames()
        # Or this frame would hold itself, and its callers' tensors.
        del tops[threading.get_ident()]
        if self.lasting is None:
            self.lasting = {thread.ident: thread for thread in threading.enumerate()}
        suspects = [self.lasting.get(ident) for ident, top in tops.items() if may_be_working(top)]
        tasks = [each.native_id for each in suspects if each and each.is_alive() and each.native_id]
        worked = wait_for_sleep(tasks) if tasks else 0
        if len(tasks) < len(suspects) or worked is None:
            raise Refusal("violation", "returned while a thread of its own was still working")
        return worked


def outputs_of(result: Any) -> list[torch.Tensor]:
    modes = torch.overrides._get_current_function_mode_stack()
    # torch.set_default_device is such a mode, and harmless.
    if torch._C._len_torch_dispatch_stack() or any(type(m) is not DeviceContext for m in modes):
        raise Refusal("violation", "left a mode active, which could work after the clock stops")
    outputs = flatten(result)
    if any(hasattr(torch.Tensor, name) for each in outputs for name in vars(each)):
        raise Refusal("violation", "returned a tensor with methods of its own")
    return outputs
