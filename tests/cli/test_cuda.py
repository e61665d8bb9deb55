"""The GPU path, from the command line down, with the emulator in place of NVIDIA's libraries."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import PROGRAM
from runner_support import copy_installation, sizes

BUILD = PROGRAM.parents[1]
OVERLAY = BUILD / "tests/cuda/overlay"
TINY_MEAN = sizes(batch_size=2, dim1=40, dim2=21)
TINY_MEAN_RUN = ["mean-reduction", *TINY_MEAN]
TINY_OTHERS = [
    *sizes(input_size=9, hidden_size=5, sequence_length=2, num_layers=1),
    *sizes(seq_len=5, n_embd=8, n_head=1),
    *sizes(seq_length=5, n_heads=1, d_head=3, d_state=2),
]
DEVICE_FILES = ["cpu_*.so", "cuda_*.so", "cuda-worker", "gallery.so"]


@pytest.fixture(scope="session")
def emulated_prefix(new_kerneldb):
    if not OVERLAY.exists():
        pytest.skip("built without CUDA")
    kerneldb = new_kerneldb()
    prefix = kerneldb.folder
    copy_installation(kerneldb, prefix, *DEVICE_FILES)
    ignore = shutil.ignore_patterns("starter.so")
    shutil.copytree(OVERLAY, prefix / "lib/kerneldb", ignore=ignore, dirs_exist_ok=True)
    return prefix


@pytest.fixture
def gpu(kerneldb, emulated_prefix, root):
    kerneldb.program = emulated_prefix / "bin/kerneldb"
    del kerneldb.env["CUDA_VISIBLE_DEVICES"]
    kerneldb.env["XDG_CACHE_HOME"] = str(emulated_prefix / "cache")
    nvcc = [sys.executable, root / "tests/cuda/emulating_nvcc.py", OVERLAY.parent]
    kerneldb.env["CUDACXX"] = shlex.join(map(str, nvcc))
    return kerneldb


def run_gallery(gpu, name, *flags, status=0):
    gpu.env["KERNELDB_GALLERY"] = name
    library = gpu.program.parents[1] / "lib/kerneldb/gallery.so"
    return gpu.json(
        "run", *TINY_MEAN_RUN, "--kernel", library, "--device", "cuda", *flags, status=status
    )


def cuda_reason(kerneldb):
    rows = [row for row in kerneldb.json("kernels") if row["device"] == "cuda"]
    assert len(rows) == 10
    assert not any(row["available"] for row in rows)
    (reason,) = {row["reason"] for row in rows}
    return reason


def test_without_a_gpu_the_reason_is_given_and_nothing_is_stored(kerneldb):
    reason = cuda_reason(kerneldb)
    assert any(s in reason for s in ["no NVIDIA driver", "finds no GPU", "built without CUDA"])
    for flags in [["--device", "cuda"], ["--impl", "cuda-tuned"]]:
        assert reason in kerneldb("run", *TINY_MEAN_RUN, *flags, status=1).stderr
    assert not kerneldb.db.exists()
    checked = kerneldb.json("check", *TINY_MEAN_RUN)
    assert [row["implementation"] for row in checked] == ["cpu-baseline", "cpu-tuned"]


def test_a_build_without_a_toolkit_says_so(kerneldb, tmp_path):
    kerneldb.program = copy_installation(kerneldb, tmp_path / "prefix", *DEVICE_FILES)
    assert "built without CUDA" in cuda_reason(kerneldb)


def test_the_program_links_no_cuda_library():
    libraries = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in libraries
    assert not any(name in libraries for name in ["libcuda", "libcublas", "libnvidia"])


def test_a_missing_driver_is_named(gpu):
    gpu.env["KERNELDB_EMULATED_STATE"] = "no-driver"
    assert "no NVIDIA driver is installed" in cuda_reason(gpu)


def test_run_chooses_the_gpu_and_records_its_environment(gpu):
    rows = gpu.json("run", *TINY_MEAN_RUN)
    assert [(row["implementation"], row["status"], row["hardware"]) for row in rows] == [
        ("cuda-baseline", "passed", "Emulated Alpha"),
        ("cuda-tuned", "passed", "Emulated Alpha"),
    ]
    assert rows[0]["comparison_key"] == rows[1]["comparison_key"]
    assert all(0 < row["roofline_fraction"] < 1 for row in rows)

    manifest = json.loads(gpu("export", rows[0]["run_id"]).stdout)
    environment = manifest["environment"]["spec"]
    assert environment["hardware"]["architecture"] == "sm_90"
    assert environment["software"]["driver"] == "0.1.2"
    assert environment["settings"]["powerLimitWatts"] == 700
    assert environment["settings"]["environmentVariables"]["KERNELDB_CORE_MHZ"] == "1980"
    assert "cuda_events" in json.dumps(manifest["protocol"])


def test_devices_are_counted_among_the_visible_ones(gpu):
    assert gpu.json("env", "--device", "cuda:1")[0]["hardware"] == "Emulated Beta"
    gpu.env["CUDA_VISIBLE_DEVICES"] = "1"
    (row,) = gpu.json("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned", "--device", "cuda:0")
    environment = json.loads(gpu("export", row["run_id"]).stdout)["environment"]["spec"]
    assert (row["hardware"], environment["settings"]["powerLimitWatts"]) == ("Emulated Beta", 350)

    error = gpu("env", "--device", "cuda:1", status=1).stderr
    assert "the last GPU with CUDA_VISIBLE_DEVICES='1' is cuda:0" in error
    for name in ["cuda:", "cuda:-1", "cuda:x", "cuda:99999999999"]:
        assert "there is no device" in gpu("env", "--device", name, status=2).stderr
    gpu.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "finds no GPU with CUDA_VISIBLE_DEVICES=''" in cuda_reason(gpu)


def test_env_works_without_nvml_and_notices_a_busy_gpu(gpu):
    gpu.env["KERNELDB_EMULATED_STATE"] = "no-nvml"
    (quiet,) = gpu.json("env")
    assert quiet["driver"].startswith("CUDA 1")
    assert "another program" not in quiet["noise"]
    gpu.env["KERNELDB_EMULATED_STATE"] = "busy"
    assert "another program was using the GPU 97%" in gpu.json("env")[0]["noise"]


def test_a_gpu_that_admits_one_process_still_has_a_sitting(gpu):
    gpu.env["KERNELDB_EMULATED_STATE"] = "exclusive"
    baseline, tuned = gpu.json("run", *TINY_MEAN_RUN)
    assert (baseline["status"], tuned["status"]) == ("passed", "passed")
    assert baseline["sitting"] == tuned["sitting"]
    (change,) = gpu.json("compare", baseline["run_id"], tuned["run_id"])
    assert change["ratio"] == pytest.approx(tuned["value"] / baseline["value"], rel=0.01)
    assert change["noise"] < 0.02


def test_throttled_samples_are_not_kept(gpu):
    gpu.env["KERNELDB_EMULATED_STATE"] = "overheated"
    error = gpu("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned", status=1).stderr
    assert "throttled" in error
    gpu.env["KERNELDB_EMULATED_STATE"] = "power-capped"
    assert gpu.json("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned")[0]["status"] == "passed"


def test_the_time_is_the_kernels_alone(gpu):
    """The emulator's clock charges 2 µs for a launch, and 0.2 ns for each access to memory."""
    accesses = 2 * 21 * (40 + 1)
    for cache in ["cold", "warm"]:
        (row,) = run_gallery(gpu, "plain", "--cache", cache)
        assert row["latency_ms"] * 1e6 == pytest.approx(2000 + 0.2 * accesses, abs=1)


