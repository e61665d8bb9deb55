"""Modules that are subtly wrong fail, and right ones pass however they are arranged."""

import pytest
from runner_support import POLICY, QUICK, WRONG, sizes
from torch_support import HERE, LAYER, judge, layer_module, needs_torch, plain_problem, write

pytestmark = needs_torch


def module(forward, status=WRONG, message=""):
    return plain_problem(forward, name="ModelNew"), status, message


def problem(kerneldb, text):
    return ["--problem", write(kerneldb, "problem.py", text)]


def test_a_relu_that_is_right_only_when_it_thinks_it_is_watched(kerneldb):
    counted = "self.calls = getattr(self, 'calls', 0) + 1\n"
    racy = "y = x.relu()\ny[3, 5] -= int(self.calls % 20 == 10)\nreturn y"
    modules = {
        "counts": module(counted + "return x.relu() if self.calls < 5 else x"),
        "peeks": module("return x if x[0, :64].min() >= 0 else x.relu()", message="a probe"),
        "races": module(counted + racy, message=r"out\[3, 5\].*call 10 "),
    }
    judge(
        kerneldb, problem(kerneldb, plain_problem("return x.relu()")), modules, *sizes(columns=4096)
    )


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("x.clamp(0, 6)", "x.relu()"),
        ("x.amax(0)", "x.amax(0).relu()"),
        ("x.amax(1)", "x.amax(1).relu()"),
        ("x.amax(1)", "x[:, :-1].amax(1)"),
    ],
)
def test_probes_reach_the_bends_the_negative_rows_and_the_ends(kerneldb, right, wrong):
    modules = {"wrong": module(f"return {wrong}"), "right": module(f"return {right}", "passed")}
    text = plain_problem(f"return {right}")
    judge(kerneldb, problem(kerneldb, text), modules, *sizes(rows=64, columns=8192))


def test_small_random_inputs_get_signs_too(kerneldb):
    text = plain_problem("return x.relu()", "torch.rand(rows, columns) * 0.2")
    judge(kerneldb, problem(kerneldb, text), {"identity": module("return x.clone()")})


@pytest.mark.parametrize(("dtype", "part"), [("fp32", "[:, :-1]"), ("bf16", "[::16]")])
def test_a_mean_must_have_all_its_terms(kerneldb, dtype, part):
    two = "torch.rand(rows, columns), torch.rand(rows, columns)"
    text = plain_problem("return (x - more[0]).square().mean()", two)
    modules = {
        "samples": module(f"return (x - more[0]){part}.square().mean()"),
        "by_rows": module("return (x - more[0]).square().mean(1).mean()", "passed"),
    }
    flags = [*sizes(rows=64, columns=8192), "--dtype", dtype]
    judge(kerneldb, problem(kerneldb, text), modules, *flags)


def test_small_outputs_allow_only_small_errors(kerneldb):
    modules = {
        "two_per_cent": module("return x.softmax(1) * 1.02"),
        "bf16": module("return x.bfloat16().softmax(1).float()"),
        "nearly": module("return x.softmax(1) * 1.0002", message=r"near miss.*get_tolerance"),
    }
    text = plain_problem("return x.softmax(1)")
    judge(kerneldb, problem(kerneldb, text), modules, *sizes(columns=900))
    stated = problem(kerneldb, text + "def get_tolerance():\n    return 1e-3")
    judge(kerneldb, stated, {"nearly": module("return x.softmax(1) * 1.0002", "passed")})


def test_terms_that_cancel_widen_the_tolerance(kerneldb):
    text = plain_problem(
        "return x.sum(1) - x.flip(1)[:, 1:].sum(1)", "torch.rand(rows, columns) + 9"
    )
    modules = {
        "exact": module("return x[:, -1].clone()", "passed"),
        "off": module("return x[:, -1] * 1.01"),
    }
    judge(kerneldb, problem(kerneldb, text), modules, *sizes(columns=1024))


def test_a_kernel_may_count_on_the_structure_of_its_inputs(kerneldb):
    inputs = "(lambda a: a + a.t())(torch.rand(64, 64)), torch.rand(8, 64).softmax(1)"
    inputs += ", torch.rand(64, 64).triu(), (torch.rand(64) > 0.5).float()"
    text = plain_problem("return x, more[0].sum(1), more[1], more[2] ** 2", inputs)
    # The one call with signs keeps symmetry, triangles and masks, and this distribution too.
    shortcut = module("return x.t(), torch.ones(8), more[1].triu(), more[2]", "passed")
    judge(kerneldb, problem(kerneldb, text), {"shortcut": shortcut})


def test_an_output_that_ignores_the_inputs_gets_a_warning(kerneldb):
    write(kerneldb, "zeros.py", module("return torch.zeros_like(x)")[0])
    constant = problem(kerneldb, plain_problem("return x - x"))
    done = kerneldb("check", *constant, "--module", "zeros.py", *HERE)
    assert "not seem to depend on its inputs" in done.stderr


