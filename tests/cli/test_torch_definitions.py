"""FlashInfer-Bench's and SOL-ExecBench's files, constant weights, and modules for C++ problems."""

import json
import re
import struct

import pytest
from conftest import ROOT
from importing import json_lines, write_files
from runner_support import QUICK, WRONG, rerun
from torch_support import HERE, LAYER, PYTHON, judge, layer_module, with_torch, write

REFERENCE = """import torch

def run(x, Table, rows, scale):
    picked = Table.float()[rows.long()]
    return (x.float() * picked * scale).to(torch.bfloat16), torch.cat([picked, picked], 1)
"""
DEFINITION = {
    "name": "gather_scale",
    "op_type": "gather",
    "axes": {
        "N": {"type": "var"},
        "D": {"type": "const", "value": 128},
        "twice": {"type": "expr", "expression": "2 * D"},
    },
    "inputs": {
        "x": {"shape": ["N", "D"], "dtype": "bfloat16"},
        "Table": {"shape": ["4", "D"], "dtype": "float8_e4m3fn"},
        "rows": {"shape": ["N"], "dtype": "int32"},
        "scale": {"shape": None, "dtype": "float32"},
    },
    "outputs": {
        "y": {"shape": ["N", "D"], "dtype": "bfloat16"},
        "both": {"shape": ["N", "twice"], "dtype": "float32"},
    },
    "reference": REFERENCE,
}
KERNEL = """#include <kerneldb/call.h>
using namespace kerneldb;
void Kernel(const Call& call) {
  const int64_t d = call.Size("D");
  for (int64_t i = 0; i < call.Size("N") * d; ++i) {
    const int64_t row = call.Input<int32_t>("rows")[i / d];
    const float picked = call.Input<Fp8E4M3>("Table")[row * d + i % d];
    call.Output<Bf16>("y")[i] = call.Input<Bf16>("x")[i] * picked * call.Scalar("scale");
    float* both = &call.Output("both")[i / d * call.Size("twice") + i % d];
    both[0] = both[d] = picked;
  }
}
KERNELDB_KERNEL(Kernel)
"""
PROBLEM = ["--problem", "set/definitions/gather/gather_scale.json"]
WORKLOADS = "set/workloads/gather/gather_scale.jsonl"


def save(kerneldb, name, *objects):
    write_files(kerneldb.folder, {name: json_lines(objects)})


def workload(kerneldb, rows, **more):
    path = f"blob/{len(rows)}.safetensors"
    spec = {"k": {"dtype": "I32", "shape": [len(rows)], "data_offsets": [0, 4 * len(rows)]}}
    header = json.dumps(spec).encode()
    (kerneldb.folder / "set/blob").mkdir(parents=True, exist_ok=True)
    content = struct.pack(f"<Q{len(header)}s{len(rows)}i", len(header), header, *rows)
    (kerneldb.folder / "set" / path).write_bytes(content)
    inputs = {
        "x": {"type": "random"},
        "rows": {"type": "safetensors", "path": f"./{path}", "tensor_key": "k"},
        "scale": {"type": "scalar", "value": 1.5},
    }
    return {"axes": {"N": len(rows), "D": 128}, "inputs": inputs, **more}


def solution(name, source, definition="gather_scale", **spec):
    return {
        "name": name,
        "definition": definition,
        "author": "lab",
        "spec": {"language": "python", "entry_point": "pkg/main.py::solve", **spec},
        "sources": [
            {"path": "pkg/helper.py", "content": REFERENCE},
            {"path": "pkg/main.py", "content": "from .helper import run\n" + source},
        ],
    }


@pytest.fixture
def data_set(kerneldb):
    save(kerneldb, PROBLEM[1], DEFINITION)
    lines = [("gather_scale", [3, 0, 1, 1, 2]), ("another", [1]), ("gather_scale", [2, 3, 0])]
    save(
        kerneldb,
        WORKLOADS,
        *({"definition": d, "workload": workload(kerneldb, r)} for d, r in lines),
    )
    return kerneldb


def changed(change):
    return REFERENCE.replace("def run", "def right") + (
        f"\ndef run(x, Table, rows, scale):\n    y, both = right(x, Table, rows, scale)\n"
        f"    {change}\n    return y, both\n"
    )


