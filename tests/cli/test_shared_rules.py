"""Where two commands, or two ways into one, apply one rule, they must agree."""

import json
import sys

import numpy as np
import pytest
from conftest import ROOT
from evaluations import add_baseline, add_campaign, sample
from importing import write_files
from runner_support import MEAN, QUICK, WRONG, rerun, write_kernel
from serve_support import results
from torch_support import HERE, PYTHON, plain_problem, with_torch, write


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
@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("right", ["x & 255", "x + 2"])
def test_a_stored_case_keeps_the_last_bits_of_large_integers(kerneldb, right, is_stored):
    write_files(
        kerneldb.folder,
        {
            "plain.json": json.dumps(definition("int64", right)),
            "case/case.json": '{"set": {"N": 64}}',
            "right.py": f"def run(x):\n    return {right}\n",
            "wrong.py": f"def run(x):\n    x = x.double().long()\n    return {right}\n",
        },
    )
    x = 2**60 + np.arange(64)
    np.save(kerneldb.folder / "case/x.npy", x)
    if is_stored:
        np.save(kerneldb.folder / "case/expected.npy", x & 255 if "&" in right else x + 2)
    words = ["check", "--problem", "plain.json", "--case", "case", *HERE]
    rows = kerneldb.json(*words, "--module", "right.py", "--module", "wrong.py", status=3)
    assert [row["status"] for row in rows] == ["passed", WRONG]
    assert rows[1]["message"].startswith("y[1] is ")


@with_torch
@pytest.mark.parametrize(("file", "value"), [("x", 300), ("x", 1.5), ("expected", -1)])
def test_a_stored_case_is_refused_if_its_tensor_cannot_hold_a_value(kerneldb, file, value):
    files = {"plain.json": json.dumps(definition("uint8", "x // 2"))}
    write_files(kerneldb.folder, files | {"case/case.json": '{"set": {"N": 2}}'})
    for name, values in ({"x": [0, 0]} | {file: [0, value]}).items():
        np.save(kerneldb.folder / f"case/{name}.npy", values)
    done = kerneldb("check", "--problem", "plain.json", "--case", "case", *HERE, status=1)
    assert f"[1] is {value}, which uint8 cannot hold" in done.stderr


@with_torch
def test_a_short_modules_interval_allows_for_other_company(kerneldb):
    write(kerneldb, "problem.py", plain_problem("return 2 * x"))
    kerneldb("run", "--problem", "problem.py", *HERE, *QUICK)
    assert kerneldb.value("SELECT ci_high - value FROM results") >= 30_000


@with_torch
def test_a_modules_revision_covers_its_imports_however_they_are_written(kerneldb):
    imports = "from pkg import (\n    a,\n    b,\n)\ntry: import c\nexcept OSError: pass\n"
    imports += "n = 1; import d\nfrom pkg \\\n    import e\nimport größe\n"
    imports += f"from os import path  # {'字' * 100}\n"
    imports += "from pkg . sub.\\\n    deep import n\nfrom star import *\n"
    imports += "import importlib\nimportlib.import_module('pkg.named')\n"
    leaves = ["c.py", "d.py", "größe.py", "pkg/a.py", "pkg/b.py", "pkg/e.py", "pkg/named.py"]
    imported = dict.fromkeys([*leaves, "pkg/above.py", "star/listed.py"], "n = 1\n") | {
        "pkg/sub/deep.py": "from ..above import n\n",
        "star/__init__.py": "__all__ = ['listed']\n",
    }
    write_files(kerneldb.folder, imported | {"pkg/unused.py": "n = 1\n"})
    write(kerneldb, "problem.py", plain_problem("return 2 * x"))
    write(kerneldb, "mine.py", imports + plain_problem("return x + x", name="ModelNew"))
    (run,) = kerneldb.json("run", "--problem", "problem.py", "--module", "mine.py", *HERE, *QUICK)
    kerneldb("export", run["run_id"], "--source", "out")
    out = kerneldb.folder / "out"
    assert {str(x.relative_to(out)) for x in out.rglob("*.py")} == {"mine.py", *imported}


@with_torch
@pytest.mark.parametrize("inputs", ["torch.rand(rows)", "*draw(rows)"])
def test_a_problem_that_was_recorded_without_the_files_it_imports_is_rerun(kerneldb, inputs):
    problem = "from factors import draw, k\n" + plain_problem("return k * x", inputs)
    write(kerneldb, "problems/twice.py", problem)
    factors = write(kerneldb, "elsewhere/factors.py", "k, draw = 2, lambda n: [torch.rand(n)]\n")
    words = ["run", "--problem", "problems/twice.py", *HERE, *QUICK]
    (run,) = kerneldb.json(*words, env=kerneldb.env | {"PYTHONPATH": factors.parent})
    factors.rename(kerneldb.folder / "problems/factors.py")
    again = rerun(kerneldb, run["run_id"], "--problems", "problems", "--python", PYTHON)
    assert again["status"] == "passed"
    assert kerneldb.value("SELECT count(DISTINCT comparison_group) FROM runs") == 1


