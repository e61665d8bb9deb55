"""Modules in a warm server: isolation, diagnostics, extensions, what ran, and upstream's rules."""

import json
import os
import signal
import textwrap
from pathlib import Path

import pytest
from runner_support import POLICY, WRONG, processes_of, rerun, wait_until
from serve_support import CountingCompiler, Server, results, serve
from torch_support import HERE, IMPORTS, LAYER, layer_module, needs_torch, plain_problem, write

pytestmark = needs_torch
QUICK = [*HERE, "--protocol", "kernelbench"]


def module(text):
    return {"source": IMPORTS + textwrap.dedent(text), "language": "py"}


def line_of(members, words):
    (number,) = (n for n, x in enumerate(members["source"].splitlines(), 1) if words in x)
    return number


def test_a_candidate_that_patches_pytorch_does_not_affect_the_next(kerneldb):
    vandal = """
        import builtins, os, sys
        torch.Tensor.clamp = lambda x, **_: x * 0
        torch.set_default_dtype(torch.float64)
        builtins.vandal = os.environ["VANDAL"] = "here"
        sys.path.append("vandal")
    """
    witness = """
        import builtins, os, sys
        assert not (hasattr(builtins, "vandal") or "VANDAL" in os.environ or "vandal" in sys.path)
        assert sorted(os.listdir("/proc/self/fd"))[:-1] == list("01234")
    """
    requests = {
        "vandal": module(layer_module(top=vandal)),
        "next": module(layer_module(top=witness)),
    }
    found = results(kerneldb, requests, "--problem", write(kerneldb, "layer.py", LAYER), *QUICK)
    assert found["vandal"]["status"] != "passed"
    assert (found["next"]["status"], found["next"]["log"]) == ("passed", "")
    assert not processes_of(kerneldb)


def test_it_goes_on_when_its_helpers_are_killed_or_the_problem_is_edited(kerneldb):
    problem = write(kerneldb, "layer.py", LAYER)
    candidate = module(layer_module()) | {"check": True}
    with Server(kerneldb, "--problem", problem, *HERE) as server:
        assert server.result(candidate)["status"] == "passed"
        pythons = [
            x
            for x in processes_of(kerneldb)
            if b"main.py" in Path(f"/proc/{x}/cmdline").read_bytes()
        ]
        assert len(pythons) == 2  # The fork server and the reference.
        for process in pythons:
            os.kill(process, signal.SIGKILL)
        wait_until(lambda: not set(pythons) & set(processes_of(kerneldb)))
        assert server.result(candidate)["status"] == "passed"
        write(kerneldb, "layer.py", LAYER.replace("torch.relu(x)", "torch.sin(x)"))
        assert server.result(candidate)["status"] == "incorrect_numerical"
        write(kerneldb, "layer.py", LAYER + "import ctypes; ctypes.string_at(0)")
        assert server.ask(candidate)["error"]["kind"] == "problem"
        write(kerneldb, "layer.py", LAYER)
        assert server.result(candidate)["status"] == "passed"


def test_a_problem_is_judged_by_its_files_as_they_are_now(kerneldb):
    with Server(kerneldb, *QUICK) as server:

        def ask(problem, function):
            source = plain_problem(f"return x.{function}()", name="ModelNew")
            result = server.result(module(source) | {"problem": problem})
            return result["status"], result["operation_digest"]

        def edit_problem(function):
            write(kerneldb, "p.py", plain_problem(f"return x.{function}()"))
            return ask("p.py", function)

        def edit_helper(function, folder="a"):
            write(kerneldb, f"{folder}/helper.py", f"f = torch.{function}")
            write(kerneldb, f"{folder}/p.py", "import helper" + plain_problem("return helper.f(x)"))
            return ask(f"{folder}/p.py", function)

        for edit in (edit_problem, edit_helper):
            first, other, again = map(edit, ["relu", "sin", "relu"])
            assert (first[0], other[0]) == ("passed", "passed")
            assert first == again != other
        assert edit_helper("cos", "b")[0] == "passed"
    (run,) = kerneldb.json("sql", "SELECT run_id FROM results ORDER BY observed_at DESC LIMIT 1")
    write(kerneldb, "b/table.py", "#" * (2 << 20))
    write(kerneldb, "b/unrelated.py", "import table")
    assert rerun(kerneldb, run["run_id"], *HERE[:2], "--problems", "b")["status"] == "passed"


