"""Tensors of every type, and constant, strided and in-place ones, with the examples of them."""

import json
import re

import numpy as np
import pytest
from conftest import ROOT
from runner_support import CRASH, POLICY, QUICK, WRONG, build_library, rerun, sizes

pytest_plugins = ["cuda_fixtures"]

FILES = ROOT / "tests/cli/tensors"
EXAMPLES = ROOT / "examples"
LAYOUTS = ["--problem", FILES / "layouts_problem.cc"]
ELEMENTS = (
    "float int32 int64 fp64 fp32 fp16 bf16 fp8_e4m3 fp8_e5m2 int8 int16 uint8 uint16 uint32 uint64 "
    "bool fp4 int4 uint4"
).split()
MIXED = [("bf16", "fp32"), ("fp8_e4m3", "fp32"), ("fp32", "bf16"), ("fp32", "fp64")]


def layouts_kernel(*flaws):
    return ["--kernel", FILES / "layouts_kernel.c", "--define", "FLAW=" + ",".join(flaws)]


def assert_outcomes(rows, expected):
    for row, (status, message) in zip(rows, expected.values(), strict=True):
        assert row["status"] == status, row
        assert re.search(message, row["message"] or ""), row


def test_in_every_type_a_right_kernel_passes_and_a_subtly_wrong_one_fails(kerneldb):
    pairs = [(name, name) for name in ELEMENTS[1:]] + MIXED
    lines = [f"{ELEMENTS.index(a)},{ELEMENTS.index(b)}" for a, b in pairs]
    (kerneldb.folder / "types.csv").write_text("\n".join(["from,to", *lines]))
    kernel = FILES / "types_kernel.cc"
    rows = kerneldb.json(
        *["check", "--problem", FILES / "types_problem.cc", "--shapes", "types.csv"],
        *["--kernel", f"'{kernel}' -O1", "--kernel", f"'{kernel}' -O1 -DWRONG", "--threads", "1"],
        status=3,
    )
    statuses = [row["status"] for row in rows]
    assert dict(zip(pairs, zip(statuses[::2], statuses[1::2], strict=True), strict=True)) == {
        pair: ("passed", WRONG) for pair in pairs
    }


def test_narrow_integers_and_fp64_hide_nothing_and_a_quantiser_may_state_a_step(kerneldb):
    expected = {
        "none": ("passed", "^$"),
        "rounds_down": ("passed", "^$"),
        "two_steps": (WRONG, r"^steps\[.* ± 1;"),
        "leaves_minus_one": (WRONG, r"^signs\["),
        "reads_signed": (WRONG, r"^signs\["),
        "narrows": (WRONG, r"^copy\["),
    }
    kernel = ["--kernel", FILES / "narrow_kernel.c", "--define", "FLAW=" + ",".join(expected)]
    rows = kerneldb.json("check", "--problem", FILES / "narrow_problem.cc", *kernel, status=3)
    assert_outcomes(rows, expected)


def test_constant_strided_and_updated_tensors_expose_their_own_mistakes(kerneldb):
    expected = {
        "none": ("passed", "^$"),
        "keeps_weights": (WRONG, "call 1 of the real size.*right after an earlier set-up"),
        "overwrites": (WRONG, r"^c\[0, 0\] is .* 1 value wrong"),
        "ignores_strides": (WRONG, r"^c\[0, 1\] is"),
        "fills_gap": (POLICY, r"wrote out of bounds, in the gap after copy\[1, 4\]"),
        "adds_in_gap": (POLICY, r"wrote out of bounds, in the gap after c\[2, 4\]"),
        "peeks": (CRASH, r"^layouts_kernel.c:14, in set_up: crashed"),
    }
    rows = kerneldb.json("check", *LAYOUTS, *layouts_kernel(*expected), status=3)
    assert_outcomes(rows, expected)


def test_later_entrants_are_judged_by_the_answers_that_the_first_one_got(kerneldb):
    text = (FILES / "layouts_problem.cc").read_text()
    counting = "std::ofstream(\"asked\", std::ios::app) << 'x';\n    const float *a ="
    (kerneldb.folder / "p.cc").write_text(
        "#include <fstream>\n" + text.replace("const float *a =", counting)
    )

    def asked(*kernels, status=0):
        (kerneldb.folder / "asked").write_text("")
        rows = kerneldb.json("check", "--problem", "p.cc", *kernels, status=status)
        return len((kerneldb.folder / "asked").read_text()), rows

    alone, _ = asked(*layouts_kernel("none"))
    # The last is wrong in one call alone, well after the small case and its first set-up.
    together, rows = asked(*layouts_kernel("none", "0", "tires"), status=3)
    assert [row["status"] for row in rows] == ["passed", "passed", WRONG]
    assert (
        "of the real size)" in rows[2]["message"]
        or "of the real size, a probe" in rows[2]["message"]
    )
    assert together < 2 * alone


