"""The GPU path, from the command line down, with the emulator in place of NVIDIA's libraries."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM
from cuda_support import (
    DEVICE_FILES,
    TINY_MEAN,
    TINY_MEAN_RUN,
    TINY_OTHERS,
    Trace,
    gallery_of,
    run_gallery,
    steps_of_call,
)
from runner_support import copy_installation, sizes, write_script
from serve_support import results

pytest_plugins = ["cuda_fixtures"]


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


def test_throttled_samples_are_not_kept_and_fail_their_run_alone(gpu):
    gpu("run", *TINY_MEAN_RUN)
    gpu.env["KERNELDB_EMULATED_STATE"] = "overheated"
    rows = gpu.json("run", *TINY_MEAN_RUN, status=3)
    assert [row["status"] for row in rows] == ["incomplete_evidence"] * 2
    assert "throttled" in rows[0]["message"]
    assert len(gpu.json("leaderboard")) == 2  # The earlier runs stand.
    for state in ["power-capped", "locked-low"]:
        gpu.env["KERNELDB_EMULATED_STATE"] = state
        assert gpu.json("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned")[0]["status"] == "passed"


def test_a_sample_takes_its_steps_in_order(gpu):
    trace = Trace(gpu)
    run_gallery(gpu, "plain")
    gated = steps_of_call("MeanKernel")
    warm = {x.replace("ReadClocks, Read,", "Read, ReadClocks,") for x in gated}  # The small case.
    assert gated <= trace.orders() <= gated | warm

    trace = Trace(gpu)
    run_gallery(gpu, "plain", "--protocol", "kernelbench")
    assert steps_of_call("MeanKernel", gated=False) | gated <= trace.orders()
    assert sum("Gate" not in own for own, _ in trace.calls()) == 5 + 1 + 100


def test_a_kernels_window_on_l2_is_open_only_during_its_call(gpu):
    trace = Trace(gpu)
    run_gallery(gpu, "persists")
    steps = ", ".join(trace.calls()[-1][0])
    assert steps.startswith("window off, forget persisting, ")
    assert "Read, window on, event, " in steps
    assert steps.count("window on") == 2  # The other is the kernel's own.


SLOW_MEAN = """
#include <kerneldb/problem.h>
#include <unistd.h>
using namespace kerneldb;
struct Mean : Problem {
  Description Describe() const override { return {.parameters = {{"rows", 1100, 8, 8}}}; }
  std::vector<InputSpec> InputSpecs(const Sizes& n) const override {
    return {{"x", {1, n["rows"], 256}}};
  }
  std::vector<OutputSpec> OutputSpecs(const Sizes&) const override { return {{"out", {1, 256}}}; }
  Cost LeastCost(const Sizes&) const override { return {}; }
  int64_t SliceCount(const Sizes&) const override { return 1; }
  void Reference(const Sizes& n, const Inputs& in, int64_t, Expected& expected) const override {
    usleep(200'000);  // So that not every call is compared.
    for (int column = 0; column < 256; ++column) {
      double sum = 0;
      for (int row = 0; row < n["rows"]; ++row) sum += in["x"][row * 256 + column];
      expected.Set(column, sum / n["rows"]);
    }
  }
};
KERNELDB_PROBLEM(Mean)
"""


def test_only_what_is_compared_crosses_the_bus(gpu):
    (gpu.folder / "mean.cc").write_text(SLOW_MEAN)
    library = gallery_of(gpu)
    trace = Trace(gpu)
    gpu("run", "--problem", "mean.cc", "--kernel", library, "--device", "cuda")
    moved = trace.bytes_over_the_bus()
    assert min(moved) < 200
    compared = gpu.value(
        "SELECT sum(value) FROM run_measurements "
        "WHERE metric IN ('check_whole_calls', 'check_sampled_calls')"
    )
    assert 0 < sum(each > 1e6 for each in moved) <= compared
    assert max(moved) < 1.2 * 4 * 1100 * 256  # The inputs cross once.


def test_without_shared_memory_a_worker_copies_the_tensors(gpu):
    gpu.env["KERNELDB_EMULATED_STATE"] = "no-sharing"
    assert run_gallery(gpu, "plain")[0]["status"] == "passed"
    assert "read-only" in run_gallery(gpu, "changes-input", status=3)[0]["message"]
    assert "past the end of out" in run_gallery(gpu, "overruns", status=3)[0]["message"]


def test_the_roofline_takes_the_peak_of_the_precision(gpu):
    (facts,) = gpu.json("env")
    assert facts["fp16_gflop_per_s"] > facts["tf32_gflop_per_s"] > 3 * facts["gflop_per_s"]
    gpu("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned")
    gpu("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned", "--tf32")
    peaks = gpu.sql(
        "SELECT value FROM run_measurements WHERE metric = 'compute_ceiling' ORDER BY 1"
    )
    tf32 = 1e9 * facts["tf32_gflop_per_s"]
    assert [row["value"] for row in peaks] == pytest.approx([tf32 / 3, tf32])


def wrap_worker(gpu, script):
    """Moves `gpu` to a copy of its installation, whose worker first runs the shell's `script`."""
    prefix = shutil.copytree(gpu.program.parents[1], gpu.folder / "prefix")
    worker = prefix / "lib/kerneldb/cuda-worker"
    worker.rename(worker.with_name("real"))
    write_script(worker, script + '\nexec "${0%/*}/real" "$@"')
    gpu.program = prefix / "bin/kerneldb"


def test_only_the_probe_may_gain_privileges(gpu):
    wrap_worker(gpu, 'echo "$2" $(grep NoNewPrivs /proc/self/status) >>privileges')
    gpu("check", *TINY_MEAN_RUN, "--impl", "cuda-tuned")
    ours = Path("/proc/self/status").read_text().split("NoNewPrivs:")[1].split()[0]
    lines = (gpu.folder / "privileges").read_text().splitlines()
    assert lines == [f"describe NoNewPrivs: {ours}", "serve NoNewPrivs: 1"]


@pytest.mark.parametrize("lack", ["exit 127", "echo has_cublas=0; exit"])
def test_nvidias_libraries_are_found_beside_pytorch(gpu, tmp_path, lack):
    libraries = tmp_path / "site packages/nvidia/cu13/lib"
    libraries.mkdir(parents=True)
    wrap_worker(gpu, f'case "$LD_LIBRARY_PATH" in *"{libraries}"*) ;; *) {lack} ;; esac')
    gpu.env |= {"KERNELDB_PYTHON": sys.executable, "PYTHONPATH": str(libraries.parents[2])}
    assert [row["status"] for row in gpu.json("run", *TINY_MEAN_RUN)] == ["passed"] * 2


def test_the_time_is_the_kernels_alone(gpu):
    """The emulator's clock charges 2 µs for a launch, and 0.2 ns for each access to memory."""
    accesses = 2 * 21 * (40 + 1)
    for cache in ["cold", "warm"]:
        (row,) = run_gallery(gpu, "plain", "--cache", cache)
        assert row["latency_ms"] * 1e6 == pytest.approx(2000 + 0.2 * accesses, abs=1)


def test_a_kernel_that_waits_is_timed_with_its_wait_under_a_protocol_of_its_own(gpu):
    (plain,) = run_gallery(gpu, "plain")
    (waiting,) = run_gallery(gpu, "synchronizes")
    assert waiting["latency_ms"] > plain["latency_ms"]
    assert (plain["protocol"], waiting["protocol"]) == (
        "kerneldb-cold",
        "kerneldb-cold-with-launches",
    )
    assert run_gallery(gpu, "synchronizes", "--resume") == []