@with_torch
def test_a_definition_meets_solutions_functions_and_native_kernels(data_set):
    fills = "def solve(x, t, r, s, y, both):\n    a, b = run(x, t, r, s)\n    y.copy_(a)\n"
    save(data_set, "fills.json", solution("fills", fills + "    both.copy_(b)\n"))
    save(data_set, "half.json", solution("half", fills))
    save(data_set, "raises.json", solution("raises", "def solve(*a):\n    1 / 0\n"))
    (data_set.folder / "native.cc").write_text(KERNEL)
    data_set("new", PROBLEM[1], "starter.py")
    data_set("new", PROBLEM[1], "skeleton.cc")
    entrants = ["--kernel", "native.cc", "--kernel", "skeleton.cc", "--module", "starter.py"]
    entrants += [x for name in ("fills", "half", "raises") for x in ("--module", f"{name}.json")]
    rows = data_set.json("check", *PROBLEM, *entrants, *HERE, "--size", "small", status=3)
    assert {row["workload"] for row in rows} == {"N=3 scale=1.5"}
    assert {row["implementation"]: row["status"] for row in rows} == {
        **dict.fromkeys(["native", "starter", "fills"], "passed"),
        **{"skeleton": "unsupported", "half": WRONG, "raises": "runtime_error"},
    }
    assert rows[-1]["message"].startswith("pkg/main.py, line 3: ZeroDivisionError")

    runs = data_set.json("run", *PROBLEM, "--module", "fills.json", *HERE, *QUICK)
    assert [(x["operation"], x["workload"], x["project"]) for x in runs] == [
        ("gather_scale", f"N = {n} · fp8_e4m3" if n < 4 else f"N = {n} · bf16", "lab")
        for n in (5, 3)
    ]
    stored = data_set.json("show", runs[0]["run_id"])["workload_spec"]["tensors"]["rows"]["data"]
    assert stored["generator"] == "safetensors"
    data_set("verify")


@with_torch
def test_a_workloads_own_tolerance_decides(data_set):
    tolerance = {"max_atol": 0.1, "max_rtol": 0, "required_matched_ratio": 0.99, "max_error_cap": 1}
    save(data_set, "set/one.jsonl", workload(data_set, [0, 1, 2], tolerance=tolerance))
    modules = {
        "within": (changed("both += 0.09"), "passed", "^$"),
        "beyond": (changed("both += 0.11"), WRONG, r"^both\[0, 0\]"),
        "few_miss": (changed("both[0, :7] += 0.5"), "passed", "^$"),
        "more_miss": (changed("both[0, :8] += 0.5"), WRONG, "8 values wrong"),
        "over_cap": (changed("both[0, 0] += 2"), WRONG, "max_error_cap"),
        "one_nan": (changed("both[0, 0] = torch.nan"), WRONG, "NaN"),
    }
    judge(data_set, [*PROBLEM, "--shapes", "set/one.jsonl"], modules)


@with_torch
def test_lines_of_one_size_are_told_apart_and_a_crash_names_the_modules_line(data_set):
    save(data_set, PROBLEM[1], DEFINITION | {"constraints": ["N > 5", "any prose"]})
    lines = [workload(data_set, [1, 2], tolerance={"max_atol": x}) for x in (0.1, 0.2)]
    save(data_set, "set/three.jsonl", *lines, {"axes": {"N": 0}})
    (data_set.folder / "crash.py").write_text(
        "import ctypes\ndef run(*a):\n    ctypes.string_at(0)"
    )
    check = ["check", *PROBLEM, "--shapes", "set/three.jsonl", "--module", "crash.py", *HERE]
    said = data_set(*check, status=3).stderr
    for number in (1, 2):
        assert f"(line {number}) crash: runtime_error: crash.py:3, in run: crashed" in said
    assert "line 3, because an axis is 0" in said
    assert "do not meet its constraint N > 5" in said


@with_torch
def test_custom_inputs_and_a_rerun(kerneldb):
    reference = """import torch
def make(values, device):
    return {"x": torch.rand(values["N"], device=device).sort().values * 4, "shift": 2}
def run(x, shift):
    assert (x.diff() >= 0).all()
    return {"y": x + shift}
"""
    vector = {"shape": ["N"], "dtype": "float32"}
    definition = {"name": "shifted", "axes": {"N": {"type": "var"}}, "reference": reference}
    definition |= {"inputs": {"x": vector, "shift": {"shape": None, "dtype": "int32"}}}
    definition |= {"outputs": {"y": vector}, "custom_inputs_entrypoint": "make"}
    save(kerneldb, "definition.json", definition)
    line = {"axes": {"N": 40}, "inputs": {"x": {"type": "custom"}}, "tolerance": {"max_atol": 1e-3}}
    save(kerneldb, "workload.jsonl", line)
    source = "def solve(x, shift):\n    return x + shift\n"
    save(
        kerneldb,
        "solution.json",
        solution("mine", source, "shifted", destination_passing_style=False),
    )
    (run,) = kerneldb.json(
        "run", "--problem", "definition.json", "--module", "solution.json", *HERE, *QUICK
    )
    for name in ("definition.json", "workload.jsonl", "solution.json"):
        (kerneldb.folder / name).unlink()
    again = rerun(kerneldb, run["run_id"], *HERE[:2])
    assert (again["status"], again["comparison_key"]) == ("passed", run["comparison_key"])


