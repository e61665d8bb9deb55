"""Scores of campaigns that are measured here: sizes, precisions, rules and turns."""

import pytest
from answers import pick
from torch_support import PYTHON, needs_torch, write

pytestmark = needs_torch

PROBLEM = """import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x
batch_size = 4
def get_inputs():
    return [torch.rand(batch_size, 64)]
def get_init_inputs():
    return []
"""
MODULE = (
    "import torch\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return {}\n"
)
LEVEL = ["run", "--problems", "problems", "--level", 1, "--protocol", "kernelbench"]


@pytest.fixture(autouse=True)
def _problem(kerneldb):
    kerneldb.env["KERNELDB_PYTHON"] = PYTHON
    write(kerneldb, "problems/1_Double.py", PROBLEM)


def campaign(kerneldb, name, body):
    write(kerneldb, f"{name}/level_1_problem_1_sample_0_kernel.py", MODULE.format(body))
    return [*LEVEL, "--modules", name, "--campaign", name]


def test_a_sample_is_correct_only_if_it_is_at_every_size(kerneldb):
    both = ["--set", "batch_size=37,4"]
    kerneldb(*campaign(kerneldb, "wrong", "2 * x if len(x) == 4 else x + 0"), *both, status=3)
    kerneldb(*campaign(kerneldb, "right", "x + x"), *both)
    right, wrong = kerneldb.json("score")
    assert pick([right, wrong], "correct", "pass@1") == [(1, 1), (0, 0)]
    assert wrong["failures"] == {"incorrect_numerical": 1}
    (a,), (b,) = pick(
        kerneldb.sql("SELECT speedup FROM speedups WHERE campaign = 'right'"), "speedup"
    )
    assert right["geomean_speedup"] == pytest.approx((a * b) ** 0.5)
    assert kerneldb.json("score", "wrong", "--set", "batch_size=4")[0]["correct"] == 1


def test_an_edit_of_the_problem_forgives_no_failure_and_doubles_no_row(kerneldb):
    command = campaign(kerneldb, "wrong", "2 * x if len(x) == 4 else x + 0")
    kerneldb(*command, "--set", "batch_size=37,4", status=3)
    write(kerneldb, "problems/1_Double.py", PROBLEM + "# Edited.\n")
    kerneldb(*command)
    assert kerneldb.json("score")[0]["correct"] == 0
    assert [row["row"] for row in kerneldb.json("matrix")].count("workload") == 2


def test_each_precision_and_set_of_rules_has_its_row(kerneldb):
    for flags in ([], ["--dtype", "bf16"], ["--rules", "kernelbench"]):
        kerneldb(*campaign(kerneldb, "right", "x + x"), *flags)
    rows = kerneldb.json("score")
    assert sorted(pick(rows, "dtype", "rules", "correct")) == [
        ("bf16", "kerneldb", 1),
        ("fp32", "kernelbench", 1),
        ("fp32", "kerneldb", 1),
    ]
    in_sql = [row["speedup"] for row in kerneldb.sql("SELECT speedup FROM speedups ORDER BY 1")]
    assert in_sql == pytest.approx(sorted(row["geomean_speedup"] for row in rows))


def test_an_agents_loop_is_scored_by_turn(kerneldb):
    # Its 100 calls take 2 s, so no shorter stall can make another turn's mean the slower one.
    slow = "[__import__('time').sleep(0.02), x + x][1]"
    flags = ["--problem", "problems/1_Double.py", "--level", 1, "--protocol", "kernelbench"]
    flags += ["--campaign", "agent", "--sample", 0, "--impl", "torch-eager", "--module", "m.py"]
    parent, times = [], []
    for body, status in [("x", 3), (slow, 0), ("x + x", 0), ("3 * x", 3)]:
        write(kerneldb, "m.py", MODULE.format(body))
        (run,) = (
            r for r in kerneldb.json("run", *flags, *parent, status=status) if r["sample"] == 0
        )
        parent = ["--parent", run["run_id"]]
        times.append(run["latency_ms"])
    assert kerneldb.json("score")[0]["correct"] == 0  # Its newest revision is wrong.
    assert pick(kerneldb.json("score", "--by-turn"), "turn", "correct") == [
        (1, 0),
        (2, 1),
        (3, 1),
        (4, 1),
    ]
    so_far = [row["latency_ms"] for row in kerneldb.json("score", "--by-turn", "--by-problem")]
    assert so_far == [None, times[1], times[2], times[2]]


def test_a_sample_that_is_run_alone_is_scored(kerneldb):
    campaign(kerneldb, "right", "x + x")
    flags = ["--module", "right/level_1_problem_1_sample_0_kernel.py", "--impl", "torch-eager"]
    kerneldb("run", "--problem", "problems/1_Double.py", *flags, "--campaign", "agent", *LEVEL[-2:])
    assert pick(kerneldb.json("score"), "campaign", "level", "correct") == [("agent", 1, 1)]
