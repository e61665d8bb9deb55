"""Finds which lines of a module its processor time is spent on.

Python handles a signal only once a native function has returned, and by then many ticks may have
become one. So each stands for the processor time, of all threads, since the last.
"""

import os
import signal
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any

from kerneldb_torch.channel import Message
from kerneldb_torch.diagnostics import OwnFiles

TICK_SECONDS = 0.001


def sample_lines(call: Callable[[], Any], seconds: float, own: OwnFiles) -> Message:
    spent: dict[tuple[str, int, str], float] = defaultdict(float)
    last = time.process_time()

    def on_tick(_: int, top: FrameType | None) -> None:
        nonlocal last
        place = ("PyTorch", 0, "calling the module, and freeing its tensors")
        for frame, line in traceback.walk_stack(top):
            path = frame.f_code.co_filename
            if own.name_of(path) or frame.f_globals.get("__name__") == "kerneldb_problem":
                place = (own.name_of(path) or os.path.basename(path), line, frame.f_code.co_name)
                break
        before, last = last, time.process_time()
        spent[place] += last - before

    calls, end = 0, time.monotonic() + seconds
    signal.signal(signal.SIGPROF, on_tick)
    signal.setitimer(signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
    try:
        while time.monotonic() < end:
            call()
            calls += 1
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    lines = [
        {"file": file, "line": line or 0, "function": function, "samples": share}
        for (file, line, function), share in spent.items()
    ]
    return {"calls": calls, "lines": lines}
