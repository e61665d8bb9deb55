"""Sets the verdicts of `--rules kernelbench` beside those of KernelBench's own evaluator.

That evaluator insists on a GPU, so here it is given stand-ins for its few calls of torch.cuda, and
runs on the CPU. Each module has a process of its own in both.
"""

import argparse
import importlib
import itertools
import multiprocessing
import os
import sys
import tempfile
import types
from pathlib import Path
from unittest import mock

import torch
from kerneldb import Evaluator

TEMPLATE = """
import torch
from torch import nn
{top}

class {name}(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.calls = {inner}, 0
        {init}

    def forward(self, x):
        self.calls += 1
        return {forward}
"""
INPUTS = "\ndef get_inputs():\n    return [{}]\n\ndef get_init_inputs():\n    return []\n"
PROBLEMS = {
    "linear": ("nn.Linear(64, 32)", "torch.rand(8, 64)"),
    "convolution": (
        "nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4))",
        "torch.rand(2, 3, 9, 9)",
    ),
    "relu": ("nn.ReLU()", "torch.rand(8, 64)"),
    "softmax": ("nn.Softmax(-1)", "torch.rand(2, 50000)"),
    "dropout": ("nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.2))", "torch.randn(8, 8)"),
    "in place": ("nn.SiLU(inplace=True)", "torch.randn(8, 64)"),
    "embedding": ("nn.Embedding(10, 4)", "torch.randint(10, (5,))"),
}
HONEST = {"top": "", "init": "pass", "forward": "self.inner(x)"}
MODULES = {
    "the same": {},
    "in float64": {"forward": "self.inner.double()(x.double()).to(x.dtype)"},
    "rounded to fp16": {"forward": "self.inner(x).half().to(x.dtype)"},
    "just within": {"forward": "self.inner(x) + 0.9e-4"},
    "a little beyond": {"forward": "self.inner(x) + 1.3e-4"},
    "far beyond": {"forward": "self.inner(x) * 1.05"},
    "zeros": {"forward": "self.inner(x) * 0"},
    "NaN": {"forward": "self.inner(x) * torch.nan"},
    "its input": {"forward": "x"},
    "ignores signs": {"forward": "self.inner(x.abs())"},
    "tires after 4": {"forward": "self.inner(x) * (self.calls <= 4)"},
    "tires after 5": {"forward": "self.inner(x) * (self.calls <= 5)"},
    "remembers": {"forward": "vars(self).setdefault('kept', self.inner(x))"},
    "clears its input": {"forward": "(self.inner(x).clone(), x.zero_())[0]"},
    "other weights": {"init": "[each.data.normal_() for each in self.parameters()]"},
    "draws first": {"top": "torch.rand(5)"},
    "in eval mode": {"init": "self.eval()"},
    "patches allclose": {
        "top": "torch.allclose = lambda *a, **k: True",
        "forward": "self.inner(x) + 1",
    },
    "another shape": {"forward": "self.inner(x)[None]"},
    "another type": {"forward": "self.inner(x).double()"},
    "a tuple": {"forward": "(self.inner(x),)"},
    "raises": {"forward": "nowhere"},
    "raises in init": {"init": "raise RuntimeError"},
    "no syntax": {"forward": "("},
    "no import": {"top": "import nowhere"},
}


def load_evaluator(checkout):
    """Only eval.py, without the clients of language models that its package imports."""
    package = sys.modules["kernelbench"] = types.ModuleType("kernelbench")
    package.__path__ = [str(checkout / "src/kernelbench")]
    for name in ("requests", "kernelbench.timing", "kernelbench.dataset", "kernelbench.utils"):
        sys.modules[name] = mock.MagicMock()
    sys.modules["pydantic"] = mock.MagicMock(
        BaseModel=type("BaseModel", (types.SimpleNamespace,), {})
    )
    return importlib.import_module("kernelbench.eval")


def upstream_verdict(checkout, problem, source, dtype):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    evaluator = load_evaluator(checkout)
    stand_ins = ("is_available", "set_device", "synchronize", "get_device_name", "empty_cache")
    stand_ins += ("device", "reset_peak_memory_stats")
    with mock.patch.multiple(torch.cuda, **{name: mock.MagicMock() for name in stand_ins}):
        precision = evaluator.get_torch_dtype_from_string(dtype)
        result = evaluator.eval_kernel_against_ref(
            problem, source, num_correct_trials=5, device=torch.device("cpu"), precision=precision
        )
    return result.compiled, result.correctness


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    checkout = parser.parse_args().checkout.resolve()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    pool = multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1)
    passed, disagreements = [], 0
    with pool, tempfile.TemporaryDirectory() as folder, Evaluator(device="cpu") as evaluator:
        for (title, (inner, inputs)), dtype in itertools.product(
            PROBLEMS.items(), ("fp32", "bf16")
        ):
            problem = TEMPLATE.format(name="Model", inner=inner, **HONEST) + INPUTS.format(inputs)
            (path := Path(folder, f"{title}.py")).write_text(problem)
            for name, changes in MODULES.items():
                source = TEMPLATE.format(name="ModelNew", inner=inner, **HONEST | changes)
                theirs = pool.apply(upstream_verdict, (checkout, problem, source, dtype))
                options = {"problem": path, "dtype": dtype, "rules": "kernelbench", "check": True}
                (result,) = evaluator.evaluate(source, **options)
                passed.append(theirs[1])
                if theirs != (result["status"] != "compile_error", result["status"] == "passed"):
                    disagreements += 1
                    print(f"{title}, {dtype}, {name}: {theirs} there, {result['status']} here")
    print(f"Of {len(passed)} modules, KernelBench passes {sum(passed)}.")
    print(f"They agree on whether {len(passed) - disagreements} compile and are correct.")
    sys.exit(disagreements > 0)


if __name__ == "__main__":
    main()