@pytest.mark.parametrize("spelling", ["level{}", "Level{}", "level_{}"])
def test_results_are_not_given_the_modules_of_another_level(kerneldb, spelling):
    module = "import torch\n" + plain_problem("return x")
    own, other = spelling.format(1), spelling.format(2)
    write_files(kerneldb.folder, {f"{other}/19_Other.py": module, f"{own}/19_Own.py": module})
    add_campaign(kerneldb, "a", {"19": [sample(0, 1.0)]}, "--problems", other)
    add_campaign(kerneldb, "b", {"19": [sample(0, 2.0)]}, "--problems", own)
    found = kerneldb.sql("SELECT operation FROM results ORDER BY latency_ms")
    assert [row["operation"] for row in found] == ["ReLU", "Own"]


def test_a_failures_message_is_the_compilers_error_and_not_a_line_that_it_quotes(kerneldb):
    before = '\n#warning "see"\nint* p = 1 /* cannot find */;\nundeclared = 1'
    (row,) = kerneldb.json("check", *MEAN, *write_kernel(kerneldb, before=before), status=3)
    assert "cannot find" not in row["message"]
    assert row["diagnostics"][0]["message"] in row["message"]


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ('#warning "error: not really"\nint x = ;', "", "expected expression"),
        ('#pragma message "cannot find x"\nint x = ;', "", "expected expression"),
        ('__asm__("bogus");', "", "`bogus'"),
        ('__asm__(".warning \\"error: soft\\"; bogus");', "", "`bogus'"),
        ("int once;", "-Wl,--nope", "unrecognized option '--nope'"),
        ("int twice = 1;", "other.c", "multiple definition of `twice'"),
    ],
)
def test_a_failures_message_is_the_first_error_of_whichever_tool_failed(
    kerneldb, source, flags, cause
):
    write_files(kerneldb.folder, {"mine.c": source + "\n", "other.c": "int twice = 2;\n"})
    (row,) = kerneldb.json("check", *MEAN, "--kernel", f"mine.c {flags}".strip(), status=3)
    assert cause in row["message"]
    assert cause in row["diagnostics"][0]["message"]


def test_a_starter_compiles_though_tensors_are_named_like_keywords(kerneldb):
    named = definition("float32", "x")
    tensor = named["inputs"]["x"]
    named |= {"inputs": dict.fromkeys(["class", "class_", "call", "unix", "Y"], tensor)}
    write_files(kerneldb.folder, {"plain.json": json.dumps(named)})
    kerneldb("new", "plain.json", "mine.cc")
    words = ["c++", "-std=gnu++20", "-fsyntax-only", "-I", ROOT / "kernels/include", "mine.cc"]
    done = kerneldb.execute(words)
    assert done.returncode == 0, done.stderr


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
    assert f"({runs['cpu-baseline']}) · retracted\n" in kerneldb("show", runs["mine"]).stdout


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


def run_client(kerneldb, script):
    env = kerneldb.env | {"PYTHONPATH": ROOT / "python", "KERNELDB_PROGRAM": kerneldb.program}
    done = kerneldb.execute([sys.executable, "-B", "-c", script], env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_python_client_drops_a_default_level_with_the_default_problems(kerneldb):
    write_files(kerneldb.folder, {"level1/1_Own.py": ""})
    write_kernel(kerneldb)
    script = """from kerneldb import Evaluator
with Evaluator(problems="level1", level=1, device="cpu", protocol="kernelbench") as evaluator:
    (run,) = evaluator.evaluate(kernel="mine.c", op="mean-reduction", size="small")
print(run["status"])"""
    assert run_client(kerneldb, script) == "passed\n"


@with_torch
def test_a_default_level_that_came_alone_is_that_of_every_problem(kerneldb):
    write(kerneldb, "19_Twice.py", plain_problem("return 2 * x"))
    write(kerneldb, "20_Thrice.py", plain_problem("return 3 * x"))
    results(kerneldb, {"one": {"problem": "19_Twice.py"}}, "--level", 1, *HERE, *QUICK)
    script = f"""from kerneldb import Evaluator
with Evaluator(level=2, op=None, python={PYTHON!r}, protocol="kernelbench") as evaluator:
    evaluator.evaluate(problem="20_Thrice.py", device="cpu")"""
    run_client(kerneldb, script)
    found = kerneldb.sql("SELECT problem FROM results ORDER BY problem")
    assert [row["problem"] for row in found] == ["level1/19", "level2/20"]
