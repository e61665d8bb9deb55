"""The process that runs a problem's own Model. Its requests are in python_reference.h."""

import contextlib
import json
import math
import mmap
import os
import time
from typing import NoReturn

import torch

from kerneldb_torch import channel
from kerneldb_torch.agreement import agreement
from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.cuda_library import mapped_twin
from kerneldb_torch.diagnostics import OwnFiles
from kerneldb_torch.problem import Problem
from kerneldb_torch.settings import Settings
from kerneldb_torch.shrink import shrink
from kerneldb_torch.study import least_seconds, needed_share
from kerneldb_torch.tensors import PACKED, computable, describe, is_wide_float, views
from kerneldb_torch.tolerance import floors, own_error
from kerneldb_torch.workload import Tensors, Workload, bytes_needed, open_workload

# So little work is done sooner by one thread: on a busy machine, a pool waits that long for a core.
BRIEF_SECONDS = 0.004
# Mapping a small block anew would take longer than using it. A mapping keeps its memory alive.
LARGEST_KEPT_MAPPING = 16 << 20
MOST_KEPT_MAPPINGS = 6


def store(tensors: list[torch.Tensor], destinations: Tensors) -> None:
    for (name, destination), tensor in zip(destinations.items(), tensors, strict=True):
        require_alike(name, tensor, destination)
        if tensor is not destination:
            computable(destination).copy_(computable(tensor))


def require_alike(name: str, tensor: torch.Tensor, usual: torch.Tensor) -> None:
    if describe(tensor) != describe(usual):
        raise Refusal("error", f"the shape or type of {name} changes from call to call")


def map_block(block: Message, writable: bool) -> Tensors:
    with open(block["path"], "r+b" if writable else "rb") as file:
        access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_COPY
        return views(mmap.mmap(file.fileno(), block["bytes"], access=access), block)


def has_nan(tensors: list[torch.Tensor]) -> bool:
    floats = [x for x in tensors if x.is_floating_point() and describe(x)["dtype"] not in PACKED]
    return any((x if is_wide_float(x) else x.float()).max().isnan() for x in floats)


def key_of(request: Message) -> object:
    return [request.get(x) for x in ("problem", "revision", "parameters", "stored", "weights_seed")]


class Reference:
    """Holds one workload at a time, and builds another when a request names one."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.key: object = None
        self.workload: Workload | None = None
        self.mappings = contextlib.ExitStack()
        self.kept: dict[object, Tensors] = {}
        self.threads = torch.get_num_threads()
        self.quickest = math.inf  # The seconds of an `expect` for the workload.

    def mapped(self, block: Message, writable: bool = False) -> Tensors:
        """They last until the request has been answered."""
        if "twin" in block:
            return self.mappings.enter_context(mapped_twin(self.settings.device, block))
        if block["bytes"] > LARGEST_KEPT_MAPPING:
            return map_block(block, writable)
        key = os.stat(block["path"]).st_ino, writable, repr(block["tensors"])
        if key not in self.kept:
            if len(self.kept) >= MOST_KEPT_MAPPINGS:
                self.kept.clear()
            self.kept[key] = map_block(block, writable)
        return self.kept[key]

    def inputs(self, request: Message) -> Tensors:
        """A page that the Model wrote to would no longer follow the runner's, so where a mapping is
        kept, it is given copies."""
        block, arguments = request["inputs"], self.workload_for(request).items
        is_kept = "twin" not in block and block["bytes"] <= LARGEST_KEPT_MAPPING
        tensors = self.mapped(block)
        return tensors | {name: tensors[name].clone() for name in arguments if is_kept}

    def constants(self, request: Message) -> Message:
        path = request["problem"]
        full = Problem(path, {}).constants
        small = shrink(self.settings, path, full) if request["shrink"] else full
        return {
            "constants": [
                {"name": name, "full": x, "small": small[name], "integer": type(x) is int}
                for name, x in full.items()
            ]
        }

    def open(self, request: Message) -> tuple[Workload, Tensors, list[torch.Tensor]]:
        self.key = self.workload = None
        self.quickest = math.inf
        torch.set_num_threads(self.threads)
        workload = open_workload(self.settings, request)
        inputs, outputs = workload.first_run()
        self.key, self.workload = key_of(request), workload
        return workload, inputs, outputs

    def workload_for(self, request: Message) -> Workload:
        if self.workload is not None and self.key == key_of(request):
            return self.workload
        return self.open(request)[0]

    def describe(self, request: Message) -> Message:
        needed = bytes_needed(self.settings, request["problem"], request["parameters"])
        if needed > request["most_bytes"]:
            return {"needed_bytes": needed}
        workload, inputs, outputs = self.open(request)
        if has_nan(outputs):
            raise Refusal("error", "its Model gives NaN, which nothing could match")
        moved = [*(inputs[name] for name in workload.streamed()), *outputs]
        return workload.more_facts(inputs) | {
            "inputs": [
                {
                    "name": name,
                    "domain": workload.domain(name, x),
                    "weight": name not in workload.items,
                }
                | describe(x)
                for name, x in inputs.items()
            ],
            "results": [
                {"name": name, **describe(x)} for name, x in workload.name_outputs(outputs).items()
            ],
            "arguments": json.dumps(workload.recipe),
            "least_bytes": sum(each.nbytes for each in moved),
            "floors": floors(workload, outputs, request["tolerance"]),
        }

    def fill(self, request: Message) -> Message:
        workload, inputs = self.workload_for(request), None
        if request["signed"]:
            with contextlib.suppress(Exception):  # Some Models take no negative input.
                signed = workload.draw(request["seed"], signed=True)
                if all(computable(each).isfinite().all() for each in workload.run(signed)):
                    inputs = signed
        into = self.mapped(request["into"], writable=True)
        drawn = inputs or workload.draw(request["seed"], into=into)
        if request["weights_seed"] is not None:
            into = {k: v for k, v in into.items() if (k in workload.items) != request["constants"]}
        store([drawn[name] for name in into], into)
        return {"signed": inputs is not None}

    def expect(self, request: Message) -> Message:
        start = time.monotonic()
        outputs = self.workload_for(request).run(self.inputs(request))
        store(outputs, self.mapped(request["into"], writable=True))
        self.quickest = min(self.quickest, time.monotonic() - start)
        return {}

    def agree(self, request: Message) -> Message:
        expected = self.workload_for(request).run(self.inputs(request))
        outputs = self.mapped(request["outputs"])
        for (name, output), right in zip(outputs.items(), expected, strict=True):
            require_alike(name, right, output)
        return agreement(expected, list(outputs.values()), request)

    def audit(self, request: Message) -> Message:
        return {"error": own_error(self.workload_for(request), self.inputs(request))}

    def study(self, request: Message) -> Message:
        workload = self.workload_for(request)
        inputs = workload.draw(0)
        return {
            "seconds": least_seconds(workload, inputs),
            "needed_share": needed_share(workload, inputs),
        }

    def answer(self, request: Message) -> Message:
        is_brief = request["do"] in ("fill", "expect") and self.quickest < BRIEF_SECONDS
        torch.set_num_threads(1 if is_brief else self.threads)
        with self.mappings:
            reply: Message = getattr(self, request["do"])(request)
        torch.cuda.empty_cache()  # The implementation needs the GPU's memory next.
        return reply


def run(settings: Settings) -> NoReturn:
    settings.apply()
    reference = Reference(settings)
    names = ("constants", "describe", "fill", "expect", "agree", "audit", "study")
    verbs = dict.fromkeys(names, reference.answer)
    channel.serve({"idle": channel.idle, "load": lambda _: {}, **verbs}, OwnFiles("", []))