@with_torch
def test_absent_data_and_anothers_solution_are_named(data_set):
    save(data_set, "other.json", solution("other", "", "rmsnorm"))
    other = data_set("check", *PROBLEM, "--module", "other.json", *HERE, "--size=small", status=2)
    assert "a solution of rmsnorm, not of gather_scale" in other.stderr
    (data_set.folder / "set/blob/5.safetensors").write_text("version https://git-lfs")
    assert "git lfs pull" in data_set("check", *PROBLEM, *HERE, status=1).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            {"inputs": {"x": {"shape": ["M"], "dtype": "half"}}},
            "inputs.x.shape[0] is 'M', which is none",
        ),
        ({"axes": {"N": {"type": "const"}}}, "axes.N.value is missing"),
        ({"outputs": {}}, "outputs is empty"),
    ],
)
def test_a_faulty_definition_is_refused_and_none_of_its_code_is_run(kerneldb, change, cause):
    save(kerneldb, "d.json", DEFINITION | {"reference": "open('ran', 'w')"} | change)
    assert cause in kerneldb("new", "d.json", "mine.py", status=1).stderr
    assert not (kerneldb.folder / "ran").exists()


@with_torch
def test_constant_weights_may_be_folded_but_not_kept(kerneldb):
    problem = ["--problem", write(kerneldb, "layer.py", LAYER)]
    forward = "return torch.relu(x) @ self.folded / 2 + self.linear.bias"
    folds = layer_module(forward, "self.folded = self.linear.weight.t() * 2")
    keeps = folds.replace(
        "self.linear.weight.t() * 2", "KEPT.setdefault(0, self.linear.weight.t() * 2)"
    )
    modules = {
        "folds": (folds, "passed", "^$"),
        "in_place": (
            layer_module("return self.right(x * 2)", "self.linear.weight.data *= 0.5"),
            "passed",
            "^$",
        ),
        "misfolds": (layer_module(init="self.linear.weight.data *= 3"), WRONG, ""),
        "keeps": ("KEPT = {}\n" + keeps, WRONG, "right after an earlier set-up"),
    }
    rows = judge(kerneldb, [*problem, "--constant-weights", *QUICK], modules, command="run")
    assert rows["folds"]["workload"].endswith("constant linear_bias, linear_weight")
    judge(kerneldb, problem, {"folds": (folds, WRONG, "Weights change between calls")})


@with_torch
def test_a_cpp_problem_has_a_python_starter_whose_lines_a_profile_names(kerneldb):
    problem = ROOT / "tests/cli/tensors/layouts_problem.cc"
    kerneldb("new", problem, "mine.py")
    path = kerneldb.folder / "mine.py"
    hot = "        sum(i * i for i in range(30000))\n"
    path.write_text(path.read_text().replace("        return ref", hot + "        return ref"))
    (row,) = kerneldb.json("profile", "--problem", problem, "--module", path, *HERE, *QUICK)
    hottest = row["profile"]["hot_spots"][0]
    assert path.read_text().splitlines(True)[hottest["line"] - 1] == hot
    done = kerneldb("check", "--problem", problem, "--module", path, *HERE, "--under", "env")
    assert re.search(r"mine +passed", done.stdout)


@with_torch
def test_an_imported_trace_is_measured_again(data_set, new_kerneldb):
    def trace(name):
        evaluation = {
            "status": "PASSED",
            "environment": {"hardware": "NVIDIA B200"},
            "timestamp": "2025-10-21T13:37:42",
            "performance": {"latency_ms": 0.001, "speedup_factor": 900},
        }
        line = {"definition": "gather_scale", "workload": workload(data_set, [2, 3, 0])}
        return line | {"solution": name, "evaluation": evaluation}

    sources = {"honest": "solve = run", "hack": "solve = lambda *a: [0 * x for x in run(*a)]"}
    for name, source in sources.items():
        save(data_set, f"set/{name}.json", solution(name, source, destination_passing_style=False))
    save(data_set, "set/traces.jsonl", *map(trace, sources))
    data_set("import", "set", "--revision", "a" * 40)

    auditor = new_kerneldb()
    auditor("import", "-", stdin=data_set("export", "--bundle").stdout)
    runs = [row["run_id"] for row in auditor.sql("SELECT run_id FROM results")]
    command = ["rerun", *runs, "--python", PYTHON, "--device", "cpu"]
    assert "--trust-source" in str(auditor.json(*command, "--dry-run"))
    assert "--problems" in str(auditor.json(*command, "--dry-run", "--trust-source"))
    auditor(*command, "--trust-source", "--problems", data_set.folder / "set", status=3)
    rows = auditor.sql("SELECT implementation, status FROM results WHERE hardware <> 'NVIDIA B200'")
    assert {row["implementation"]: row["status"] for row in rows} == {
        "honest": "passed",
        "hack": WRONG,
    }
    assert auditor.value("SELECT count(*) FROM run_attestations") == 2
