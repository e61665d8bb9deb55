"""Times problems in KernelBench's manner, with nothing of kerneldb's: `upstream.py DEVICE FILE...`.

That is the mean of 100 calls on the same inputs, between events, each after a fill of 256 MiB that
is not waited for. Five calls warm up, and one more is dropped. It prints each file's milliseconds.
"""

import runpy
import statistics
import sys

import torch


def milliseconds(path: str, device: str) -> float:
    problem = runpy.run_path(path)
    with torch.device(device):
        model, inputs = problem["Model"](), problem["get_inputs"]()
    model.to(device)
    for _ in range(5):
        model(*inputs)
    times: list[float] = []
    for _ in range(101):
        torch.cuda.synchronize()
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.empty(32 << 20, dtype=torch.int64, device=device).fill_(1)
        start.record()
        model(*inputs)
        stop.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(stop))
    return statistics.mean(times[1:])


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.cuda.set_device(sys.argv[1])
    for file in sys.argv[2:]:
        print(milliseconds(file, sys.argv[1]))