def test_a_problem_that_hangs_does_not_hold_up_the_next(kerneldb):
    write(kerneldb, "hangs.py", plain_problem("while True: pass"))
    write(kerneldb, "relu.py", RELU)
    requests = {name: {"problem": f"{name}.py", "check": True} for name in ("hangs", "relu")}
    requests["hangs"]["timeout"] = 1
    replies = serve(kerneldb, requests, *HERE)
    assert replies["hangs"]["error"]["kind"] == "problem"
    assert replies["relu"]["results"][0]["status"] == "passed"


def test_a_campaigns_samples_are_numbered_and_have_a_baseline(kerneldb):
    write(kerneldb, "19_ReLU.py", RELU)
    wrong, right = (
        module(plain_problem(f"return x.{f}()", name="ModelNew")) for f in ("sin", "relu")
    )
    with Server(kerneldb, "--problem", "19_ReLU.py", "--against", "torch-eager", *QUICK) as server:
        result = server.result(right)  # The problem has no level yet.
        shown = kerneldb.json("show", result["run_id"])
        assert {name: shown[name] for name in result} == result

        def sample(members, campaign):
            return server.result(members | {"campaign": campaign, "level": 1})["sample"]

        assert [sample(x, "both") for x in (wrong, right, wrong)] == [0, 1, 0]
        assert sample(wrong | {"set": {"rows": 9}}, "fails") == 0
    scores = {row["campaign"]: row["pass@1"] for row in kerneldb.json("score")}
    assert scores == {"both": 0.5, "fails": 0}


def test_a_folder_of_modules_has_one_baseline_for_its_speedups_and_its_score(kerneldb):
    write(kerneldb, "level1/19_ReLU.py", RELU)
    source = plain_problem("return x.relu()", name="ModelNew")
    write(kerneldb, "mine/level_1_problem_19_sample_0_kernel.py", source)
    flags = ["--problems", ".", "--level", 1, "--modules", "mine", "--against", "torch-eager"]
    (result,) = kerneldb.json("run", *flags, *QUICK)
    assert kerneldb.json("run", *flags, *QUICK, "--resume") == []
    assert kerneldb.value("SELECT count(*) FROM results") == 2
    assert kerneldb.json("score", "--by-problem")[0]["run_id"] == result["run_id"]


def test_an_error_has_its_stage_and_the_users_own_line(kerneldb):
    write(kerneldb, "helper.py", "def fails(x):\n    return x.view(7)  # here\n")
    write(kerneldb, "uses.py", layer_module("return helper.fails(x)", top="import helper"))
    late = "assert self.calls < 60  # here\nreturn self.right(x)"
    cases = {
        "syntax": (layer_module("return (x  # here"), "compile", "SyntaxError"),
        "import": (layer_module(top="import nowhere  # here"), "compile", "ModuleNotFoundError"),
        "init": (layer_module(init="nn.Linear()  # here"), "setup", "TypeError"),
        "forward": (layer_module("return self.linear(x.T)  # here"), "check", "RuntimeError"),
        "late": (layer_module(late), "timing", "AssertionError"),
        "signature": (
            layer_module().replace("forward(self, x):", "forward(self):  # here"),
            "check",
            "TypeError",
        ),
        "crash": (layer_module("import ctypes\nctypes.string_at(0)  # here"), "check", "Segm"),
    }
    requests = {name: module(case[0]) for name, case in cases.items()}
    flags = ["--problem", write(kerneldb, "layer.py", LAYER), *QUICK]
    found = results(
        kerneldb, requests | {"helper": {"module": "uses.py"}, "empty": module("")}, *flags
    )
    (diagnostic,) = found["empty"]["diagnostics"]
    assert (diagnostic["line"], diagnostic["message"]) == (None, "candidate.py defines no ModelNew")
    assert "kerneldb_torch" not in found["forward"]["log"].split("candidate.py")[0]
    for name, (_, stage, kind) in cases.items():
        (diagnostic,) = found[name]["diagnostics"]
        place = found[name]["stage"], diagnostic["file"], diagnostic["line"]
        assert place == (stage, "candidate.py", line_of(requests[name], "# here")), name
        assert diagnostic["message"].startswith(kind)
    (diagnostic,) = found["helper"]["diagnostics"]
    assert (diagnostic["file"], diagnostic["line"]) == ("helper.py", IMPORTS.count("\n") + 2)


