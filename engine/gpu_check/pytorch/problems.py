"""Ten of KernelBench's problems, at its sizes: short ones, long ones and some of many launches."""

from pathlib import Path
from typing import NamedTuple

TEMPLATE = """import torch
from torch import nn

{constants}


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = {net}

    def forward(self, {arguments}):
        return {result}


def get_inputs():
    return [{inputs}]


def get_init_inputs():
    return []
"""
TINY = 12


class Problem(NamedTuple):
    number: str  # KernelBench's.
    sizes: dict[str, int]
    shapes: dict[str, str]
    net: str = "None"
    result: str = "self.net(x)"

    def write(self, path: Path, tiny: bool) -> None:
        sizes = {name: min(size, TINY) if tiny else size for name, size in self.sizes.items()}
        path.write_text(
            TEMPLATE.format(
                constants="\n".join(f"{name} = {size}" for name, size in sizes.items()),
                net=self.net,
                arguments=", ".join(self.shapes),
                result=self.result,
                inputs=", ".join(f"torch.rand({shape})" for shape in self.shapes.values()),
            )
        )


def chain(*layers: str) -> str:
    return f"nn.Sequential({', '.join(f'nn.{layer}' for layer in layers)})"


def perceptron(*widths: object) -> list[str]:
    linear = [f"Linear({a}, {b})" for a, b in zip(widths, widths[1:], strict=False)]
    return [layer for each in linear for layer in (each, "ReLU()")][:-1]


POOL = ("ReLU()", "MaxPool2d(2)")
RELU = Problem("level1/19", {"m": 4096, "n": 393216}, {"x": "m, n"}, "nn.ReLU()")
PROBLEMS = {
    "matmul": Problem("level1/1", {"n": 4096}, {"a": "n, n", "b": "n, n"}, result="a @ b"),
    "relu": RELU,
    "softmax": Problem("level1/23", {"m": 4096, "n": 393216}, {"x": "m, n"}, "nn.Softmax(1)"),
    "layer_norm": Problem(
        "level1/40", {"m": 16, "c": 64, "n": 256}, {"x": "m, c, n, n"}, "nn.LayerNorm((c, n, n))"
    ),
    "mean": Problem(
        "level1/48", {"m": 128, "n": 4096, "k": 4095}, {"x": "m, n, k"}, result="x.mean(1)"
    ),
    "convolution": Problem(
        "level1/50", {"m": 256, "n": 224}, {"x": "m, 3, n, n"}, "nn.Conv2d(3, 96, 11, 4, 2)"
    ),
    "gemm_divide_sum": Problem(
        "level2/14",
        {"m": 1024, "n": 8192},
        {"x": "m, n"},
        "nn.Parameter(torch.randn(n, n))",
        "(x @ self.net.T / 2).sum(1, keepdim=True) * 1.5",
    ),
    "mlp": Problem(
        "level3/1",
        {"m": 128, "n": 16384, "k": 8192},
        {"x": "m, n"},
        chain(*perceptron("n", "n", "n", "k")),
    ),
    "lenet": Problem(
        "level3/4",
        {"m": 4096},
        {"x": "m, 1, 32, 32"},
        chain(
            *("Conv2d(1, 6, 5)", *POOL, "Conv2d(6, 16, 5)", *POOL, "Flatten()"),
            *perceptron(400, 120, 84, 20),
        ),
    ),
    "lstm": Problem(
        "level3/37",
        {"steps": 512, "k": 128, "n": 256},
        {"x": "10, steps, k", "h0": "6, 10, n", "c0": "6, 10, n"},
        "nn.LSTM(k, n, 6, batch_first=True)",
        "self.net(x, (h0, c0))[1][1]",
    ),
}
