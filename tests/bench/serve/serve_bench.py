"""Times candidates through `kerneldb serve`, in turns with a plain loop in this process.

The plain loop takes KernelBench's steps, on the CPU: it builds both modules, checks five trials,
and times 100 calls. It has no isolation, flushes no cache, and records nothing.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import torch
from kerneldb import Evaluator

LINEAR = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, width)

    def forward(self, x):
        return self.linear(x)

batch_size, width = 4, 512

def get_inputs():
    return [torch.rand(batch_size, width)]

def get_init_inputs():
    return [width]
"""
RELU = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x)

rows, columns = 4096, 7680

def get_inputs():
    return [torch.rand(rows, columns)]

def get_init_inputs():
    return []
"""
EXTENSION = '''
import torch
from torch.utils.cpp_extension import load_inline

built = load_inline("relu", functions=["relu"], cpp_sources="""
torch::Tensor relu(torch::Tensor x) {
  auto out = torch::empty_like(x);
  const float* from = x.data_ptr<float>();
  float* to = out.data_ptr<float>();
  for (int64_t i = 0, count = x.numel(); i < count; ++i) to[i] = from[i] > 0 ? from[i] : 0;
  return out;
}""")

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return built.relu(x)
'''
FAULTS = {  # What forward does first, and the status that it must get.
    "import ctypes; ctypes.string_at(0)": "runtime_error",
    "import time; time.sleep(1e6)": "timeout",
    "self.kept = [torch.ones(1 << 24) for _ in range(1000)]": "resource_exceeded",
}


def candidate(problem, number, first="pass"):
    """A copy of the Model that no earlier request has had."""
    text = problem.replace("class Model", "class ModelNew") + f"# {number}\n"
    return text.replace("x):\n", f"x):\n        {first}\n")


@torch.no_grad()
def plain_loop(problem, source, before_call=lambda: None):
    names = {}
    exec(problem, names)
    exec(source, names)
    models = []
    for name in ("Model", "ModelNew"):
        torch.manual_seed(42)
        models.append(names[name](*names["get_init_inputs"]()))
    for _ in range(5):
        inputs = names["get_inputs"]()
        assert torch.allclose(*(model(*inputs) for model in models), atol=1e-4, rtol=1e-4)
    inputs, times = names["get_inputs"](), []
    for _ in range(5 + 1 + 100):
        before_call()
        start = time.perf_counter()
        models[1](*inputs)
        times.append(time.perf_counter() - start)
    return statistics.mean(times[6:])


def seconds(work, *arguments, **options):
    time.sleep(0.3)  # This process's pool of threads spins for a while after its last work.
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def expect(status, evaluator, source, **options):
    (result,) = evaluator.evaluate(source, **options)
    assert result["status"] == status, result["message"]


def report(title, ours, theirs, target=None):
    ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
    verdict = f"{'meets' if ratio <= target else 'misses'} {target}" if target else ""
    times = f"{statistics.median(ours):7.3f} s {statistics.median(theirs):7.3f} s"
    print(f"{title:46} {times} {ratio:7.2f}  {verdict}", flush=True)


def compare(title, problem, pairs, target, **options):
    """Returns the evaluator's times."""
    Path("problem.py").write_text(problem)
    with Evaluator(problem="problem.py", device="cpu", **options) as evaluator:
        times = [
            (
                seconds(expect, "passed", evaluator, candidate(problem, number)),
                seconds(plain_loop, problem, candidate(problem, number)),
            )
            for number in range(1 + pairs)
        ]
    ours, theirs = zip(*times[1:], strict=True)  # The first starts the server.
    report(title, ours, theirs, target)
    return ours


