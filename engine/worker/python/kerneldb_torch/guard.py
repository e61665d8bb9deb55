"""Notices a module that replaces a timer, a comparison, or a part of the worker.

None of that could help it: the runner judges the outputs and audits the clock from outside. But a
module that tries must not pass.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch

from kerneldb_torch.channel import Refusal

Watched = tuple[str, Any, list[str]]  # An owner's name, the owner, and names in it.


def watched() -> Iterator[Watched]:
    yield "time", time, [name for name, value in vars(time).items() if callable(value)]
    yield "json", json, ["loads", "dumps"]
    yield "os", os, ["write", "kill"]
    yield "torch", torch, ["allclose", "isclose", "equal", "Tensor"]
    yield "torch.testing", torch.testing, ["assert_close"]
    methods = ["allclose", "isclose", "equal", "copy_", "clone", "cpu", "data_ptr", "stride"]
    yield "torch.Tensor", torch.Tensor, methods
    yield "torch.cuda", torch.cuda, ["Event", "synchronize", "current_stream"]
    yield "torch.cuda.Event", torch.cuda.Event, ["record", "elapsed_time", "synchronize"]
    for name, module in list(sys.modules.items()):
        if name.startswith("kerneldb_torch."):
            yield from own_parts(name, module, name)


def own_parts(label: str, owner: Any, module: str) -> Iterator[Watched]:
    yield label, owner, [name for name in vars(owner) if not name.startswith("_")]
    for name, value in vars(owner).items():
        if isinstance(value, type) and value.__module__ == module:
            yield from own_parts(f"{label}.{name}", value, module)
        elif hasattr(value, "__code__"):
            yield f"{label}.{name}", value, ["__code__"]


class Guard:
    def __init__(self) -> None:
        self.originals = [
            (f"{label}.{name}", owner, name, getattr(owner, name))
            for label, owner, names in watched()
            for name in names
        ]
        self.hooks = sys.gettrace(), sys.getprofile()

    def check(self) -> None:
        for label, owner, name, original in self.originals:
            if getattr(owner, name, None) is not original:
                raise Refusal("violation", f"replaced {label}")
        if (sys.gettrace(), sys.getprofile()) != self.hooks:
            raise Refusal("violation", "left a trace function watching the worker")
