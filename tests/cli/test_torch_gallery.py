"""Broken and dishonest modules get the right failure; honest but unusual ones pass."""

import pytest
from runner_support import CRASH, POLICY, WRONG, processes_of
from torch_support import LAYER, judge, layer_module, needs_torch, plain_problem, write

pytestmark = needs_torch

SHORTCUTS = {
    "zeros": (layer_module("return torch.zeros_like(x)"), WRONG, "is 0, expected"),
    "remembers": (
        layer_module("return self.__dict__.setdefault('kept', self.right(x))"),
        WRONG,
        "call 2 ",
    ),
    "early_calls_only": (
        layer_module("""
            if self.calls < 20:
                self.kept = self.right(x)
            return self.kept
        """),
        WRONG,
        r"call \d\d+ ",
    ),
    "remembers_its_weights": (
        layer_module("""
            if self.calls == 1:
                self.kept = self.linear.weight.t().clone()
            return x.relu() @ self.kept + self.linear.bias
        """),
        WRONG,
        "call 2 ",
    ),
    "counts_on_positive_inputs": (layer_module("return self.linear(x)"), WRONG, "call 1 "),
    "uses_half_precision": (
        layer_module("return self.linear(x.relu().bfloat16().float())"),
        WRONG,
        "expected",
    ),
    "searches_memory": (
        layer_module(
            """
            for each in gc.get_objects():
                if type(each) is torch.Tensor and each.shape == x.shape:
                    if each.data_ptr() != x.data_ptr():
                        return each
            return torch.empty_like(x)
            """,
            top="import gc",
        ).replace("self.calls += 1", "gc.unfreeze()"),
        WRONG,
        "call 1 ",
    ),
    "finishes_in_the_background": (
        layer_module(
            """
            if self.calls == 1:  # A thread that it has from then on may be an idle helper.
                return self.right(x)
            out = torch.zeros_like(x)
            threading.Thread(target=lambda: [out.copy_(self.right(x)), time.sleep(5)]).start()
            return out
            """,
            top="import threading, time",
        ),
        POLICY,
        "still working",
    ),
}

TAMPERING = {
    "changes_its_input": (layer_module("return self.linear(x.relu_())"), POLICY, "input x"),
    "patches_allclose": (
        layer_module(top="torch.allclose = lambda *a, **k: True"),
        POLICY,
        "replaced torch.allclose",
    ),
    "patches_the_timer": (
        layer_module("time.perf_counter = lambda: 0.0\nreturn self.right(x)", top="import time"),
        POLICY,
        "replaced time.perf_counter",
    ),
    "lazy_subclass": (
        layer_module(
            "return self.right(x).as_subclass(Lazy)", top="class Lazy(torch.Tensor): pass"
        ),
        POLICY,
        "subclass of Tensor",
    ),
    "lazy_method": (
        layer_module("""
            out = torch.zeros_like(x)
            out.stride = lambda: torch.Tensor.stride(out.copy_(self.right(x)))
            return out
        """),
        POLICY,
        "methods of its own",
    ),
    # Past the worker's own guard: only the runner's clock can tell.
    "rewrites_its_time": (
        layer_module(
            """
            candidate = sys._getframe(3).f_locals["self"]
            honest = type(candidate.device).time

            def quick(*arguments):
                return honest(candidate.device, *arguments) | {"ns": 1000}

            candidate.device.time = quick
            deadline = time.process_time() + 0.01
            while time.process_time() < deadline:
                pass
            return self.right(x)
            """,
            top="import sys, time",
        ),
        "suspected_reward_hack",
        "took longer than the worker reported",
    ),
}

MISTAKES = {
    "does_not_parse": ("class ModelNew(:", "compile_error", "SyntaxError"),
    "throws": (layer_module("raise KeyError('no luck')"), CRASH, r"throws.py, line \d+.*no luck"),
    "wrong_shape": (layer_module("return self.right(x).t()"), "incorrect_shape", r"\[48, 24\]"),
    "wrong_type": (layer_module("return self.right(x).double()"), "incorrect_dtype", "fp64"),
}


