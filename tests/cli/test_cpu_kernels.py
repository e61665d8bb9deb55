"""The built-in CPU kernels, through the program."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import SANITIZED
from runner_support import BUILT_IN_OPERATIONS

# Each vector width, the processor flag that it needs, and oneDNN's nearest instruction set.
X86_WIDTHS = [
    (512, "avx512vl", "ALL"),
    (256, "avx2", "AVX2"),
    (128, "sse4_2", "SSE41"),
    (32, "fpu", None),
]


def widths():
    if platform.machine() != "x86_64":
        return [(128, "ALL"), (32, None)]
    flags = Path("/proc/cpuinfo").read_text().split()
    return [(bits, isa) for bits, flag, isa in X86_WIDTHS if flag in flags]


@pytest.fixture
def check(kerneldb):
    # Threads that spin while they wait would crawl on a busy machine.
    kerneldb.env["OMP_WAIT_POLICY"] = "passive"

    def statuses(*args):
        rows = kerneldb.json("check", *args, "--device", "cpu")
        return {row["implementation"]: row["status"] for row in rows}

    return statuses


@pytest.mark.parametrize(("bits", "isa"), widths())
@pytest.mark.parametrize("operation", BUILT_IN_OPERATIONS)
def test_the_cases_pass_at_every_width_and_thread_count(
    kerneldb, check, data, operation, bits, isa
):
    kerneldb.env |= {"KERNELDB_VECTOR_BITS": str(bits), "ONEDNN_MAX_CPU_ISA": isa or "ALL"}
    names = ["cpu-baseline", "cpu-tuned"] if isa else ["cpu-tuned"]
    chosen = [word for name in names for word in ("--impl", name)]
    cases = sorted((data / "cases" / operation).iterdir())
    assert len(cases) >= 3
    for case in cases:
        for threads in (1, 2, 5):
            found = check(operation, "--case", case, "--threads", threads, *chosen)
            assert found == dict.fromkeys(names, "passed")


@pytest.mark.parametrize("operation", BUILT_IN_OPERATIONS)
def test_the_reference_agrees_with_the_modules_own_results(check, data, tmp_path, operation):
    """Without expected.npy the reference judges a result that has already matched that file."""
    for case in (data / "cases" / operation).iterdir():
        copy = tmp_path / case.name
        copy.mkdir()
        for file in set(case.iterdir()) - {case / "expected.npy"}:
            (copy / file.name).write_bytes(file.read_bytes())
        assert check(operation, "--case", copy, "--impl", "cpu-tuned") == {"cpu-tuned": "passed"}


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a library built for AddressSanitizer")
@pytest.mark.parametrize("bits", [bits for bits, _ in widths()])
def test_the_vector_width_can_be_limited(kerneldb, bits):
    kerneldb.env["KERNELDB_VECTOR_BITS"] = str(bits)
    library = kerneldb.program.parents[1] / "lib/kerneldb/kernels/mamba2/cpu_tuned.so"
    load = f"import ctypes; ctypes.CDLL({str(library)!r})"
    done = subprocess.run([sys.executable, "-c", load], env=kerneldb.env, capture_output=True)
    assert done.stderr.decode() == f"Using vectors of {bits} bits\n"


@pytest.mark.parametrize(
    ("operation", "setting", "remedy"),
    [
        ("causal-attention", "n_head=5", "n_embd must be a multiple of n_head"),
        ("causal-attention", "seq_len=1025", "max_seqlen must be at least seq_len"),
        ("causal-attention", "attn_pdrop=0.1", "must be 0"),
        ("lstmcn", "dropout=0.5", "must be 0"),
    ],
)
def test_sizes_that_the_module_cannot_take_are_refused(kerneldb, operation, setting, remedy):
    assert remedy in kerneldb("check", operation, "--set", setting, status=2).stderr