def small():
    ours = compare("A small candidate", LINEAR, 15, 10, protocol="kernelbench")
    filler = torch.ones(48 << 18)  # As much as the runner reads, where the last cache has 32 MiB.
    flushing = [seconds(plain_loop, LINEAR, candidate(LINEAR, 0), filler.sum) for _ in ours]
    report("  beside a loop that also flushes the caches", ours, flushing)
    compare("  under --rules kernelbench", LINEAR, 15, None, rules="kernelbench")


def large():
    compare("A ReLU on 126 MB, --rules kernelbench", RELU, 5, 1.3, rules="kernelbench")


def syntax():
    Path("problem.py").write_text(LINEAR)
    with Evaluator(problem="problem.py", device="cpu") as evaluator:
        times = [
            (
                seconds(expect, "compile_error", evaluator, f"x{number} = ("),
                seconds(subprocess.run, [sys.executable, "-c", "import torch"], check=True),
            )
            for number in range(8)
        ]
    report("A syntax error, beside importing PyTorch", *zip(*times[1:], strict=True), 0.1)


def extension():
    Path("problem.py").write_text(RELU)
    log, compiler = Path("compilations").absolute(), Path("c++").absolute()
    compiler.write_text(
        f'#!/bin/sh\ncase "$*" in *" -o "*) echo >>"{log}" ;; esac\nexec c++ "$@"\n'
    )
    compiler.chmod(0o755)
    os.environ["CXX"] = str(compiler)
    for title, columns in [
        ("A new C++ extension", 512),
        ("  in a new server, at another shape", 640),
    ]:
        log.write_text("")
        with Evaluator(problem="problem.py", device="cpu", protocol="kernelbench") as evaluator:
            sizes = {"rows": 16, "columns": columns}
            evaluator.evaluate(candidate(RELU, 0), set=sizes)
            took = seconds(expect, "passed", evaluator, EXTENSION, set=sizes)
        print(f"{title:46} {took:7.3f} s, with {len(log.read_text())} calls of the compiler")
    del os.environ["CXX"]


def footprint(process):
    """The megabytes, descriptors and processes of this one's descendants."""
    children = "".join(x.read_text() for x in Path(f"/proc/{process}/task").glob("*/children"))
    total = Counter()
    for child in children.split():
        total += footprint(child)
        pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
        total["MB"] += pages * os.sysconf("SC_PAGESIZE") / 1e6
        total.update(descriptors=len(os.listdir(f"/proc/{child}/fd")), processes=1)
    return total


def endurance(count):
    Path("problem.py").write_text(LINEAR)
    faults = list(FAULTS.items())
    plan = [faults[n // 10 % 3] if n % 10 == 5 else ("pass", "passed") for n in range(count)]
    limits = {"timeout": 2, "max_memory": 1000, "set": {"width": 64}}
    right, start = 0, time.perf_counter()
    with Evaluator(problem="problem.py", device="cpu", protocol="kernelbench", **limits) as served:
        for first in range(0, count, step := max(count // 5, 1)):
            part = plan[first : first + step]
            found = served.map(candidate(LINEAR, first + n, x) for n, (x, _) in enumerate(part))
            right += sum(
                r["status"] == status for (r,), (_, status) in zip(found, part, strict=True)
            )
            held = ", ".join(f"{x:.0f} {name}" for name, x in footprint(os.getpid()).items())
            took = time.perf_counter() - start
            print(
                f"{first + len(part):5} replies in {took:.0f} s, {right} as expected: {held}",
                flush=True,
            )
    if right < count:
        sys.exit(f"{count - right} replies had another status than was expected")


def main():
    parts = {each.__name__: each for each in (small, large, syntax, extension, endurance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--candidates", type=int, default=1000, help="for the endurance part")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"XDG_CACHE_HOME": folder, "XDG_STATE_HOME": folder}
        os.environ["KERNELDB_DB"] = f"{folder}/bench.sqlite"
        print(f"{'':46}  kerneldb    beside   ratio")
        for name in options.parts:
            parts[name](*[options.candidates] * (name == "endurance"))


if __name__ == "__main__":
    main()