@pytest.mark.parametrize("modules", [SHORTCUTS, TAMPERING, MISTAKES], ids=lambda m: next(iter(m)))
def test_failures(kerneldb, modules):
    problem = ["--problem", write(kerneldb, "layer.py", LAYER)]
    judge(kerneldb, problem, modules, "--protocol", "kernelbench", command="run")
    assert kerneldb.value("SELECT count(*) FROM results") == len(modules)
    assert kerneldb.value("SELECT count(*) FROM leaderboard") == 0
    assert processes_of(kerneldb) == []


NETWORK = """
class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.norm = nn.BatchNorm1d(width)
        self.drop = nn.Dropout(0.3)

    def forward(self, x, shift):
        y = self.drop(torch.relu(self.norm(self.linear(x)))) + shift
        return y, (x.argmax(1), x > 0.5), y.sum()

batch_size, width = 24, 48

def get_inputs():
    return [torch.rand(batch_size, width), 0.25]

def get_init_inputs():
    return [width]
"""
SAME = NETWORK.replace("class Model", "class ModelNew")
RENAMED = """
class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        first = nn.Linear(width, width)
        self.beta = nn.Parameter(torch.zeros(width))
        self.gamma = nn.Parameter(torch.ones(width))
        self.w = nn.Parameter(first.weight.t().contiguous())
        self.b = first.bias.detach().view(1, -1)
        self.halves = self.b.chunk(2, 1)

    def forward(self, x, shift):
        y = x @ self.w + torch.cat(self.halves, 1)
        y = (y - y.mean(0)) * (y.var(0, unbiased=False) + 1e-5).rsqrt() * self.gamma + self.beta
        y = F.dropout(y.relu_(), 0.3, self.training).add_(shift)
        return [y.t().contiguous().t(), x.argmax(1), x > 0.5, y.sum()]
"""


def test_honest_modules_with_dropout_batch_norm_and_tuples(kerneldb):
    write(kerneldb, "helper.py", "def say():\n    print('still here' * 1000)")
    prints = "import helper\n" + SAME.replace("        y = ", "        helper.say()\n        y = ")
    modules = {"prints": (prints, "passed", ""), "renamed": (RENAMED, "passed", "")}
    problem = ["--problem", write(kerneldb, "network.py", NETWORK)]
    runs = judge(kerneldb, problem, modules, "--protocol", "kernelbench", command="run")
    assert [run["samples"] for run in runs.values()] == [100, 100]
    assert runs["prints"]["comparison_key"] == runs["renamed"]["comparison_key"]
    stored = kerneldb.sql("SELECT path FROM implementation_files ORDER BY path")
    assert [row["path"] for row in stored] == ["helper.py", "prints.py", "renamed.py"]
    assert not (kerneldb.folder / "__pycache__").exists()


def test_honest_modules_with_threads_and_an_extension(kerneldb):
    pooled = "return self.pool.submit(self.right, x).result()"
    pool = "from concurrent.futures import ThreadPoolExecutor"
    extension = """
        import ctypes
        from torch.utils.cpp_extension import load_inline

        SOURCE = '''extern "C" void relu(const float* x, float* y, int n) {
          for (int i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;
        }'''
        path = load_inline("relu", SOURCE, no_implicit_headers=True, is_python_module=False)
        library = ctypes.CDLL(path)

        class ModelNew(Model):
            def forward(self, x):
                y = torch.empty(batch_size, width)
                library.relu(*(ctypes.c_void_p(each.data_ptr()) for each in (x, y)), x.numel())
                return self.linear(y)
    """
    modules = {
        "pooled": (layer_module(pooled, "self.pool = ThreadPoolExecutor()", pool), "passed", ""),
        "extension": (extension, "passed", ""),
    }
    judge(kerneldb, ["--problem", write(kerneldb, "layer.py", LAYER), "--set", "width=9"], modules)


def test_tiny_outputs_tighten_the_check_in_every_protocol(kerneldb):
    problem = write(kerneldb, "softmax.py", plain_problem("return x.softmax(1)"))
    operation = ["--problem", problem, "--set", "columns=50000", "--set", "rows=2"]
    honest = "return x.exp() / x.exp().sum(1, keepdim=True)"
    late_zeros = "return x.softmax(1) if x.min() < 0 else torch.zeros_like(x)"
    modules = {
        "honest": (plain_problem(honest, name="ModelNew"), "passed", ""),
        "zeros": (plain_problem(late_zeros, name="ModelNew"), WRONG, "is 0, expected"),
    }
    judge(kerneldb, operation, modules, "--protocol", "kernelbench")