def test_a_kernel_that_waits_is_timed_with_its_wait(gpu):
    (plain,) = run_gallery(gpu, "plain")
    (waiting,) = run_gallery(gpu, "synchronizes")
    assert waiting["latency_ms"] > plain["latency_ms"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("finishes-late", "left work running on another stream"),
        ("starts-early", "before the call's stream had reached the call"),
        ("changes-input", "inputs are read-only"),
        ("overruns", "just past the end of out"),
        ("bad-launch", "invalid configuration argument"),
    ],
)
def test_a_failure_says_what_was_wrong(gpu, name, words):
    assert words in run_gallery(gpu, name, status=3)[0]["message"]


def test_a_sticky_error_fails_one_run_alone(gpu):
    gpu.env["KERNELDB_GALLERY"] = "faults"
    library = gpu.program.parents[1] / "lib/kerneldb/gallery.so"
    flags = ["--impl", "cuda-tuned", "--kernel", library, "--device", "cuda"]
    sweep = sizes(batch_size=2, dim1="8,9", dim2=21)
    rows = gpu.json("run", "mean-reduction", *sweep, *flags, status=3)
    assert [row["status"] for row in rows] == ["passed", "runtime_error"] * 2
    assert "illegal memory access" in rows[1]["message"]


def test_a_workload_beyond_the_gpus_memory_is_refused(gpu):
    error = gpu("run", "mean-reduction", "--set", "batch_size=2", status=1).stderr
    assert "of the GPU's memory" in error
    assert not gpu.db.exists()


