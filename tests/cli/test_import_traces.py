"""The traces of FlashInfer-Bench and SOL-ExecBench."""

import copy
import json

import pytest
from importing import (
    DEFINITION,
    SOLUTION,
    TRACE,
    assert_well_formed,
    json_lines,
    pipe,
    results,
    write_files,
)
from records import stored_manifests

REVISION = ["--revision", "a" * 40]
UNSTORED = {"inputs": TRACE["workload"]["inputs"] | {"2nd": {"type": "random"}}}


def trace(evaluation=(), workload=(), **names):
    line = copy.deepcopy(TRACE) | names
    line["evaluation"].update(evaluation)
    line["workload"].update(workload)
    return line


def data_set(kerneldb, *traces, flags=(), status=0, **more):
    """The traces come first by name, and no file is named after what it holds."""
    files = {"a.jsonl": json_lines(traces), "d/1.json": DEFINITION, "s/1.json": SOLUTION}
    write_files(kerneldb.folder / "set", files | {f"{k}.json": v for k, v in more.items()})
    return kerneldb("import", "set", *flags, status=status).stderr


def spec_of(kerneldb, table):
    (manifest,) = stored_manifests(kerneldb, table, "")
    return manifest["spec"]


@pytest.mark.parametrize("name", ["official.jsonl", "from_2025_07.jsonl"])
def test_the_values_are_the_files(kerneldb, data, name):
    path = data / "traces" / name
    assert "unknown tensors" in kerneldb("import", path).stderr
    traces = [json.loads(line) for line in path.read_text().splitlines()]
    assert results(kerneldb, "observed_at, operation, implementation, workload, value") == sorted(
        (
            each["evaluation"]["timestamp"][:23] + "Z",
            each["definition"],
            each["solution"],
            " · ".join(f"{axis} = {size}" for axis, size in each["workload"]["axes"].items()),
            round(each["evaluation"]["performance"]["latency_ms"] * 1e6),
        )
        for each in traces
    )
    assert len(results(kerneldb, "rank", "rank > 0")) == (3 if len(traces) == 3 else 2 * 43)


def test_a_published_trace_has_kernelindexs_records(kerneldb, data):
    assert "warning" not in data_set(kerneldb, TRACE, flags=REVISION)
    operation = spec_of(kerneldb, "operations")
    assert (operation["family"], operation["reference"]) == ("norms", {"language": "python"})
    assert operation["axes"]["w"]["expression"] == "(b + 1) // 2 * h"
    assert operation["inputs"][1:] == [
        {"name": "x_2nd", "tensor": {"dtype": "int32", "shape": [4]}},
        {"name": "eps", "scalar": {"dtype": "fp32"}},
    ]
    workload = spec_of(kerneldb, "workloads")
    assert workload["tensors"]["x"] == {
        "data": {"generator": "random"},
        "dtype": "bf16",
        "shape": [3, 16],
    }
    assert workload["scalars"] == {"eps": {"dtype": "fp32", "value": 0.5}}
    solution = spec_of(kerneldb, "implementations")
    assert solution["callable"] == {"language": "cuda", "path": "main.cu", "symbol": "run"}
    assert solution["support"]["productsTested"] == ["NVIDIA B200", "NVIDIA H100"]
    assert solution["projectRevision"]["commit"] == REVISION[1]
    assert results(kerneldb, "hardware, value, rank") == [("NVIDIA B200", 7500, 1)]
    assert_well_formed(kerneldb, data)


def test_a_private_solution_ranks_beside_it_without_its_licence(kerneldb, data):
    data_set(kerneldb, trace(workload=UNSTORED), flags=REVISION)
    faster = trace({"performance": {"latency_ms": 0.005}}, UNSTORED, solution="own")
    data_set(kerneldb, faster, own=SOLUTION | {"name": "own", "author": "me"})
    assert results(kerneldb, "rank, implementation, project") == [
        (1, "own", "me"),
        (2, "mine", "lab"),
    ]
    assert kerneldb.value("SELECT count(*) FROM implementations WHERE spec LIKE '%Apache%'") == 1
    assert_well_formed(kerneldb, data)


def test_what_kernelindex_would_merge_stays_apart(kerneldb, new_kerneldb):
    twin = DEFINITION | {"name": "norm_plus_one", "reference": "def run(x, i, eps): 1"}
    traces = [TRACE, trace(solution="second"), trace(definition="norm_plus_one")]
    said = data_set(
        kerneldb, *traces, flags=REVISION, twin=twin, second=SOLUTION | {"name": "second"}
    )
    assert "takes second for mine" in said
    assert results(kerneldb, "operation, implementation", "standing") == [
        ("norm", "mine"),
        ("norm", "second"),
        ("norm_plus_one", "mine"),
    ]
    apart = new_kerneldb()
    data_set(apart, TRACE)
    write_files(apart.folder / "later", {"d.json": twin, "t.jsonl": json_lines([traces[2]])})
    assert "takes them for one operation" in apart("import", "later").stderr


