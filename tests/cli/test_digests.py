"""Pins the digests that each producer of records gives for a small input.

A digest that changes splits a series in two in every user's database. So an entry of digests.json
is never edited to make this pass: only a new producer adds one.
"""

import hashlib
import json

import pytest
from conftest import ROOT
from runner_support import BUILT_IN_OPERATIONS, MEAN, QUICK, sizes, write_kernel, write_script
from torch_support import HERE, LAYER, needs_torch, write

PINNED = json.loads((ROOT / "tests/cli/digests.json").read_text())
SEEDS = ROOT / "tests/fuzz/seeds"
CIRCUMSTANCES = ["--host", "node7", "--observed-at", "2026-03-05"]
SHARED = ["operation_digest", "workload_digest", "protocol_digest"]
ALL = [*SHARED, "implementation_digest", "environment_digest", "comparison_key", "run_digest"]

IMPORTS = {
    "baseline": ["baseline/timings.json", *CIRCUMSTANCES],
    "baseline-fp16": ["baseline/timings.json", *CIRCUMSTANCES, "--dtype", "fp16"],
    "evaluation": ["evaluation/samples.json", *CIRCUMSTANCES, "--level", "1"],
    "google-aggregates": ["google/aggregates.json", *CIRCUMSTANCES],
    "google-repetitions": ["google/repetitions.json", *CIRCUMSTANCES, "--label", "pr=7"],
    "nvbench-2021": ["nvbench/from-2021.json", *CIRCUMSTANCES],
    "nvbench": ["nvbench/today.json", *CIRCUMSTANCES, "--campaign", "nightly", "--trial"],
    "trace": ["trace/alone.jsonl"],
    "liger": ["liger/rows.csv"],
    "gpu-mode-log": ["gpumode/evaluator.log", *CIRCUMSTANCES, "--op", "f"],
    "gpu-mode-report": ["gpumode/client.md", *CIRCUMSTANCES, "--op", "f"],
    "ncu": ["ncu/details.csv", *CIRCUMSTANCES, "--op", "f"],
    "table": ["wide/spreadsheet.csv", *CIRCUMSTANCES, "--unit", "ms", "--dtype", "bf16"],
    "catalog": ["catalog/one-run.jsonl"],
    "manifests": ["manifest/list.json", "--host", "node7"],
    "bundle": ["bundle/statements.json"],
    "bundle-lines": ["bundle/signed.jsonl"],
}

RUNS = {
    "cold": MEAN,
    "warm": [*MEAN, "--cache", "warm"],
    "kernelbench": [*MEAN, *QUICK],
    "bf16": [*MEAN, "--dtype", "bf16"],
    "tf32": [*MEAN, "--tf32"],
    "flags": [*MEAN, "--cflags=-O1", "--define", "TILE=8", "--name", "tiled"],
    "own-problem": ["--problem", ROOT / "examples/rmsnorm/problem.cc", "--size", "small"],
} | {name: [name, "--size", "small"] for name in BUILT_IN_OPERATIONS}


def digests(kerneldb, columns):
    """Each column's distinct digests, cut to the 16 digits that identify a run."""
    rows = kerneldb.sql("SELECT * FROM results")
    return {column: " ".join(sorted({row[column][7:23] for row in rows})) for column in columns}


@pytest.mark.parametrize("name", IMPORTS)
def test_an_importer_keeps_its_digests_and_names(kerneldb, name):
    seed, *flags = IMPORTS[name]
    kerneldb("import", SEEDS / seed, *flags)
    # The bundle also holds what no digest covers: names, titles, hosts and labels.
    bundle = hashlib.sha256(kerneldb("export", "--bundle").stdout.encode()).hexdigest()
    assert digests(kerneldb, ALL) | {"bundle": bundle[:16]} == PINNED["import " + name]


@pytest.mark.parametrize("name", RUNS)
def test_the_runner_keeps_its_digests(kerneldb, name):
    # The compiler's version is in the record. This one has a fixed version and refuses the kernel.
    script = 'echo "cc 1.0"\ncase "$*" in *mine.c*) exit 1 ;; esac'
    kerneldb.env["CC"] = write_script(kerneldb.folder / "cc", script)
    kerneldb("run", *RUNS[name], *write_kernel(kerneldb), "--project", "pinned", status=3)
    assert digests(kerneldb, [*SHARED, "implementation_digest"]) == PINNED["run " + name]


@pytest.mark.parametrize("name", [pytest.param("python-problem", marks=needs_torch)])
def test_a_python_problem_keeps_its_digests(kerneldb, name):
    problem = write(kerneldb, "7_Layer.py", LAYER)
    kerneldb("run", "--problem", problem, *sizes(batch_size=8), *QUICK, *HERE)
    assert digests(kerneldb, SHARED) == PINNED["run " + name]


def members(value, path=""):
    if not isinstance(value, dict):
        return [path]
    return [leaf for key in value for leaf in members(value[key], f"{path}/{key}")]


def test_a_measured_run_keeps_the_members_that_are_hashed(kerneldb):
    """Its values are this machine's, so the digests of it and its environment cannot be pinned."""
    (run,) = kerneldb.json("run", *MEAN, *QUICK, "--impl", "cpu-tuned", "--host", "node7")
    manifest = json.loads(kerneldb("export", run["run_id"]).stdout)
    variables = manifest["environment"]["spec"]["settings"]["environmentVariables"]
    for only_on_some_machines in ["KERNELDB_GOVERNOR", "KERNELDB_BOOST"]:
        variables.pop(only_on_some_machines, None)
    for kind in ["run", "environment"]:
        assert members(manifest[kind]["spec"]) == PINNED["members of " + kind]