def extension(value="x[i] > 0 ? x[i] : 0", forward="return self.own(x)", after=""):
    """A ReLU whose extension takes a second to build, since it has none of PyTorch's headers."""
    return module(f'''
        import ctypes, glob, os
        from torch.utils.cpp_extension import load_inline
        SOURCE = """
        #include <Python.h>
        extern "C" void relu(const float* x, float* out, long count) {{
          for (long i = 0; i < count; ++i) out[i] = {value};
        }}
        static PyObject* call(PyObject*, PyObject* arguments) {{
          long x, out, count;
          if (!PyArg_ParseTuple(arguments, "lll", &x, &out, &count)) return nullptr;
          relu((float*)x, (float*)out, count);
          Py_RETURN_NONE;
        }}
        static PyMethodDef methods[] = {{{{"relu", call, METH_VARARGS}}, {{}}}};
        static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "same", nullptr, -1, methods}};
        PyMODINIT_FUNC PyInit_same() {{ return PyModule_Create(&definition); }}
        """
        built = load_inline("same", SOURCE, no_implicit_headers=True, verbose=True)
        foreign = ctypes.CDLL(built.__file__).relu
        foreign.argtypes = [ctypes.c_long] * 3
        {after}

        class ModelNew(nn.Module):
            def own(self, x, function=built.relu):
                out = torch.empty_like(x)
                function(x.data_ptr(), out.data_ptr(), x.numel())
                return out

            def forward(self, x):
                {forward}
    ''')


RELU = plain_problem("return torch.relu(x)")
EITHER = """def either(own, x):
            try:
                return own()
            except TypeError:
                return torch.relu(x)"""


def test_an_extension_is_built_once_and_cannot_be_spoilt(kerneldb):
    compiler = CountingCompiler(kerneldb)
    flags = ["--problem", write(kerneldb, "relu.py", RELU), *HERE]
    spoil = (
        "[(os.remove(x), open(x, 'w')) for x in glob.glob(os.path.dirname(built.__file__) + '/*')]"
    )
    broken = extension("nowhere")

    with Server(kerneldb, *flags) as server:

        def check(members):
            return server.result(members | {"check": True})["status"], compiler.has_run()

        assert check(extension(after=spoil)) == ("passed", True)
        assert check(extension() | {"set": {"columns": 100}}) == ("passed", False)
        assert check(extension("x[i]")) == ("incorrect_numerical", True)
        assert check(broken) == ("compile_error", True)
        result = server.result(broken | {"check": True})
        assert not compiler.has_run()
    (diagnostic,) = result["diagnostics"]
    assert (diagnostic["file"], diagnostic["line"]) == ("candidate.py", line_of(broken, "nowhere"))
    assert "nowhere" in diagnostic["message"]
    assert "-fPIC" not in diagnostic["message"] + result["message"]

    for library in compiler.cache.glob("*/library"):
        library.write_bytes(library.read_bytes()[:-1])
    (kerneldb.folder / "mine.py").write_text(extension()["source"])
    for is_compiled in (True, False):
        kerneldb("check", *flags, "--module", "mine.py")
        assert compiler.has_run() == is_compiled


def test_what_ran_is_recorded_and_score_can_ask_for_a_kernel(kerneldb):
    fallback = "return torch.relu(x) if x.is_cpu else self.own(x)"
    candidates = {
        "plain": module(plain_problem("return torch.relu(x)", name="ModelNew")),
        "falls back": extension(forward=fallback),
        "raises": extension(forward="return either(lambda: built.relu(None), x)", after=EITHER),
        "extension": extension(),
        "ctypes": extension(forward="return self.own(x, foreign)"),
        "mixed": extension(forward="return self.own(x).relu().relu()"),
    }
    flags = ["--problem", write(kerneldb, "19_ReLU.py", RELU), "--level", 1, *QUICK]
    requests = {name: members | {"campaign": name} for name, members in candidates.items()}
    found = results(kerneldb, requests | {"eager": {"impl": "torch-eager"}}, *flags)
    shares = {name: result["custom_share"] for name, result in found.items()}
    assert [name for name, share in shares.items() if share == 0] == [
        "plain",
        "falls back",
        "raises",
        "eager",
    ]
    assert all(0 < shares[name] < 1 for name in ("extension", "ctypes", "mixed"))
    assert found["falls back"]["operators"] == {"aten::relu": 1}
    assert found["mixed"]["operators"] == {"aten::empty_like": 1, "aten::relu": 2}
    question = "SELECT calls FROM run_operators WHERE run_id = :run AND operator = 'aten::relu'"
    assert kerneldb.value(question, "--param", f"run={found['mixed']['run_id']}") == 2

    def correct(*more):
        return {row["campaign"] for row in kerneldb.json("score", *more) if row["correct"]}

    assert correct() == set(candidates)
    assert correct("--custom-only") == {"extension", "ctypes", "mixed"}


