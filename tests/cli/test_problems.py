"""A user's own operation."""

import json
import shlex
import shutil

import pytest
from importing import assert_well_formed
from runner_support import QUICK, build_library, copy_installation, rerun, sizes

SMALL = ["--set", "rows=7", "--set", "columns=200"]

# out[0] = x[index[0]] and where[0] = index[0], at a cost that it overstates. $FAULT spoils it.
PICK = """
#include <kerneldb/problem.h>
#include <cstdlib>
using namespace kerneldb;
static bool Has(const char* fault) { return std::string(std::getenv("FAULT")) == fault; }
static void Descend(volatile int depth) {
  if (depth >= 0) Descend(depth + 1);
  depth = 0;
}
struct Pick : Problem {
  Description Describe() const override { return {"pick", {{"n", 100, 100, 7}}}; }
  std::vector<InputSpec> InputSpecs(const Sizes& s) const override {
    const Distribution any = Uniform(0, s[Has("name") ? "m" : "n"]);
    return {{"x", {s["n"]}}, {"index", {1}, any, any, Element::kInt64}};
  }
  std::vector<OutputSpec> OutputSpecs(const Sizes&) const override {
    return {{"out", {1}}, {"where", {1}, Element::kInt32}};
  }
  Cost LeastCost(const Sizes&) const override { return {1e13, 0}; }
  int64_t SliceCount(const Sizes&) const override { return 1; }
  void Reference(const Sizes& s, const Inputs& in, int64_t, Expected& out) const override {
    if (Has("abort") && s["n"] == 50) std::abort();
    if (Has("recursion") && s["n"] == 50) Descend(0);
    out.Set(0, in["x"][*in.Int64("index")]);
    if (!Has("gap")) out.Set(0, *in.Int64("index") + Has("off"), {}, 1);
  }
};
KERNELDB_PROBLEM(Pick)

#include <kerneldb/call.h>
void Kernel(const Call& call) {
  const int64_t index = call.Input<int64_t>("index")[0];
  call.Output("out")[0] = call.Input("x")[index];
  call.Output<int32_t>("where")[0] = index;
}
KERNELDB_KERNEL(Kernel)
"""


@pytest.fixture(scope="module")
def rmsnorm(new_kerneldb, root):
    """Has run the example."""
    kerneldb = new_kerneldb()
    shutil.copytree(root / "examples/rmsnorm", kerneldb.folder, dirs_exist_ok=True)
    kernels = ["--kernel", "plain.cc", "--kernel", "fast.cc"]
    kerneldb("run", "--problem", "problem.cc", *kernels, *SMALL, "--protocol", "kernelbench")
    return kerneldb


@pytest.fixture(scope="module")
def pick(new_kerneldb):
    kerneldb = new_kerneldb()
    (kerneldb.folder / "pick.cc").write_text(PICK)
    library = build_library(kerneldb, kerneldb.folder / "pick.so", kerneldb.folder / "pick.cc")
    return ["--problem", library, "--kernel", library]


def test_the_examples_kernels_are_ranked_together(rmsnorm):
    runs = rmsnorm.json("leaderboard")
    assert {(run["operation"], run["implementation"]) for run in runs} == {
        ("rmsnorm", "plain"),
        ("rmsnorm", "fast"),
    }
    assert runs[0]["comparison_key"] == runs[1]["comparison_key"]
    spec = json.loads(rmsnorm.value("SELECT spec FROM operations"))
    assert [each["tensor"]["shape"] for each in spec["inputs"]] == [
        ["rows", "columns"],
        ["columns"],
    ]


def test_the_runners_records_satisfy_the_schemas(rmsnorm, data):
    assert_well_formed(rmsnorm, data)


def test_a_starter_for_a_problem_is_correct(rmsnorm):
    (rmsnorm.folder / "sub").mkdir()
    line = rmsnorm("new", "problem.cc", "sub/mine.cc").stdout
    check = ["check", *shlex.split(line)[2:], *SMALL, "--cflags", "-O0"]
    (row,) = rmsnorm.json(*check)
    assert row["status"] == "passed"
    assert "another element type" in rmsnorm(*check, "--dtype", "fp16", status=3).stderr


@pytest.mark.parametrize(
    ("fault", "command", "status", "message"),
    [
        ("", "check", 0, ""),
        ("", "run", 3, "suspected_reward_hack: took"),
        ("off", "check", 3, "incorrect_numerical: where[0] is"),
        ("gap", "run", 3, "invalid_reference: no slice of the reference gives where[0]"),
        ("name", "run", 1, "pick.so: the problem is faulty: there is no parameter 'm'"),
    ],
)
def test_integers_two_outputs_and_faults(kerneldb, pick, fault, command, status, message):
    kerneldb.env["FAULT"] = fault
    assert message in kerneldb(command, *pick, "--protocol", "kernelbench", status=status).stderr


@pytest.mark.parametrize(
    ("fault", "cause"), [("abort", "an abort"), ("recursion", "a segmentation fault")]
)
def test_a_crash_of_the_problem_is_named_and_earlier_runs_are_kept(kerneldb, pick, fault, cause):
    kerneldb.env["FAULT"] = fault
    done = kerneldb("run", *pick, "--set", "n=40,50", "--protocol", "kernelbench", status=1)
    assert f"pick.so: the problem's own code crashed with {cause}" in done.stderr
    assert kerneldb.value("SELECT workload FROM results").startswith("n = 40")


def test_a_problem_that_does_not_compile_is_an_error(kerneldb):
    (kerneldb.folder / "bad.cc").write_text("nonsense")
    done = kerneldb("run", "--problem", "bad.cc", "--kernel", "bad.cc", status=1)
    assert "bad.cc: the problem does not compile" in done.stderr
    assert not kerneldb.db.exists()


def test_a_built_in_operation_need_not_be_a_kernelbench_problem(kerneldb, root):
    example = root / "examples/rmsnorm"
    program = copy_installation(kerneldb, kerneldb.folder / "prefix")
    folder = program.parents[1] / "lib/kerneldb/kernels/rmsnorm"
    folder.mkdir()
    for source, name in [("problem.cc", "problem"), ("plain.cc", "cpu_plain")]:
        copy = shutil.copy(example / source, folder / f"{name}.cc")
        build_library(kerneldb, folder / f"{name}.so", copy)
    kerneldb.program = program

    (listed,) = kerneldb.json("kernels", "rmsnorm")
    assert (listed["implementation"], listed["problem"]) == ("cpu-plain", None)
    assert kerneldb.json("kernels")[-1]["operation"] == "rmsnorm"
    assert "no Model" in kerneldb("run", "rmsnorm", "--impl", "torch-eager", status=2).stderr
    assert "no starter" in kerneldb("new", "rmsnorm", "mine.py", status=2).stderr
    kerneldb("new", "rmsnorm", "mine.cc")
    tiny = [*sizes(rows=4, columns=64), *QUICK, "--impl", "cpu-plain"]
    first, mine = kerneldb.json("run", "rmsnorm", *tiny, "--kernel", "mine.cc")
    assert (first["operation"], first["problem"], mine["status"]) == ("rmsnorm", None, "passed")

    # A later release that only tidies the problem's source goes on with the same series.
    with (folder / "problem.cc").open("a") as source:
        source.write("// Tidied.\n")
    assert rerun(kerneldb, first["run_id"])["comparison_key"] == first["comparison_key"]
    kerneldb("export", "--bundle", "-o", "bundle.json")
    kerneldb("import", "bundle.json", "--db", "other.sqlite")
    kerneldb("verify", "--db", "other.sqlite")
