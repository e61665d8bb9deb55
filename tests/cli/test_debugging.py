"""Finding a fault, and finding the time."""

import re

import pytest
from runner_support import CRASH, MEAN, QUICK, WRONG, write_kernel, write_script

pytest_plugins = ["cuda_fixtures"]

# write_kernel puts BEFORE on line 12, and these helpers in extra.h.
HELPERS = """#include <stdlib.h>
__attribute__((noipa)) static void tail(float* p) {
  p[3] = 1;
}
"""
HOT_LOOP = "volatile float v = 1; for (int i = 0; i < 200000; ++i) v = v * 0.5f + 1"


def kernel(kerneldb, before, name="mine.c"):
    flags = write_kernel(kerneldb, name, before)
    (kerneldb.folder / "extra.h").write_text(HELPERS)
    return flags


@pytest.mark.parametrize(
    ("before", "place", "diagnostic"),
    [
        ("tail(0)", "extra.h:3, in tail: crashed with signal 11", ("extra.h", 3)),
        ("abort()", "mine.c:12, in run: crashed with signal 6", ("mine.c", 12)),
        ("tail((float*)x)", r"extra.h:3, in tail: wrote to the input x[0, 0, 3]", ("extra.h", 3)),
    ],
)
def test_a_crash_names_its_function_file_and_line(kerneldb, before, place, diagnostic):
    (row,) = kerneldb.json("check", *MEAN, *kernel(kerneldb, before), status=3)
    assert row["message"].startswith(place)
    assert [(each["file"], each["line"]) for each in row["diagnostics"]] == [diagnostic]
    assert re.search(r"#\d+ in run \S*mine.c:12", row["log"])
    assert "worker" not in row["log"]


def test_the_sanitizers_find_what_a_check_passes(kerneldb):
    faults = {
        "heap": (
            "float* p = malloc(12); tail(p); free(p)",
            "extra.h:3, in tail: .*heap-buffer-overflow",
        ),
        "overflow": ("volatile int n = 1 << 30; n = n * 4", "overflow.c:12, in run: UBSan: signed"),
        "before": ("volatile float v = x[-1]; (void)v", "before.c:12, in run: .*beside a tensor"),
        "sound": ("", "^$"),
    }
    flags = [x for name, (code, _) in faults.items() for x in kernel(kerneldb, code, f"{name}.c")]
    kerneldb("check", *MEAN, *flags[2:6])
    done = kerneldb("check", *MEAN, *flags, "--sanitize", status=3)
    assert re.search(r"seed \d+\n  \| ==\d+==ERROR: AddressSanitizer: heap-buffer", done.stderr)
    rows = kerneldb.json("check", *MEAN, *flags, "--sanitize", status=3)
    for row, (_, message) in zip(rows, faults.values(), strict=True):
        assert re.search(message, row["message"] or "")
    refused = kerneldb("check", *MEAN, "--sanitize", "--impl", "cpu-tuned", status=2)
    assert "needs a kernel's source" in refused.stderr


def test_gdb_stops_at_the_line_of_the_crash(kerneldb):
    gdb = "gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex run -ex 'print p' --args"
    done = kerneldb("check", *MEAN, *kernel(kerneldb, "tail(0)"), "--under", gdb, status=3)
    assert re.search(r"tail \(p=\S*0x0\) at \S*extra.h:3\n3\t  p\[3\] = 1;", done.stderr)
    assert "$1 = (float *) 0x0" in done.stderr


def test_under_a_tool_the_outputs_and_the_tools_status_are_judged(kerneldb):
    def under(tool, before="", status=3):
        check = ["check", *MEAN, *kernel(kerneldb, before), "--under", tool]
        return kerneldb.json(*check, status=status)[0]

    assert under("env", status=0)["status"] == "passed"
    assert under("env", "return KERNELDB_OK")["status"] == WRONG
    assert under("true")["message"].startswith("did not come to the end of its calls")
    complaining = under("""sh -c '"$@"; exit 9' sh""")
    assert (complaining["status"], complaining["message"][-14:]) == (CRASH, " with status 9")
    missing = kerneldb("check", *MEAN, *kernel(kerneldb, ""), "--under", "no-such-tool", status=1)
    assert "cannot start no-such-tool" in missing.stderr


def test_a_profile_names_the_hot_line_and_is_kept_with_the_run(kerneldb, new_kerneldb):
    done = kerneldb("profile", *MEAN, *kernel(kerneldb, HOT_LOOP), *QUICK, "--threads", "1")
    assert re.search(r"Profile of mine\n  mine.c:12 +\d+% in run", done.stdout)
    (hottest,) = kerneldb.sql("SELECT * FROM run_hot_spots ORDER BY share DESC LIMIT 1")
    assert (hottest["file"], hottest["line"], hottest["share"] > 0.5) == ("mine.c", 12, True)
    assert "mine.c:12" in kerneldb("show", hottest["run_id"]).stdout

    shown = kerneldb.json("show", hottest["run_id"])
    profile = shown["profile"]
    assert profile["bound"] == "memory"  # A mean has one addition for four bytes.
    assert bool(profile["counters"]) != ("no hardware counters" in " ".join(profile["remarks"]))
    assert "hotSpots" not in str(shown["manifest"])
    kerneldb("verify")
    other = new_kerneldb()
    kerneldb("export", "--bundle", "-o", other.folder / "bundle.jsonl")
    other("import", "bundle.jsonl")
    assert other.json("show", hottest["run_id"])["profile"] == profile


def stand_in(gpu, name, script):
    """A program of NVIDIA's, which runs `script` and then the worker among its arguments."""
    tool = gpu.folder / "tools" / name
    write_script(tool, f'{script}\nwhile [ ! -x "$1" ]; do shift; done\nexec "$@"')
    gpu.env["PATH"] = f"{tool.parent}:{gpu.env['PATH']}"


def test_on_a_gpu_the_profile_is_nsight_computes(gpu, data):
    stand_in(gpu, "ncu", f"cp '{data}/ncu/details.csv' \"$3\"")
    mean = ["mean-reduction", "--set", "batch_size=1", "--set", "dim1=8", "--set", "dim2=8"]
    (row,) = gpu.json("profile", *mean, "--impl", "cuda-baseline", *QUICK)
    profile = row["profile"]
    assert (profile["profiler"], len(profile["hot_spots"])) == ("nsight_compute", 1)
    *advice, without_number = profile["remarks"]
    assert (len(profile["counters"]), len(advice), without_number.count("n/a")) == (41, 4, 3)
    assert (profile["bound"], profile["memory_share"]) == ("memory", pytest.approx(0.1966))
