"""PyTorch in the runner: built-in operations, Python problems, campaigns and their reruns."""

import pytest
from repositories import commit
from runner_support import TINY
from torch_support import (
    HERE,
    LAYER,
    PYTHON,
    judge,
    layer_module,
    needs_torch,
    plain_problem,
    write,
)

pytestmark = needs_torch


def test_eager_agrees_with_every_built_in_operation(kerneldb):
    # block_len does not divide seq_length, so Mamba2's last block is padded.
    flags = ["--size", "small", "--set", "batch_size=2", "--set", "block_len=48", *HERE]
    rows = kerneldb.json("check", "--impl", "torch-eager", *flags)
    assert [row["status"] for row in rows] == ["passed"] * 5


def test_pytorch_a_starter_and_native_kernels_share_a_group(kerneldb):
    assert "--module mine.py" in kerneldb("new", "mean-reduction", "mine.py").stdout
    who = ["--impl", "torch-eager", "--impl", "cpu-tuned", "--module", "mine.py"]
    runs = kerneldb.json("run", "mean-reduction", *TINY, *who, *HERE)
    assert {run["implementation"] for run in runs} == {"PyTorch eager", "cpu-tuned", "mine"}
    assert len({run["comparison_key"] for run in runs}) == 1
    assert all(run["rank"] for run in runs)


def test_torch_compile_draws_the_same_dropout(kerneldb):
    problem = write(kerneldb, "drop.py", plain_problem("return F.dropout(x, 0.5) * 2"))
    kerneldb.env["TORCHINDUCTOR_CACHE_DIR"] = str(kerneldb.folder / "inductor")
    (row,) = kerneldb.json("check", "--problem", problem, "--impl", "torch-compile", *HERE)
    assert (row["implementation"], row["status"]) == ("torch.compile (inductor)", "passed")
    assert list((kerneldb.folder / "inductor").rglob("*.so"))


LAYER_KERNEL = """
#include <kerneldb/call.h>
void Layer(const kerneldb::Call& call) {
  const auto x = call.Input("x"), w = call.Input("linear.weight"), b = call.Input("linear.bias");
  const auto out = call.Output("out");
  const int64_t n = call.Size("width");
  for (int64_t i = 0; i < out.size; ++i) {
    out[i] = b[i % n];
    for (int64_t k = 0; k < n; ++k) {
      if (x[i / n * n + k] > 0) out[i] += x[i / n * n + k] * w[i % n * n + k];
    }
  }
}
KERNELDB_KERNEL(Layer)
"""


def test_a_native_kernel_meets_a_python_problem_at_other_sizes(kerneldb):
    text = LAYER.replace("24, 48", "24, 48\nshape = (batch_size, width)")
    problem = write(kerneldb, "layer.py", text.replace("rand(batch_size, width)", "rand(*shape)"))
    (kerneldb.folder / "layer.cc").write_text(LAYER_KERNEL)
    who = ["--problem", problem, "--kernel", "layer.cc", "--protocol", "kernelbench", *HERE]
    runs = kerneldb.json("run", *who, "--set", "width=7,19")
    assert [(run["status"], run["workload"]) for run in runs] == [
        ("passed", f"batch_size = 24 · width = {width} · fp32") for width in (7, 19)
    ]


@pytest.mark.parametrize(("dtype", "operation"), [("bf16", "layer.py"), ("fp16", "built in")])
def test_half_precision(kerneldb, dtype, operation):
    where = ["mean-reduction", *TINY]
    if operation != "built in":
        where = ["--problem", write(kerneldb, operation, LAYER)]
    (run,) = kerneldb.json("run", *where, "--dtype", dtype, "--protocol", "kernelbench", *HERE)
    assert (run["implementation"], run["status"], run["dtype"]) == (
        "PyTorch eager",
        "passed",
        dtype,
    )


def test_a_problem_that_seeds_itself_and_overwrites_its_input(kerneldb):
    inputs = "torch.rand(rows, columns, generator=torch.Generator().manual_seed(1))"
    problem = write(kerneldb, "double.py", plain_problem("return x.mul_(2)", inputs))
    remembers = "return self.__dict__.setdefault(f'kept{x.min() < 0}', x * 2)"
    modules = {
        "in_place": (plain_problem("return x.add_(x)", name="ModelNew"), "passed", ""),
        "remembers": (plain_problem(remembers, name="ModelNew"), "incorrect_numerical", ""),
    }
    judge(kerneldb, ["--problem", problem], modules)