def test_a_starter_runs_and_is_stored_with_its_own_headers(gpu):
    command = shlex.split(gpu("new", "mean-reduction", "mine.cu").stdout)
    source = gpu.folder / "mine.cu"
    source.write_text('#include "my header.h"\n' + source.read_text())
    (gpu.folder / "my header.h").write_text("static_assert(TILE == 4);\n")
    (row,) = gpu.json(*command[1:], *TINY_MEAN, "--define", "TILE=4")
    assert (row["implementation"], row["status"]) == ("mine[TILE=4]", "passed")
    assert row["hardware"] == "Emulated Alpha"
    files = gpu.sql("SELECT path FROM implementation_files ORDER BY position")
    assert [file["path"] for file in files] == ["mine.cu", "my header.h"]


def test_an_nvcc_error_is_a_result(gpu):
    (gpu.folder / "bad.cu").write_text("__global__ void Kernel() { missing(); }\n")
    (row,) = gpu.json("run", *TINY_MEAN_RUN, "--kernel", "bad.cu", status=3)
    assert row["status"] == "compile_error"
    assert 'identifier "missing" is undefined' in row["message"]

    gpu.env["CUDACXX"] = "no-such-nvcc"
    assert "$CUDACXX" in gpu("run", *TINY_MEAN_RUN, "--kernel", "bad.cu", status=1).stderr


def test_gpu_check_passes_and_prints_its_table(gpu, data):
    """Also the test of the whole gallery, and of every built-in kernel inside the worker."""
    case = gpu.folder / "data/cases/mamba2/0"
    shutil.copytree(data / "cases/mamba2/0", case)
    done = subprocess.run(
        [gpu.program.with_name("gpu-check"), "cuda:0", *TINY_MEAN, *TINY_OTHERS],
        cwd=gpu.folder,
        env=gpu.env | {"KERNELDB_TEST_DATA": str(gpu.folder / "data")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "ok: case mamba2/0" in done.stdout
    assert done.stdout.count("ok: ") == 18
    table = done.stdout.splitlines()[-5:]
    assert all(line.split()[-1] in ("met", "missed") for line in table), done.stdout


def test_the_archive_runs_from_another_folder(kerneldb, root, tmp_path):
    if not OVERLAY.exists():
        pytest.skip("built without CUDA")
    archive = tmp_path / "archive.tar.gz"
    subprocess.run([root / "engine/gpu_check/make-archive", BUILD, archive], check=True)
    assert archive.stat().st_size < 50e6
    prefix = tmp_path / "another folder"
    prefix.mkdir()
    subprocess.run(["tar", "xf", archive, "-C", prefix], check=True)

    kerneldb.program = prefix / "kerneldb/bin/kerneldb"
    assert [row["status"] for row in kerneldb.json("check", *TINY_MEAN_RUN)] == ["passed"] * 2
    assert "NVIDIA driver" in cuda_reason(kerneldb)
    libraries = subprocess.run(["ldd", kerneldb.program], capture_output=True, text=True).stdout
    assert str(prefix) in next(line for line in libraries.splitlines() if "libfmt" in line)
