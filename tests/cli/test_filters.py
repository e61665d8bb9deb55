"""The filters by size, precision, project and commit, and tables on a narrow terminal."""

import copy
import json

import pytest
from answers import add, on_terminal, pick
from importing import DEFINITION, TRACE, json_lines, write_files
from runner_support import QUICK, sizes


@pytest.fixture
def sweep(kerneldb):
    add(kerneldb, "M,N,a 8,64,1 64,64,2 512,64,3", "2026-01-01", "--dtype", "fp32")
    add(kerneldb, "M,N,b 8,128,4", "2026-01-01", "--dtype", "bf16", "--project", "theirs")
    return kerneldb


@pytest.mark.parametrize(
    ("flags", "times"),
    [
        (["--set", "M=8"], [1, 4]),
        (["--set", "m = 8,512", "--set", "N=64"], [1, 3]),
        (["--set", "M>8"], [2, 3]),
        (["--set", "M>=64", "--set", "M<512"], [2]),
        (["--set", "M<=64.0"], [1, 2, 4]),
        (["--set", "M!=8,64"], [3]),
        (["--set", "M=9"], []),
        (["--dtype", "BF16"], [4]),
        (["--project", "their"], [4]),
    ],
)
def test_every_command_takes_them(sweep, flags, times):
    for command in ("list", "leaderboard", "history"):
        assert sorted(row["latency_ms"] for row in sweep.json(command, *flags)) == times
    assert len(sweep.json("stale", "--as-of", "2030-01-01", *flags)) == len(times)
    assert len(json.loads(sweep("export", "--bundle", *flags).stdout).get("runs", [])) == len(times)


@pytest.mark.parametrize("text", ["M", "=8", "M=", "M=8,", "M>big", "M>1,2", "M!8"])
def test_a_condition_that_makes_no_sense_is_refused(sweep, text):
    assert "--set takes" in sweep("list", "--set", text, status=2).stderr


def test_a_misspelt_name_is_no_empty_answer(sweep):
    assert "there are: m, n," in sweep("list", "--set", "K=8", status=1).stderr
    assert "no dtype matches" in sweep("list", "--dtype", "fp64", status=1).stderr
    assert "no run is of a commit" in sweep("list", "--commit", "abc", status=1).stderr


def test_constants_and_scalars_are_sizes_too(kerneldb):
    other = copy.deepcopy(TRACE)
    other["workload"]["inputs"]["eps"]["value"] = 9.999999747378752e-06  # 1e-5 in fp32.
    traces = json_lines([TRACE, other])
    write_files(kerneldb.folder / "set", {"a.jsonl": traces, "d.json": DEFINITION})
    kerneldb("import", "set")
    assert kerneldb.value("SELECT count(*) FROM run_axes WHERE name = 'h' AND value = 8") == 2
    found = {text: len(kerneldb.json("list", "--set", text)) for text in ("h=8", "h>8", "eps=1e-5")}
    assert found == {"h=8": 2, "h>8": 0, "eps=1e-5": 1}


def test_a_word_is_matched_whole(kerneldb):
    add(kerneldb, "M,act,a 8,silu,1 8,silu2,2", "2026-01-01", "--axes", "M,act")
    assert pick(kerneldb.json("list", "--set", "act=SiLU"), "latency_ms") == [(1,)]
    assert pick(kerneldb.json("list", "--set", "act!=silu"), "latency_ms") == [(2,)]


def test_the_gate_misses_nothing_that_a_filter_leaves_out(kerneldb):
    add(kerneldb, "M,a 8,1 64,2", "2026-01-01")
    add(kerneldb, "M,a 8,1.001", "2026-01-02")
    kerneldb("gate", "--strict", status=3)
    kerneldb("gate", "--strict", "--set", "M=8")


@pytest.mark.parametrize(
    "command", [["list"], ["stale", "--as-of", "2030-01-01"], ["history"], ["best"], ["records"]]
)
def test_a_narrow_table_says_once_what_is_constant_and_keeps_the_rest(kerneldb, command):
    rows = " ".join(f"{m},4096,11008,{t},{m + t}" for m in (16, 128, 1024) for t in (0, 1))
    header = "tokens,hidden_size,intermediate_size,transb,a_kernel_with_a_long_name"
    axes = ["--axes", header.rpartition(",")[0]]
    add(kerneldb, f"{header} {rows}", "2026-01-01", *axes, op="fused_gate_up_projection")
    lines = on_terminal(kerneldb, *command)
    assert max(map(len, lines)) <= 80
    text = " ".join(lines)
    for constant in ("fused_gate_up_projection", "11008", "Card"):
        assert text.count(constant) == 1
    assert all(f"tokens={m} transb={t}" in text for m in (16, 128, 1024) for t in (0, 1))
    assert kerneldb(*command).stdout.count("fused_gate_up_projection") == 6  # Piped, for grep.


def test_workloads_that_differ_only_in_a_scalar_do_not_look_the_same(kerneldb):
    tiny = sizes(batch_size=2, input_size=8, hidden_size=8, scaling_factor="1.5,2")
    kerneldb("run", "gemm-divide-sum", "--impl", "cpu-tuned", *tiny, *QUICK)
    for command in ("list", "leaderboard", "matrix", "history"):
        for text in ("\n".join(on_terminal(kerneldb, command)), kerneldb(command).stdout):
            assert "scaling_factor=1.5" in text.replace(" = ", "=")
            assert "scaling_factor=2" in text.replace(" = ", "=")


def test_names_that_would_be_cut_alike_go_on_in_the_next_line(kerneldb):
    names = [f"{'very_long_' * 7}{end}" for end in ("alpha", "omega")]
    add(kerneldb, f"M,{','.join(names)} 8,1,2 16,3,4", "2026-01-01")
    for command in ("list", "leaderboard", "matrix"):
        lines = on_terminal(kerneldb, command)
        assert max(map(len, lines)) <= 80
        assert all(end in " ".join(lines) for end in ("alpha", "omega"))