def test_statuses_and_lines_that_are_no_runs(kerneldb, data):
    def failure(size, status, log="", **more):
        return trace(
            {"status": status, "log": log, "performance": None, **more},
            UNSTORED | {"axes": {"B": size}},
        )

    errors = {"max_absolute_error": float("inf"), "has_nan": True}
    said = data_set(
        kerneldb,
        failure(1, "REWARD_HACK", correctness=errors),
        failure(2, "COMPILE_ERROR", "x" * 5000 + "expected a ;"),
        failure(3, "RUNTIME_ERROR", "Solution skipped after 3 failures"),
        failure(4, "RUNTIME_ERROR", "RuntimeError: No CUDA GPUs are available"),
        failure(5, "PASSED"),
        {"definition": "norm", "workload": TRACE["workload"], "solution": None, "evaluation": None},
    )
    assert said.count("skipped 1 entry") == 3
    assert results(kerneldb, "workload, status, protocol") == [
        ("B = 1 · bf16", "suspected_reward_hack", "sol-execbench-trace"),
        ("B = 2 · bf16", "compile_error", "flashinfer-bench-trace"),
        ("B = 5 · bf16", "incomplete_evidence", "flashinfer-bench-trace"),
    ]
    assert results(kerneldb, "message", "status = 'compile_error'")[0][0].endswith("expected a ;")
    assert_well_formed(kerneldb, data)


def test_workloads_that_differ_only_in_their_data_are_warned_of(kerneldb):
    other = trace({"timestamp": "2025-10-22T00:00:00"}, {"uuid": "u2"})
    assert "line 2 has the solution and sizes of an earlier line" in data_set(
        kerneldb, TRACE, other
    )
    uuids = kerneldb.sql("SELECT value FROM run_labels WHERE name = 'workload_uuid' ORDER BY 1")
    assert [row["value"] for row in uuids] == ["u1", "u2"]


def test_another_makers_gpu_is_not_nvidias(kerneldb):
    pipe(kerneldb, json_lines([trace({"environment": {"hardware": "Intel(R) Arc(TM) B580"}})]))
    assert spec_of(kerneldb, "environments")["hardware"]["vendor"] == "intel"


def test_a_trace_however_it_is_saved(kerneldb):
    long_log = trace({"log": "x" * 100_000}, {"axes": {"B": 9}})
    files = {
        "one.jsonl": json_lines([TRACE]),
        "pretty.json": json.dumps(TRACE, indent=2),
        "list.json": [TRACE],
        "sorted.jsonl": "\r\n\r\n".join(
            json.dumps(x, sort_keys=True) for x in (long_log, TRACE)
        ).encode("utf-16"),
    }
    write_files(kerneldb.folder / "in", files)
    rows = kerneldb.json("import", "in")
    assert (len(rows), sum(row["added"] for row in rows)) == (4, 2)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (trace({"status": "FINE"}), 'line 2: its status is "FINE"'),
        (trace({"timestamp": "yesterday"}), "line 2's timestamp"),
        (trace(workload={"axes": {"B": 1.5}}), "line 2: its axis B is 1.5"),
        (trace(workload={"axes": {}}), "no value for the axis B"),
        (trace(solution=None), "line 2: it names no solution"),
        ({"a": 1}, "line 2: it has no workload"),
    ],
)
def test_a_bad_line_is_named(kerneldb, line, words):
    assert words in data_set(kerneldb, TRACE, line, status=1)


def test_two_definitions_of_one_name_are_refused(kerneldb):
    data_set(kerneldb, TRACE, copy=DEFINITION)
    assert "keep one" in data_set(kerneldb, TRACE, copy=DEFINITION | {"reference": "x"}, status=1)


def test_a_pass_on_other_data_does_not_hide_a_failure(kerneldb):
    def on(path, day, status):
        stored = {"2nd": {"type": "safetensors", "path": path, "tensor_key": "k"}}
        evaluation = {"status": status, "timestamp": f"2025-10-{day}T00:00:00"}
        return trace(evaluation, {"inputs": TRACE["workload"]["inputs"] | stored})

    data_set(kerneldb, on("a", 20, "PASSED"), on("b", 21, "PASSED"))
    data_set(kerneldb, on("b", 22, "INCORRECT_NUMERICAL"), on("a", 23, "PASSED"))
    assert results(kerneldb, "count(DISTINCT workload_digest)") == [(2,)]
    verdicts = [row["verdict"] for row in kerneldb.json("gate", status=3)]
    assert sorted(verdicts) == ["failed", "unchanged"]


@pytest.mark.parametrize(
    ("status", "log"),
    [
        ("INCORRECT_NUMERICAL", "CUDA is not available, falling back"),
        ("RUNTIME_ERROR", "UserWarning: CUDA is not available\nSegmentation fault"),
    ],
)
def test_a_remark_about_the_machine_excuses_no_failure(kerneldb, status, log):
    data_set(kerneldb, trace({"status": status, "log": log, "performance": None}))
    assert results(kerneldb, "status") == [(status.lower(),)]
