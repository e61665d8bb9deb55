"""`new`, `run` and `check`, as a kernel author uses them."""

import json
import os
import re
import shlex
import sqlite3
import subprocess

import numpy
import pytest
from repositories import commit
from runner_support import MEAN, QUICK, copy_installation, write_kernel


def test_two_commands_give_a_ranked_kernel(kerneldb):
    line = kerneldb("new", "mean-reduction", "my kernel.cc").stdout
    (run,) = kerneldb.json(*shlex.split(line)[1:])
    assert (run["implementation"], run["status"], run["rank"]) == ("my kernel", "passed", 1)
    assert (run["problem"], run["evidence"], run["source"]) == (
        "level1/48",
        "reproducible",
        "kerneldb",
    )
    assert run["ci_low"] <= run["value"] <= run["ci_high"]

    rows = kerneldb.sql("SELECT metric, value FROM run_measurements")
    noted = {row["metric"]: row["value"] for row in rows}
    floor = max(
        noted["least_bytes"] / noted["bandwidth_ceiling"],
        noted["least_flops"] / noted["compute_ceiling"],
    )
    assert run["roofline_fraction"] == pytest.approx(floor * 1e3 / run["latency_ms"])
    raw = "SELECT CAST(content AS TEXT) FROM artifacts WHERE CAST(content AS TEXT) LIKE '[%'"
    samples = json.loads(kerneldb.value(raw))
    assert (len(samples), numpy.median(samples)) == (run["samples"], run["value"])
    assert "already exists" in kerneldb("new", "mean-reduction", "my kernel.cc", status=1).stderr


def test_a_changed_header_is_a_new_revision_in_the_same_group(kerneldb):
    command = ["run", *MEAN, *write_kernel(kerneldb), *QUICK]
    (old,) = kerneldb.json(*command)
    assert kerneldb.json(*command, "--resume") == []
    (kerneldb.folder / "extra.h").write_text("// changed\n")
    (new,) = kerneldb.json(*command, "--resume")

    assert new["comparison_key"] == old["comparison_key"]
    assert new["revision"] != old["revision"]
    assert [run["run_id"] for run in kerneldb.json("leaderboard")] == [new["run_id"]]
    assert [run["run_id"] for run in kerneldb.json("list")] == [new["run_id"], old["run_id"]]
    stored = kerneldb.sql("SELECT DISTINCT path FROM implementation_files ORDER BY 1")
    assert stored == [{"path": "extra.h"}, {"path": "mine.c"}]
    assert len((kerneldb.folder / ".state/kerneldb/sources").read_text().splitlines()) == 2


def test_a_compile_error_is_a_run_and_the_others_go_on(kerneldb):
    kernel = write_kernel(kerneldb, before="int n = TILE + FLAG")
    flags = ["--define", "TILE=oops,64", "--cflags", "-DFLAG='1 + 1'", "--name", "m", *QUICK]
    noted = ["--project", "p", "--campaign", "c", "--label", "k=v", "--host", "h", "--threads", 1]
    bad, good = kerneldb.json("run", *MEAN, *kernel, *flags, *noted, "--trial", status=3)
    assert (bad["implementation"], bad["status"]) == ("m[TILE=oops]", "compile_error")
    assert re.search("error: .*oops", bad["message"])
    assert (good["implementation"], good["status"], good["rank"]) == ("m[TILE=64]", "passed", None)
    assert [good[k] for k in ("project", "campaign", "host", "threads")] == ["p", "c", "h", 1]
    assert len(kerneldb.json("list", "--label", "k=v")) == 2


def test_the_project_and_commit_come_from_git(kerneldb):
    kernel = write_kernel(kerneldb, before="return KERNELDB_ERROR")
    head = commit(kerneldb, "mine.c", "extra.h")
    (run,) = kerneldb.json("run", *MEAN, *kernel, status=3)
    assert (run["project"], run["git_commit"]) == (kerneldb.folder.name, head)
    (kerneldb.folder / "extra.h").write_text("// not committed\n")
    assert kerneldb.json("run", *MEAN, *kernel, status=3)[0]["git_commit"] is None