def test_a_problem_too_large_is_refused_before_it_is_allocated(kerneldb):
    problem = write(kerneldb, "layer.py", LAYER)
    done = kerneldb("run", "--problem", problem, "--set", "width=10000000", *HERE, status=1)
    assert "needs at least" in done.stderr
    assert not kerneldb.db.exists()


def test_a_campaign_is_scored_resumed_and_rerun(kerneldb, new_kerneldb):
    write(kerneldb, "bench/level2/1_Layer.py", LAYER.replace("24, 48", "4096, 65536"))
    write(kerneldb, "bench/level2/2_Tiny.py", plain_problem("return x * 1e-6"))
    write(kerneldb, "bench/level2/3_Broken.py", "import no_such_package")
    write(kerneldb, "gen/level_2_problem_1_sample_0_kernel.py", layer_module())
    write(kerneldb, "gen/level_2_problem_1_sample_1_kernel.py", "nothing of use")
    write(kerneldb, "gen/level_2_problem_9_sample_0_kernel.py", layer_module())
    command = ["run", "--problems", "bench", "--level", 2, "--modules", "gen", "--size", "small"]
    command += ["--campaign", "first", "--protocol", "kernelbench", "--resume", *HERE]

    done = kerneldb(*command, status=3)
    for words in ("no_such_package", "has no problem 9", "2_Tiny: out is so small", "tightened"):
        assert words in done.stderr
    runs = kerneldb.sql("SELECT problem, implementation, sample, status FROM results ORDER BY 1, 2")
    assert [tuple(run.values()) for run in runs] == [
        ("level2/1", "PyTorch eager", None, "passed"),
        ("level2/1", "first/0", 0, "passed"),
        ("level2/1", "first/1", 1, "compile_error"),
        ("level2/2", "PyTorch eager", None, "passed"),
    ]
    (score,) = kerneldb.json("score", "--campaign", "first")
    assert [score[name] for name in ("problems", "evaluated", "correct", "fast_0")] == [
        2,
        1,
        1,
        0.5,
    ]
    assert "Skipped 4 runs" in kerneldb(*command).stderr

    # The files are gone, and someone else has the database: the problem too is stored source.
    sample = kerneldb.value("SELECT run_id FROM results WHERE implementation = 'first/1'")
    baseline = kerneldb.value("SELECT run_id FROM results WHERE problem = 'level2/2'")
    other = new_kerneldb()
    other("merge", kerneldb.db)
    for run in (sample, baseline):
        assert "--trust-source" in other("rerun", run, "--python", PYTHON, status=1).stderr
    (again,) = other.json("rerun", sample, "--python", PYTHON, "--trust-source", status=3)
    (before,) = other.sql(f"SELECT * FROM results WHERE run_id = '{sample}'")
    assert again["attestation"] == "reproduced"
    for name in ("campaign", "sample", "workload_digest", "implementation_digest"):
        assert again[name] == before[name]


def test_a_gpu_baseline_rerun_on_a_cpu_gets_a_note_and_stays_stale(kerneldb):
    write(kerneldb, "bench/level1/7_Twice.py", plain_problem("return x * 2"))
    timing = kerneldb.folder / "node/baseline_time_torch.json"
    timing.parent.mkdir()
    timing.write_text(
        '{"level1": {"7_Twice.py": {"mean": 1, "std": 0, "min": 1, "max": 1, "num_trials": 100,'
        ' "hardware": "NVIDIA H100 PCIe"}}}'
    )
    kerneldb("import", timing, "--problems", "bench", "--observed-at", "2020-01-01")
    assert "--problems" in kerneldb("rerun", "--stale", "--python", PYTHON).stderr
    (run,) = kerneldb.json("rerun", "--stale", "--problems", "bench", *HERE[:4])
    assert (run["status"], run["attestation"]) == ("passed", "environment_note")
    assert [row["run_id"] for row in kerneldb.json("stale")] == [run["rerun_of"]]


def test_an_old_module_imports_the_old_helpers_on_the_python_path(kerneldb):
    problem = write(kerneldb, "layer.py", LAYER)
    module = layer_module("return self.right(x) + helper.ERROR", top="import helper")
    who = ["--module", write(kerneldb, "src/mine.py", module), *HERE, "--protocol", "kernelbench"]
    write(kerneldb, "lib/helper.py", "ERROR = 1")
    commit(kerneldb, "src", "lib")
    write(kerneldb, "lib/helper.py", "ERROR = 0")
    kerneldb.env["PYTHONPATH"] = "lib"
    (run,) = kerneldb.json("run", "--problem", problem, *who, "--against", "git:HEAD")
    assert (run["verdict"], run["ratio"]) == ("improved", None)
