"""`rerun` with native kernels, and what works without PyTorch."""

import subprocess
import sys

import pytest
from runner_support import MEAN, rerun

# Sleeps for $PAUSE ms, so that a test decides its time. Leaves a mark when it is loaded.
KERNEL = """
#include <kerneldb/call.h>
#include <stdlib.h>
#include <unistd.h>
#include "pause.h"
static const bool kMarked = fopen("executed", "w");
void Mean(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto out = call.Output("out");
  const int64_t rows = x.shape[1], n = x.shape[2];
  for (int64_t i = 0; i < out.size; ++i) {
    double sum = 0;
    for (int64_t r = 0; r < rows; ++r) sum += x[(i / n * rows + r) * n + i % n];
    out[i] = sum / rows * SCALE;
  }
  if (rows == 256) Pause();  // The small case need not wait.
}
KERNELDB_KERNEL(Mean)
"""
PAUSE = """
inline void Pause() {
  if (getenv("BROKEN")) abort();
  if (getenv("PAUSE")) usleep(1000 * atoi(getenv("PAUSE")));
}
"""


def run_kernel(kerneldb, *flags, comment=""):
    for name, text in (("src/mean.cc", KERNEL + comment), ("include/pause.h", PAUSE)):
        (kerneldb.folder / name).parent.mkdir(exist_ok=True)
        (kerneldb.folder / name).write_text(text)
    build = ["--kernel", "src/mean.cc", "--cflags=-Iinclude -O1", "--define", "SCALE=1"]
    (run,) = kerneldb.json("run", *MEAN, *build, "--threads", 1, *flags)
    for name in ("src/mean.cc", "include/pause.h", "executed"):
        (kerneldb.folder / name).unlink()
    return run


def test_a_stale_run_leaves_stale_and_its_page_shows_the_attestation(kerneldb):
    kerneldb.env["PAUSE"] = "20"
    old = run_kernel(kerneldb, "--host", "node7")
    later = ["--as-of", "2099-01-01"]
    assert [row["run_id"] for row in kerneldb.json("stale", *later)] == [old["run_id"]]
    (plan,) = kerneldb.json("rerun", "--stale", "--dry-run", *later)
    assert (plan["runnable"], kerneldb.value("SELECT count(*) FROM results")) == (1, 1)

    new = rerun(kerneldb, "--stale", *later)
    for name in ("implementation_digest", "comparison_key", "host"):
        assert new[name] == old[name]
    ratio = new["value"] / old["value"]
    beyond = "regression_observed" if ratio > 1 else "could_not_reproduce"
    if new["ci_low"] <= old["value"] <= new["ci_high"]:
        beyond = "environment_note"
    assert new["attestation"] == ("reproduced" if abs(ratio - 1) <= 0.05 else beyond)
    assert old["run_id"] not in [row["run_id"] for row in kerneldb.json("stale", *later)]
    assert f"Rerun as {new['run_id']}" in kerneldb("show", old["run_id"]).stdout
    kerneldb("verify")


def test_a_difference_that_drift_could_explain_is_no_regression(kerneldb):
    """The change must lie between 5% and the assumed drift of 20%. The pauses are long, so that it
    still does if every call of one run wakes 10 ms late."""
    kerneldb.env["PAUSE"] = "160"
    old = run_kernel(kerneldb)
    kerneldb.env["PAUSE"] = "180"
    assert rerun(kerneldb, old["run_id"])["attestation"] == "environment_note"
    assert "drift could explain" in " ".join(kerneldb("show", old["run_id"]).stdout.split())


def test_a_slower_or_failing_rerun_and_a_replaced_revision(kerneldb):
    old = run_kernel(kerneldb)
    current = run_kernel(kerneldb, comment="// The second revision.")
    kerneldb.env["PAUSE"] = "100"
    assert rerun(kerneldb, old["run_id"])["attestation"] == "regression_observed"
    kerneldb.env["BROKEN"] = "1"
    failed = rerun(kerneldb, old["run_id"])
    assert (failed["status"], failed["attestation"]) == ("runtime_error", "could_not_reproduce")
    assert kerneldb.value("SELECT run_id FROM leaderboard") == current["run_id"]


def test_source_from_elsewhere_needs_trust_every_time(kerneldb, new_kerneldb):
    run = run_kernel(kerneldb, "--protocol", "kernelbench")["run_id"]
    kerneldb("export", "--bundle", "-o", "bundle.json")
    for command in (["merge", kerneldb.db], ["import", kerneldb.folder / "bundle.json"]):
        other = new_kerneldb()
        other(*command)
        assert "--trust-source" in other("rerun", run, status=1).stderr
        assert "--trust-source" in other("rerun", "--stale", "--as-of", "2099-01-01").stderr
        assert not (other.folder / "executed").exists()
    assert rerun(other, run, "--trust-source")["status"] == "passed"
    assert (other.folder / "executed").exists()
    other("rerun", run, status=1)


def test_a_built_in_kernel_needs_no_trust(kerneldb):
    (old,) = kerneldb.json("run", *MEAN, "--impl", "cpu-tuned", "--protocol", "kernelbench")
    kerneldb.env["XDG_STATE_HOME"] = str(kerneldb.folder / "someone-else")
    assert rerun(kerneldb, old["run_id"])["comparison_key"] == old["comparison_key"]


def test_it_says_why_published_runs_cannot_be_rerun(published):
    done = published("rerun", "--stale", "--op", "level1/19", "--as-of", "2099-01-01")
    assert "4 runs" in done.stderr
    assert "--problems" in done.stderr
    assert published.value("SELECT count(*) FROM run_attestations") == 0


def test_without_pytorch_the_rest_works(kerneldb):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", kerneldb.folder / "bare"])
    kerneldb.env["KERNELDB_PYTHON"] = str(kerneldb.folder / "bare/bin/python")
    rows = {row["implementation"]: row for row in kerneldb.json("kernels", "mean-reduction")}
    assert (rows["cpu-tuned"]["available"], rows["torch-eager"]["available"]) == (1, 0)
    assert "it has no PyTorch" in rows["torch-compile"]["reason"]
    assert "--python" in kerneldb("run", *MEAN, "--impl", "torch-eager", status=1).stderr
    kerneldb("new", "lstmcn", "mine.py")
    assert "class ModelNew(" in (kerneldb.folder / "mine.py").read_text()


@pytest.mark.parametrize(
    "words",
    ["rerun", "rerun 0b55 --stale", "run --modules m", "run --problems p", "run --module m.py"],
)
def test_wrong_usage(kerneldb, words):
    kerneldb(*words.split(), status=2)