    library = gallery_of(gpu)
    done = gpu(
        "run", *TINY_MEAN_RUN, "--kernel", library, "--impl", "cuda-tuned", "--device", "cuda"
    )
    assert "it waits for the GPU" in done.stderr
    assert re.search(r"cuda-tuned.*with the host's launches.*gallery", done.stdout, re.DOTALL)


def test_without_the_gate_work_on_other_streams_is_timed(gpu):
    (waiting,) = run_gallery(gpu, "synchronizes")
    (sly,) = run_gallery(gpu, "waits-and-leaves-a-tail")
    assert sly["protocol"] == waiting["protocol"]
    assert sly["latency_ms"] > waiting["latency_ms"] + 0.05


def test_a_failure_displaces_its_entrants_run_without_the_gate(gpu):
    (passed,) = run_gallery(gpu, "synchronizes")
    (failed,) = run_gallery(gpu, "writes-nothing", status=3)
    assert failed["protocol"] == passed["protocol"]
    assert gpu.json("leaderboard") == []
    gpu("gate", status=3)


def test_a_baseline_gives_up_the_gate_if_the_other_must(gpu):
    gpu("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned")
    (run,) = run_gallery(gpu, "synchronizes", "--against", "leader")
    sitting = gpu.sql(f"SELECT protocol FROM results WHERE sitting = '{run['sitting']}'")
    assert [row["protocol"] for row in sitting] == ["kerneldb-cold-with-launches"] * 2
    assert gpu.sql("SELECT * FROM run_attestations") == []


def test_a_rerun_counts_the_launches_if_the_run_did(gpu):
    (run,) = gpu.json("run", *TINY_MEAN_RUN, "--impl", "cuda-tuned", "--protocol", "kernelbench")
    (again,) = gpu.json("rerun", run["run_id"])
    assert again["comparison_key"] == run["comparison_key"]
    protocol = json.loads(gpu("export", run["run_id"]).stdout)["protocol"]["spec"]
    assert protocol["measurement"]["timer"] == "cuda_events_with_launches"
    assert "TF32 is allowed in cuDNN" in protocol["comparability"]["notes"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("finishes-late", "left work running on another stream"),
        ("leaves-a-tail", "left work running on another stream"),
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
    library = gallery_of(gpu)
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


def test_gpu_check_passes_and_prints_its_table(gpu, gpu_check, data):
    """Also the test of the whole gallery, and of every built-in kernel inside the worker."""
    shutil.copytree(data / "cases/mamba2/0", gpu.folder / "data/cases/mamba2/0")
    gpu.env |= {"KERNELDB_TEST_DATA": str(gpu.folder / "data"), "KERNELDB_PYTHON": "/bin/false"}
    done = gpu_check("cuda:0", *TINY_MEAN, *TINY_OTHERS)
    parts = ["benchmark", "gallery", "cases", "pytorch"]
    assert re.findall(r"^(\w+) took", done.stdout, re.MULTILINE) == parts
    assert "ok: case mamba2/0" in done.stdout
    assert done.stdout.count("ok: ") == 19
    assert "inconclusive: the flush makes no difference" in done.stdout  # The emulator has no L2.
    table = done.stdout.splitlines()[-5:]
    assert all(line.split()[-1] in ("met", "missed") for line in table), done.stdout
    files = {file.name for file in (gpu.folder / "results").iterdir()}
    assert files == {"gpu-check.sqlite", *(f"gpu-check-{part}.log" for part in parts)}


def test_gpu_check_skips_only_the_operation_that_does_not_fit(gpu_check):
    done = gpu_check("cuda", "--part", "benchmark", "--set", "batch_size=2", *TINY_OTHERS)
    verdicts = [line.split()[-1] for line in done.stdout.splitlines()[-5:]]
    assert verdicts[0] == "skipped"
    assert set(verdicts[1:]) <= {"met", "missed"}
    assert "there is no part 'all'" in gpu_check("--part", "all", status=2).stderr


def test_the_archive_runs_from_another_folder(kerneldb, unpacked_archive):
    kerneldb.program = unpacked_archive / "bin/kerneldb"
    assert [row["status"] for row in kerneldb.json("check", *TINY_MEAN_RUN)] == ["passed"] * 2
    assert "NVIDIA driver" in cuda_reason(kerneldb)
    libraries = subprocess.run(["ldd", kerneldb.program], capture_output=True, text=True).stdout
    assert str(unpacked_archive) in next(x for x in libraries.splitlines() if "libfmt" in x)


@pytest.mark.parametrize("devices", ["cuda:all", "cuda:1, cuda:0"])
def test_several_gpus_share_a_queue(gpu, devices):
    flags = [*TINY_MEAN_RUN[:3], "--set", "dim2=4", "--impl", "cuda-tuned", "--device", devices]
    rows = gpu.json("run", *flags, "--set", "dim1=2,3,4,5,6,7")
    assert [row["workload"].split(" · ")[1] for row in rows] == [f"dim1 = {n}" for n in range(2, 8)]
    assert gpu.value("SELECT count(*) FROM imports") == 1

    tiny = {"set": {"batch_size": 1, "dim1": 2, "dim2": 4}}
    found = results(gpu, {n: tiny | {"device": f"cuda:{n}"} for n in (0, 1)}, *flags)
    assert [found[n]["hardware"] for n in (0, 1)] == ["Emulated Alpha", "Emulated Beta"]
    found = results(gpu, dict.fromkeys("ab", tiny), *flags)
    assert len({result["hardware"] for result in found.values()}) == 2
    assert "names cuda:0 twice" in gpu("run", "--device", "cuda,cuda:0", status=2).stderr
