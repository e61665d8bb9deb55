"""PyTorch on the GPU path, with a stand-in for torch.cuda on top of the emulator."""

import re

import pytest
from cuda_support import TINY_MEAN_RUN, Trace, steps_of_call
from torch_support import LAYER, PYTHON, layer_module, needs_torch, plain_problem, write

pytest_plugins = ["cuda_fixtures"]
pytestmark = needs_torch

AROUND_MODULE = {
    "after_hold": "copy weights, ",
    "after_stop": "copy, ",
    "at_end": "copy, copy weights, ",
}


@pytest.fixture(autouse=True)
def _stand_in(gpu, root):
    gpu.env |= {
        "KERNELDB_EMULATED_STATE": "eager",
        "KERNELDB_PYTHON": PYTHON,
        "PYTHONPATH": str(root / "tests/cuda/stand_in"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "OMP_NUM_THREADS": "1",
    }


def test_a_module_takes_the_native_steps_and_nothing_crosses_the_bus(gpu):
    trace = Trace(gpu)
    problem = write(gpu, "layer.py", LAYER)
    (run,) = gpu.json("run", "--problem", problem, "--set", "batch_size=512")
    assert (run["status"], run["protocol"]) == ("passed", "kerneldb-cold")
    assert trace.orders() == steps_of_call("kernel cudnn_tf32=0", **AROUND_MODULE)
    # The reference is on the GPU too, so even comparisons stay there. Probes send a few outliers.
    assert max(trace.bytes_over_the_bus()) < 2000
    assert gpu.value("SELECT value FROM run_measurements WHERE metric = 'check_whole_calls'") > 20


def test_kernelbenchs_protocol_counts_the_launches_and_keeps_tf32_in_cudnn(gpu):
    trace = Trace(gpu)
    problem = write(gpu, "layer.py", LAYER)
    (run,) = gpu.json("run", "--problem", problem, "--protocol", "kernelbench")
    assert run["protocol"].endswith("with-launches")
    assert steps_of_call("kernel cudnn_tf32=1", gated=False, **AROUND_MODULE) <= trace.orders()
    assert "cudnn_tf32=0" not in trace.path.read_text()  # Nor in the reference.


def test_a_module_and_a_native_kernel_share_a_group(gpu):
    runs = gpu.json("run", *TINY_MEAN_RUN, "--impl", "torch-eager", "--impl", "cuda-tuned")
    assert [run["status"] for run in runs] == ["passed"] * 2
    assert runs[0]["comparison_key"] == runs[1]["comparison_key"]


def test_a_level_is_timed_alike_throughout(gpu):
    write(gpu, "level1/1_Double.py", plain_problem("return 2 * x"))
    (run,) = gpu.json("run", "--problems", "level1", "--level", "1")
    assert run["protocol"] == "kerneldb-cold-with-launches"


def test_what_is_wrong_on_the_gpu_is_explained_from_the_host(gpu):
    modules = {
        "one_off": ("y = self.right(x)\ny[3, 5] += 0.01\nreturn y", "out[3, 5] is"),
        "one_nan": ("y = self.right(x)\ny[2, 7] = torch.nan\nreturn y", "out[2, 7] is NaN"),
        "turned": ("return self.right(x).t()", "has shape [48, 24]"),
        "spoils": ("y = self.right(x)\nself.linear.bias.zero_()\nreturn y", "read-only"),
    }
    flags = ["--problem", write(gpu, "layer.py", LAYER)]
    for name, (forward, _) in modules.items():
        flags += ["--module", write(gpu, f"{name}.py", layer_module(forward))]
    for row in gpu.json("check", *flags, status=3):
        assert modules[row["implementation"]][1] in row["message"]


def test_a_model_that_writes_its_input_unseen_spoils_no_verdict(gpu):
    problem = write(gpu, "double.py", plain_problem("x.data.mul_(2)\nreturn x"))
    module = write(gpu, "four.py", plain_problem("return 4 * x", name="ModelNew"))
    flags = ["--problem", problem, "--impl", "torch-eager", "--module", module]
    statuses = [row["status"] for row in gpu.json("check", *flags, status=3)]
    assert statuses == ["passed", "incorrect_numerical"]


def test_a_reference_in_cpp_keeps_tf32_off(gpu):
    trace = Trace(gpu)
    gpu("run", *TINY_MEAN_RUN, "--impl", "torch-eager", "--protocol", "kernelbench")
    assert set(re.findall("cudnn_tf32=.", trace.path.read_text())) == {"cudnn_tf32=0"}


def test_the_archive_runs_the_pytorch_part(gpu_check):
    done = gpu_check("--part", "pytorch", "--tiny")
    assert "ok: finishes_late is policy_violation" in done.stdout
    assert done.stdout.count("ok: ") + done.stdout.count("skipped: ") == 9 + 10
    assert done.stdout.count("skipped: ") <= 2  # Triton and load_inline.
    assert sum(line.endswith(("agrees", "differs")) for line in done.stdout.splitlines()) == 10
