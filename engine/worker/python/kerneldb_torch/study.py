"""What a Model itself shows about how little a call can cost, for engine/measure/floor.h."""

import random
import time

import torch

from kerneldb_torch.tensors import computable, is_wide_float
from kerneldb_torch.workload import Tensors, Workload

MOST_SECONDS = 5
ELEMENTS_TRIED = 24


def least_seconds(workload: Workload, inputs: Tensors) -> float:
    arguments = workload.load(inputs)
    times: list[float] = []
    while len(times) < 5 and sum(times) < MOST_SECONDS:
        start = time.monotonic()
        workload.model(*arguments)
        if workload.settings.device != "cpu":
            torch.cuda.synchronize()
        times.append(time.monotonic() - start)
    return min(times)


def needed_share(workload: Workload, inputs: Tensors) -> float:
    """Of the bytes that the cost counts, the share in which a change shows in the outputs."""
    inputs = {name: each.contiguous() for name, each in inputs.items()}
    before = [computable(each).clone() for each in workload.run(inputs)]

    def matters(tensor: torch.Tensor) -> bool:
        element = tensor.view(-1)[chooser.randrange(tensor.numel())]
        original = element.clone()
        try:
            for value in (1e4, -1e4):
                element.fill_(value)
                if not all(map(torch.equal, before, map(computable, workload.run(inputs)))):
                    return True
            return False
        except (RuntimeError, ValueError):  # It saw the value, and refused it.
            return True
        finally:
            element.copy_(original)

    chooser = random.Random(0)
    counted = [inputs[name] for name in workload.streamed()]
    chosen = chooser.choices(counted, [each.nbytes for each in counted], k=ELEMENTS_TRIED)
    deadline = time.monotonic() + MOST_SECONDS
    found: list[bool] = []
    while chosen and (len(found) < ELEMENTS_TRIED // 3 or time.monotonic() < deadline):
        tensor = chosen.pop()
        found.append(is_wide_float(tensor) and matters(tensor))
    return sum(found) / len(found)
