"""The log of GPU MODE's evaluator, and what its client prints."""

import json

import pytest
from conftest import ROOT
from importing import assert_well_formed, measurements, pipe, results, write_files

LOG = (ROOT / "tests/fuzz/seeds/gpumode/evaluator.log").read_text()
REPORT = (ROOT / "tests/fuzz/seeds/gpumode/client.md").read_text()
FLAGS = ["--op", "gemv", "--impl", "mine"]


def test_the_evaluators_log(kerneldb, data):
    assert "give --op" in pipe(kerneldb, LOG, status=2)
    assert "warning" not in pipe(kerneldb, LOG, *FLAGS, "--hardware", "B200", "--mode", "ranked")
    assert results(kerneldb, "operation, workload, status, value, samples, ci_low, ci_high") == [
        ("gemv/has_bias=False", "m = 1024 · seed = 8", "passed", 18500.5, 100, 18304, 18697),
        ("gemv/has_bias=True", "m = 4096 · seed = 9", "incorrect_numerical", *[None] * 4),
    ]
    assert results(kerneldb, "message", "value IS NULL") == [
        ("mismatch found\nERROR at (0, 1): 1.0 2.0",)
    ]
    assert measurements(kerneldb)["latency", "std"] == 1000
    assert set(results(kerneldb, "implementation, hardware, protocol")) == {
        ("mine", "NVIDIA B200", "gpu-mode-ranked-harness-reported")
    }
    assert_well_formed(kerneldb, data)


@pytest.mark.parametrize(
    ("end", "statuses"),
    [
        ("benchmark.1.status", ["passed", "runtime_error"]),
        ("benchmark.1.spec", ["passed", "runtime_error"]),
        ("benchmark.0.spec", ["runtime_error"]),
        ("500.5", ["incomplete_evidence", "runtime_error"]),
    ],
)
def test_a_log_that_was_cut_short(kerneldb, end, statuses):
    assert "cut short" in pipe(kerneldb, LOG[: LOG.index(end)], *FLAGS)
    assert results(kerneldb, "status") == [(each,) for each in statuses]


@pytest.mark.parametrize(
    "text",
    [REPORT, REPORT.replace("\n", "\r\n"), REPORT.replace("\n", "\r"), json.dumps(REPORT)],
    ids=["plain", "crlf", "cr", "json"],
)
def test_the_clients_report(kerneldb, data, text):
    assert "mine to mine/2" in pipe(kerneldb, text, *FLAGS)
    plain, ranked = (f"gpu-mode-{mode}-harness-reported" for mode in ("benchmark", "ranked"))
    assert results(kerneldb, "implementation, protocol, workload, status, value, rank") == [
        ("mine", plain, "k = 512", "incorrect_shape", None, None),
        ("mine", plain, "k = 7168", "passed", 18500, 2),
        ("mine", ranked, "k = 7168", "passed", 20000, 1),
        ("mine/2", plain, "k = 7168", "passed", 12000, 1),
    ]
    assert set(results(kerneldb, "operation, hardware")) == {("gemv/m=[8, 16]", "NVIDIA B200")}
    assert results(kerneldb, "message", "value IS NULL") == [("SIZE MISMATCH",)]
    ((run,),) = results(kerneldb, "run_id", "value = 18500")
    times = kerneldb.json("export", run)["run"]["spec"]["timing"]["latencyNs"]
    assert times == {
        "mean": 18500,
        "minimum": 1900,
        "maximum": 2_100_000,
        "confidence95": [18304, 18696],
    }
    (again,) = kerneldb.json("import", "-", *FLAGS, stdin=text)
    assert again["added"] == 0
    assert_well_formed(kerneldb, data)


def test_a_submission_that_crashed_does_not_pass_the_gate(kerneldb):
    pipe(kerneldb, REPORT, *FLAGS, "--observed-at", "2026-01-01")
    crash = "> ❌ Running benchmarks failed (timeout)\n\nRunning on:\n* GPU: `NVIDIA B200`\n"
    pipe(kerneldb, crash, *FLAGS)
    assert results(kerneldb, "operation, hardware", "status = 'timeout'") == [
        ("gemv", "NVIDIA B200")
    ]
    assert "mine (timeout) failed" in kerneldb("gate", status=4).stdout


def test_a_time_that_cannot_be_read_is_refused(kerneldb):
    said = pipe(kerneldb, "k: 1\n ⏱ 18,5 ± 0,1 µs\n", *FLAGS, status=1)
    assert "line 2: '18,5 ± 0,1 µs' is no time" in said


def test_in_a_folder_it_is_passed_over_without_op(kerneldb):
    small = {"benchmarks": [{"name": "a", "real_time": 5}]}
    write_files(kerneldb.folder / "in", {"a.json": small, "notes.md": REPORT})
    assert "give --op" in kerneldb("import", "in").stderr
    assert len(results(kerneldb, "run_id")) == 1