def test_a_run_that_cannot_be_stored_goes_to_a_side_file(kerneldb):
    command = ["run", *MEAN, *write_kernel(kerneldb, before="return KERNELDB_ERROR")]
    kerneldb(*command, status=3)
    with sqlite3.connect(kerneldb.db) as db:
        db.execute("CREATE TRIGGER t BEFORE INSERT ON runs BEGIN SELECT RAISE(ABORT, 'no'); END")
    side = re.search(r"kerneldb merge (\S+) --db", kerneldb(*command, status=1).stderr)[1]
    assert kerneldb.value("SELECT count(*) FROM results", "--db", side) == 1
    assert kerneldb.value("SELECT count(*) FROM results") == 1


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("mean-redution", 2, "did you mean 'mean-reduction'"),
        ("mean-reduction --set dim3=4", 2, "no size or scalar 'dim3'"),
        ("mean-reduction --set dim1=0", 2, "dim1 must be a whole number"),
        ("mean-reduction --set dim1=4,x", 2, "not 'x'"),
        ("mean-reduction --set dim=3", 2, "dim must be from -3 to 2"),
        ("mean-reduction --set dim1=1e15 --set dim2=1e15", 1, "needs .* bytes.* is free"),
        ("mean-reduction --size small --impl cpu-tund", 2, "did you mean 'cpu-tuned'"),
        ("mean-reduction --size small --kernel absent.cc", 1, "absent.cc"),
        ("mean-reduction --size small --kernel a.txt", 2, "cannot tell what this is"),
        ("mean-reduction --size small --device tpu", 2, "no device 'tpu'"),
        ("mean-reduction --timeout 0", 2, "above 0"),
        ("mean-reduction --define A=1", 2, "--kernel"),
        ("--kernel a.cc", 2, "one operation"),
    ],
)
def test_a_bad_request_is_refused_and_creates_nothing(kerneldb, words, status, message):
    assert re.search(message, kerneldb("run", *words.split(), status=status).stderr)
    assert not kerneldb.db.exists()


@pytest.mark.parametrize("left_out", ["problem.so", "kernels"])
def test_an_installation_without_operations_says_so(kerneldb, left_out):
    kerneldb.program = copy_installation(kerneldb, kerneldb.folder, left_out, "c*_*.so")
    for words in ["run", "run mamba2", "kernels", "new mamba2 mine.cc"]:
        assert "built-in operations are missing" in kerneldb(*words.split(), status=1).stderr


def test_env_counts_the_cores_that_may_be_used(kerneldb):
    command = [kerneldb.program, "env", "--device", "cpu", "--format", "json"]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]
    first, second = (subprocess.check_output(one_core, env=kerneldb.env) for _ in range(2))
    ((first,), (second,)) = json.loads(first), json.loads(second)
    assert (first["cores"], first["threads"]) == (1, 1)
    assert first["gb_per_s"] > 0
    assert first["gflop_per_s"] > 0
    assert first["environment_digest"] == second["environment_digest"]


def test_kernels_says_what_can_run(kerneldb):
    rows = {row["implementation"]: row for row in kerneldb.json("kernels", "level1/48")}
    assert rows["cpu-tuned"]["available"]
    assert bool(rows["cuda-tuned"]["available"]) == (rows["cuda-tuned"]["reason"] is None)


def test_the_manuals_records_are_the_ones_stored(kerneldb, root):
    kerneldb("run", *MEAN, *write_kernel(kerneldb, before="return KERNELDB_ERROR"), status=3)
    manual = (root / "docs/schema.md").read_text()
    shown = json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
    for name, spec in shown.items():
        assert json.loads(kerneldb.value(f"SELECT spec FROM {name}s")) == spec


def test_resume_skips_only_the_runs_of_the_same_campaign(kerneldb):
    command = ["run", *MEAN, "--impl", "cpu-tuned", *QUICK, "--resume"]
    assert len(kerneldb.json(*command, "--campaign", "first")) == 1
    assert len(kerneldb.json(*command, "--campaign", "second")) == 1
    assert kerneldb.json(*command, "--campaign", "first") == []
    assert kerneldb.json(*command) == []


def test_a_missing_compiler_is_named_with_its_remedy(kerneldb):
    kerneldb("new", "mean-reduction", "mine.cc")
    kerneldb.env["CXX"] = "no-such-compiler"
    message = kerneldb("check", *MEAN, "--kernel", "mine.cc", status=1).stderr
    assert re.search(r"no-such-compiler.*g\+\+", message)