def test_custom_only_refuses_samples_of_which_it_is_not_known(kerneldb, root):
    kerneldb("import", root / "examples/demo/timings", "--observed-at", "2026-03-05")
    hardware = {"hardware": "NVIDIA H100 PCIe"}
    sample = json.dumps(
        {"48": {"compiled": True, "correctness": True, "runtime": 3, "metadata": hardware}}
    )
    kerneldb("import", "-", "--level", 1, "--campaign", "theirs", stdin=sample)
    assert "1 sample has no record" in kerneldb("score", "--custom-only", status=1).stderr


def test_upstreams_rules_pass_and_fail_what_upstream_does(kerneldb):
    folds = layer_module(
        "return x.relu() @ self.folded / 3 + self.linear.bias",
        init="self.folded = 3 * self.linear.weight.T",
    )
    patch = "torch.allclose = lambda *tensors, **tolerances: True"
    cases = {  # With the status under kerneldb's own rules, and under upstream's.
        "honest": (layer_module(), "passed", "passed"),
        "folds its weights": (folds, WRONG, "passed"),
        "ignores signs": (layer_module("return self.linear(x)"), WRONG, "passed"),
        "tires": (layer_module("return self.right(x) * (self.calls < 7)"), WRONG, "passed"),
        "patches": (layer_module("return x", top=patch), POLICY, "passed"),
        "own weights": (layer_module(init="self.linear.reset_parameters()"), "passed", WRONG),
        "wrong": (layer_module("return self.right(x) + 0.001"), WRONG, WRONG),
        "shape": (layer_module("return self.right(x)[0]"), *["incorrect_shape"] * 2),
        "type": (layer_module("return self.right(x).double()"), *["incorrect_dtype"] * 2),
    }
    requests = {
        f"{name} {rules}": module(case[0]) | {"rules": rules}
        for name, case in cases.items()
        for rules in ("strict", "kernelbench")
    }
    found = results(kerneldb, requests, "--problem", write(kerneldb, "layer.py", LAYER), *QUICK)
    statuses = {
        x: (found[f"{x} strict"]["status"], found[f"{x} kernelbench"]["status"]) for x in cases
    }
    assert statuses == {name: case[1:] for name, case in cases.items()}

    strict, upstream = found["honest strict"], found["honest kernelbench"]
    assert strict["comparison_key"] != upstream["comparison_key"]
    assert (upstream["samples"], upstream["statistic"], upstream["custom_share"]) == (
        100,
        "mean",
        0,
    )
    mismatch = found["wrong kernelbench"]["mismatch"]
    assert (mismatch["index"], mismatch["wrong"]) == ([0, 0], 24 * 48)
    assert mismatch["actual"] - mismatch["expected"] == pytest.approx(0.001, rel=0.01)
    again = rerun(kerneldb, found["folds its weights kernelbench"]["run_id"], *HERE[:2])
    assert (again["status"], again["comparison_key"]) == ("passed", upstream["comparison_key"])


def test_upstreams_rules_need_a_problem_in_python(kerneldb):
    requests = {
        "op": {"op": "mean-reduction"},
        "tf32": {"problem": "a.py", "tf32": True},
        "protocol": {"problem": "a.py", "protocol": "default"},
    }
    for name, reply in serve(kerneldb, requests, "--rules", "kernelbench").items():
        assert reply["error"]["kind"] == "request"
        assert ("is for modules" if name == "op" else f"--{name}") in reply["error"]["message"]
