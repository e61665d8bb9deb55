"""Where two commands, or two ways into one, apply one rule, they must agree."""

import json
import sys

import numpy as np
import pytest
from conftest import ROOT
from evaluations import add_baseline, add_campaign, sample
from importing import write_files
from runner_support import MEAN, QUICK, WRONG, write_kernel
from torch_support import HERE, plain_problem, with_torch, write


def definition(dtype, expression):
    tensor = {"shape": ["N"], "dtype": dtype}
    return {
        "name": "plain",
        "op_type": "elementwise",
        "axes": {"N": {"type": "var"}},
        "inputs": {"x": tensor},
        "outputs": {"y": tensor},
        "reference": f"import torch\n\ndef run(x):\n    return {expression}\n",
    }


@with_torch
@pytest.mark.parametrize(("dtype", "right"), [("float32", "2 * x"), ("int64", "x + 2**60")])
def test_a_stored_case_judges_a_definitions_kernels_as_strictly_as_drawn_inputs(
    kerneldb, dtype, right
):
    write_files(
        kerneldb.folder,
        {
            "plain.json": json.dumps(definition(dtype, right)),
            "case/case.json": '{"set": {"N": 64}}',
            "right.py": f"def run(x):\n    return {right}\n",
            "wrong.py": f"def run(x):\n    y = {right}\n    y[7] += 1\n    return y\n",
        },
    )
    np.save(kerneldb.folder / "case/x.npy", np.arange(64, dtype=dtype))
    words = ["check", "--problem", "plain.json", "--case", "case", *HERE]
    rows = kerneldb.json(*words, "--module", "right.py", "--module", "wrong.py", status=3)
    assert [row["status"] for row in rows] == ["passed", WRONG]
    assert rows[1]["message"].startswith("y[7] is ")


@with_torch
def test_a_modules_revision_covers_its_imports_however_they_are_written(kerneldb):
    imports = "from pkg import (\n    a,\n    b,\n)\ntry: import c\nexcept OSError: pass\n"
    imports += "n = 1; import d\nfrom pkg \\\n    import e\nimport größe\n"
    imports += f"from os import path  # {'字' * 100}\n"
    imported = ["c.py", "d.py", "größe.py", "pkg/a.py", "pkg/b.py", "pkg/e.py"]
    write_files(kerneldb.folder, dict.fromkeys([*imported, "pkg/unused.py"], "n = 1\n"))
    write(kerneldb, "problem.py", plain_problem("return 2 * x"))
    write(kerneldb, "mine.py", imports + plain_problem("return x + x", name="ModelNew"))
    (run,) = kerneldb.json("run", "--problem", "problem.py", "--module", "mine.py", *HERE, *QUICK)
    kerneldb("export", run["run_id"], "--source", "out")
    out = kerneldb.folder / "out"
    assert {str(x.relative_to(out)) for x in out.rglob("*.py")} == {"mine.py", *imported}


def test_results_are_not_given_the_modules_of_another_level(kerneldb):
    module = "import torch\n" + plain_problem("return x")
    write_files(kerneldb.folder, {"level2/19_Other.py": module, "level1/19_Own.py": module})
    add_campaign(kerneldb, "a", {"19": [sample(0, 1.0)]}, "--problems", "level2")
    add_campaign(kerneldb, "b", {"19": [sample(0, 2.0)]}, "--problems", "level1")
    found = kerneldb.sql("SELECT operation FROM results ORDER BY latency_ms")
    assert [row["operation"] for row in found] == ["ReLU", "Own"]


def test_a_failures_message_is_the_compilers_error_and_not_a_line_that_it_quotes(kerneldb):
    before = '\n#warning "see"\nint* p = 1 /* cannot find */;\nundeclared = 1'
    (row,) = kerneldb.json("check", *MEAN, *write_kernel(kerneldb, before=before), status=3)
    assert "cannot find" not in row["message"]
    assert row["diagnostics"][0]["message"] in row["message"]


def test_flags_that_were_recorded_cut_short_are_never_given_to_the_compiler(kerneldb):
    flags = " ".join(f"-DSETTING_{i}=1" for i in range(80))
    write_kernel(kerneldb)
    (run,) = kerneldb.json("run", *MEAN, "--kernel", f"mine.c {flags}", *QUICK)
    done = kerneldb("rerun", run["run_id"], "--trust-source", status=1)
    assert "its flags were too long to be recorded whole" in done.stderr


def test_show_gives_no_verdict_against_a_retracted_baseline(kerneldb):
    kerneldb("run", *MEAN, *write_kernel(kerneldb), "--against", "cpu-baseline")
    runs = {row["implementation"]: row["run_id"] for row in kerneldb.sql("SELECT * FROM results")}
    assert kerneldb.json("show", runs["mine"])["ratio"] > 0
    kerneldb("retract", runs["cpu-baseline"], "--note", "a busy machine")
    assert kerneldb.json("show", runs["mine"])["ratio"] is None
    assert f"({runs['cpu-baseline']}) · retracted" in kerneldb("show", runs["mine"]).stdout


def test_a_baselines_host_of_punctuation_alone_names_none(kerneldb):
    add_campaign(kerneldb, "a", {"19": [sample(0, 1.0)]})
    add_baseline(kerneldb, "lab")
    done = kerneldb.execute([kerneldb.program, "score", "--baseline-host", "..."])
    assert "no baseline is from host '...'" in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["run", "check", "kernels", "profile", "serve"])
def test_every_command_that_takes_operations_completes_them(kerneldb, command):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=2; _kerneldb; echo "${COMPREPLY[@]}"'
    words = [ROOT / "query/completion.bash", kerneldb.program, command, "mam"]
    assert kerneldb.execute(["bash", "-c", script, *words]).stdout == "mamba2\n"


def test_the_python_client_drops_a_default_level_with_the_default_problems(kerneldb):
    write_files(kerneldb.folder, {"level1/1_Own.py": ""})
    write_kernel(kerneldb)
    script = """from kerneldb import Evaluator
with Evaluator(problems="level1", level=1, device="cpu", protocol="kernelbench") as evaluator:
    (run,) = evaluator.evaluate(kernel="mine.c", op="mean-reduction", size="small")
print(run["status"])"""
    env = kerneldb.env | {"PYTHONPATH": ROOT / "python", "KERNELDB_PROGRAM": kerneldb.program}
    done = kerneldb.execute([sys.executable, "-B", "-c", script], env=env)
    assert done.stdout == "passed\n", done.stderr