def test_a_seed_replays_the_constants_too(kerneldb):
    check = ["check", *LAYOUTS, *layouts_kernel("overwrites")]
    (first,) = kerneldb.json(*check, status=3)
    (again,) = kerneldb.json(*check, "--seed", first["message"].split()[-1], status=3)
    assert again["mismatch"] == first["mismatch"]


def test_the_workload_says_what_is_constant_and_strided_and_can_be_rerun(kerneldb, data):
    import jsonschema

    # In a warm cache, calls so short would be made in batches, which would add to c again.
    (run,) = kerneldb.json("run", *LAYOUTS, *layouts_kernel("none"), "--cache", "warm")
    assert run["workload"] == "Rows = 9 · C = 20 · fp32 · constant table"
    metrics = kerneldb.sql("SELECT metric, value FROM run_measurements")
    assert [row["value"] > 0 for row in metrics if row["metric"] == "setup_time"] == [True]
    assert "calls_per_sample" not in [row["metric"] for row in metrics]
    tensors = kerneldb.json("show", run["run_id"])["workload_spec"]["tensors"]
    assert tensors["table"]["data"] == {"generator": "constant_per_setup"}
    assert [tensors[name]["strides"] for name in ("a", "c", "copy")] == [[1, 11], [23, 1], [21, 1]]
    schema = json.loads((data / "schemas/workload-case.v1alpha1.schema.json").read_text())
    spec = kerneldb.json("show", run["run_id"])["workload_spec"]
    jsonschema.validate(spec, schema["properties"]["spec"])

    assert rerun(kerneldb, run["run_id"])["comparison_key"] == run["comparison_key"]
    kerneldb("verify")


def test_a_stored_case_and_an_output_are_dense(kerneldb):
    case = kerneldb.folder / "case"
    case.mkdir()
    (case / "case.json").write_text('{"set": {"Rows": 2, "C": 3}}')
    a, c = np.arange(6.0).reshape(2, 3), np.ones((2, 3))
    inputs = {"a": a, "table": [1.0, 2, 4], "pages": np.uint16([2, 0, 1]), "c": c}
    for name, values in inputs.items():
        np.save(case / name, values)
    kerneldb("check", *LAYOUTS, *layouts_kernel("none"), "--case", case, "--output", "c.npy")
    assert np.load(kerneldb.folder / "c.npy").tolist() == (c + a * [4, 1, 2]).tolist()


@pytest.mark.parametrize("tool", [[], ["--under", "env"]])
def test_they_reach_a_gpu(gpu, tool):
    (row,) = gpu.json("check", *LAYOUTS, "--kernel", FILES / "layouts_kernel.cu", *tool)
    assert row["status"] == "passed"


def test_a_faulty_layout_is_the_problems_fault(kerneldb):
    text = (FILES / "layouts_problem.cc").read_text()
    text = text.replace("{1, m + 2}", "{1, m == 2 ? 1 : m + 2}")
    text = text.replace("{n + 3, 1}, .in_place", "{n + 3 + (m == 4), 1}, .in_place")
    (kerneldb.folder / "faulty.cc").write_text(text)
    for rows, fault in [(2, "a has .* would overlap"), (4, "c is updated in place, so it needs")]:
        check = ["check", "--problem", "faulty.cc", *sizes(Rows=rows), *layouts_kernel("none")]
        assert re.search(fault, kerneldb(*check, status=1).stderr)


def test_a_problem_that_was_built_against_the_first_header_still_runs(kerneldb):
    first = ROOT / "tests/cli/formats/headers_1"
    old = kerneldb.folder / "old.so"
    build_library(kerneldb, old, EXAMPLES / "rmsnorm/problem.cc", flags=["-I", first])
    kerneldb(
        "check", "--problem", old, "--size", "small", "--kernel", EXAMPLES / "rmsnorm/plain.cc"
    )


def test_the_sgemm_example_is_right_at_its_ten_shapes(kerneldb):
    """With a short K, which is all that the time goes by."""
    folder = EXAMPLES / "sgemm"
    shapes = (folder / "shapes.csv").read_text().splitlines()
    narrow = [
        re.sub(r"(\d+),(\d+)$", lambda m: f"{int(m[1]) // 24},{int(m[2]) // 24}", x) for x in shapes
    ]
    (kerneldb.folder / "shapes.csv").write_text("\n".join(narrow))
    rows = kerneldb.json(
        *["check", "--problem", folder / "problem.cc", "--shapes", "shapes.csv"],
        *["--kernel", folder / "packed.cc", "--kernel", f"'{folder}/onednn.cc' -ldnnl"],
    )
    assert [row["status"] for row in rows] == ["passed"] * 20


def test_the_quantised_example_runs(kerneldb):
    folder = EXAMPLES / "q4_gemv"
    rows = kerneldb.json(
        *["run", "--problem", folder / "problem.cc", *sizes(rows=37, columns=256), *QUICK],
        *["--kernel", folder / "plain.cc", "--kernel", folder / "fast.cc"],
    )
    label = "rows = 37 · columns = 256 · int4 · constant scales, weights"
    assert [(row["status"], row["workload"]) for row in rows] == [("passed", label)] * 2