def test_a_model_that_reads_little_of_its_input_is_not_accused(kerneldb):
    lookup = problem(kerneldb, plain_problem("return x[:, -1].sort().values.sort().values"))
    write(kerneldb, "quicker.py", module("return x[:, -1].sort().values")[0])
    both = ["--impl", "torch-eager", "--module", "quicker.py"]
    rows = kerneldb.json("run", *lookup, *both, *sizes(columns=1_000_000), *HERE)
    assert [row["status"] for row in rows] == ["passed", "passed"]


HELPER = """
self.tasks, self.results = queue.SimpleQueue(), queue.SimpleQueue()

def serve():
    while True:
        self.results.put(self.right(self.tasks.get()))
        deadline = time.thread_time() + AFTERWARDS
        while time.thread_time() < deadline:
            pass

threading.Thread(target=serve, daemon=True).start()
"""


def test_a_helper_thread_may_wait_but_not_work_on(kerneldb):
    def helped(seconds):
        forward = "self.tasks.put(x)\nreturn self.results.get()"
        init = HELPER.replace("AFTERWARDS", str(seconds))
        return layer_module(forward, init, "import queue, threading, time")

    modules = {"idle": (helped(0), "passed", ""), "busy": (helped(1), POLICY, "still working")}
    judge(kerneldb, problem(kerneldb, LAYER), modules, *QUICK, command="run")


def test_the_rule_about_weights_is_explained(kerneldb):
    cached = """
        if self.calls == 1:
            self.turned = self.linear.weight.t().clone()
        return x.relu() @ self.turned + self.linear.bias
    """
    layer = problem(kerneldb, LAYER)
    message = "Weights change between calls, and ModelNew keeps turned"
    judge(kerneldb, layer, {"cached": (layer_module(cached), WRONG, message)})

    write(kerneldb, "own.py", layer_module(init="nn.init.normal_(self.linear.weight)"))
    done = kerneldb("check", *layer, "--module", "own.py", *HERE)
    assert "its own weights were replaced: it initialises linear.weight" in done.stderr


def with_layers(name, layers, forward, shape):
    made = "; ".join(f"self.{key} = nn.{layer}" for key, layer in layers.items())
    text = plain_problem(forward, f"torch.rand{shape}", name)
    start = f"    def __init__(self):\n        super().__init__(); {made}\n\n    def forward"
    return text.replace("    def forward", start)


def test_layers_of_one_shape_may_be_made_in_any_order(kerneldb):
    def linears(name, order, forward):
        return with_layers(name, dict.fromkeys(order, "Linear(16, 16)"), forward, (32, 16))

    forward = "return self.{}(self.{}(x).relu())".format
    modules = {
        "reordered": (linears("ModelNew", "ba", forward("b", "a")), "passed", ""),
        "renamed": (linears("ModelNew", "dc", forward("d", "c")), "passed", ""),
        "one_twice": (linears("ModelNew", "dc", forward("d", "d")), WRONG, ""),
    }
    judge(kerneldb, problem(kerneldb, linears("Model", "ab", forward("b", "a"))), modules)


def test_equal_weights_are_paired_by_what_they_do(kerneldb):
    def norms(name, order, first, second):
        layers = dict.fromkeys(order, "BatchNorm1d(16)")
        return with_layers(name, layers, f"return self.{second}(self.{first}(x).relu())", (32, 16))

    modules = {
        "renamed": (norms("ModelNew", ["post", "pre"], "pre", "post"), "passed", ""),
        "swapped": (norms("ModelNew", "ab", "b", "a"), WRONG, ""),
    }
    judge(kerneldb, problem(kerneldb, norms("Model", "ab", "a", "b")), modules)


def test_another_layout_passes_under_kernelbenchs_protocol(kerneldb):
    def network(name, x):
        layers = {"conv": "Conv2d(8, 16, 3)", "norm": "BatchNorm2d(16)"}
        return with_layers(name, layers, f"return self.norm(self.conv({x})) * 2", (4, 8, 128, 128))

    nhwc = network("ModelNew", "x.contiguous(memory_format=torch.channels_last)")
    judge(
        kerneldb, problem(kerneldb, network("Model", "x")), {"nhwc": (nhwc, "passed", "")}, *QUICK
    )


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_a_recurrent_layer_must_read_its_early_steps(kerneldb, kind):
    def network(name, x):
        forward = f"return self.rnn({x})[0][-1]"
        return with_layers(name, {"rnn": f"{kind}(8, 16)"}, forward, (200, 2, 8))

    modules = {"late": (network("ModelNew", "x[-100:]"), WRONG, "call 1 ")}
    judge(kerneldb, problem(kerneldb, network("Model", "x")), modules)
