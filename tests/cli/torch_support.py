"""What the tests that need PyTorch share. Each process that imports it costs seconds, so one
command runs many modules."""

import os
import re
import textwrap

import pytest

PYTHON = os.environ.get("KERNELDB_TEST_PYTHON")
needs_torch = [
    pytest.mark.torch,
    pytest.mark.skipif(not PYTHON, reason="needs PyTorch: run `make test-torch`"),
]
HERE = ["--python", PYTHON, "--device", "cpu", "--threads", "1"]

IMPORTS = "import torch\nfrom torch import nn\nimport torch.nn.functional as F\n"

LAYER = """
class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, x):
        return self.linear(torch.relu(x))

batch_size, width = 24, 48

def get_inputs():
    return [torch.rand(batch_size, width)]

def get_init_inputs():
    return [width]
"""


def with_torch(test):
    """Marks one test, in a file whose others run without PyTorch."""
    for mark in needs_torch:
        test = mark(test)
    return test


def write(kerneldb, name, text):
    path = kerneldb.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(IMPORTS + textwrap.dedent(text))
    return path


def block(text, depth):
    return textwrap.indent(textwrap.dedent(text).strip(), "    " * depth)


def layer_module(forward="return self.right(x)", init="", top=""):
    """A ModelNew for LAYER."""
    return f"""
{block(top, 0)}

class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.calls = 0
{block(init, 2)}

    def right(self, x):
        return self.linear(x.clamp(min=0))

    def forward(self, x):
        self.calls += 1
{block(forward, 2)}
"""


def plain_problem(forward, inputs="torch.rand(rows, columns)", name="Model"):
    """A problem without weights, or with another name a module for it."""
    return f"""
class {name}(nn.Module):
    def forward(self, x, *more):
{block(forward, 2)}

rows, columns = 8, 64

def get_inputs():
    return [{inputs}]

def get_init_inputs():
    return []
"""


def judge(kerneldb, operation, modules, *flags, command="check"):
    """`modules` maps a name to (text, status, message); the last two are patterns."""
    for name, (text, _, _) in modules.items():
        flags += ("--module", write(kerneldb, f"{name}.py", text))
    all_pass = all(status == "passed" for _, status, _ in modules.values())
    rows = kerneldb.json(command, *operation, *HERE, *flags, status=0 if all_pass else 3)
    found = {row["implementation"]: row for row in rows}
    surprises = {
        name: (found[name]["status"], found[name]["message"])
        for name, (_, status, message) in modules.items()
        if not re.fullmatch(status, found[name]["status"])
        or not re.search(message, found[name]["message"] or "")
    }
    assert not surprises, surprises
    return found
