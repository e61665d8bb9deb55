"""Filters, output formats, names of runs and exit statuses."""

import csv
import io
import json
import os
import signal

import pytest
from answers import on_terminal
from timings import COMPILED, MEAN, import_mean, timing, write_baseline

HOSTILE = "=cmd|'x', \"<b>\x1b[2J\u009b;--"


@pytest.fixture
def small(kerneldb):
    import_mean(kerneldb, timing(5.94), "2025-01-01", "--label", "commit=abc")
    import_mean(kerneldb, timing(2.97), "2026-01-01", "--campaign", "spring", name=COMPILED)
    problems = {"19_ReLU.py": timing(7), "20_LeakyReLU.py": timing(8), "4_Other.py": timing(9)}
    kerneldb("import", write_baseline(kerneldb.folder / "lab-2", problems))
    return kerneldb


@pytest.mark.parametrize(
    ("flags", "times"),
    [
        (["--op", "mean-reduction"], {5.94, 2.97}),
        (["--op", "relu"], {7}),
        (["--op", "RE-L"], {7, 8}),
        (["--op", "level1/4"], {9}),
        (["--op", "relu", "--op", "level1/20"], {7, 8}),
        (["--impl", "torch-compile"], {2.97}),
        (["--impl", "torch-eager", "--host", "LAB"], {5.94}),
        (["--hardware", "h200", "--campaign", "spr", "--source", "kernelbench"], {2.97}),
        (["--label", "commit=abc", "--evidence", "reported"], {5.94}),
        (["--since", "2026-01-01", "--host", "lab"], {2.97}),
        (["--host", "lab", "--limit", "1"], {2.97}),
        (["--status", "timeout"], set()),
    ],
)
def test_filters(small, flags, times):
    for command in ("list", "leaderboard"):
        assert {run["latency_ms"] for run in small.json(command, *flags)} == times


def test_the_ratio_is_to_the_leader_even_if_it_is_filtered_out(small):
    (run,) = small.json("leaderboard", "--op", "mean", "--impl", "eager")
    assert (run["rank"], run["ratio"]) == (2, 2)


def test_stale_lists_the_oldest_first(small):
    stale = small.json("stale", "--as-of", "2026-08-01")
    assert [run["latency_ms"] for run in stale] == [5.94, 2.97]


def test_formats_carry_the_same_rows(small):
    rows = small.json("list")
    assert list(rows[0]) == list(small.sql("SELECT * FROM results")[0])
    lines = small("--format", "jsonl", "list").stdout.splitlines()
    assert [json.loads(line) for line in lines] == rows
    table = csv.DictReader(io.StringIO(small("list", "--format=csv").stdout))
    assert [float(row["value"]) for row in table] == [row["value"] for row in rows]
    assert "| 5940000 | ns |" in small("list", "--format", "markdown").stdout
    assert "5.94 ms" in small("list").stdout


def test_stored_text_stays_text(kerneldb):
    import_mean(kerneldb, timing(), "2026-01-01", "--host", HOSTILE, "--label", f"a={HOSTILE}")
    (run,) = kerneldb.json("list", "--host", HOSTILE)
    assert run["host"] == HOSTILE
    (row,) = csv.DictReader(io.StringIO(kerneldb("list", "--format", "csv").stdout))
    assert row["host"] == "'" + HOSTILE
    for command in (["leaderboard"], ["show", run["run_id"]], ["sql", "SELECT host FROM results"]):
        assert not {"\x1b", "\u009b"} & set(kerneldb(*command).stdout)
        markdown = kerneldb(*command, "--format", "markdown").stdout
        assert "=cmd\\|'x', \"&lt;b&gt;" in markdown


def test_a_run_has_several_names(small):
    import_mean(small, timing(6), "2025-06-01")
    run = small.json("show", f"lab/torch/level1/{MEAN}")
    assert run["latency_ms"] == 6
    for name in (run["run_id"], run["run_digest"], run["run_id"][:10].upper()):
        assert small.json("show", name)["run_digest"] == run["run_digest"]
    assert "no run 'nothing'" in small("show", "nothing", status=1).stderr


def test_an_ambiguous_name_lists_the_candidates(kerneldb):
    problems = {f"{n}_Own.py": timing() for n in range(17)}
    kerneldb("import", write_baseline(kerneldb.folder, problems))
    ids = sorted(run["run_id"] for run in kerneldb.json("list"))
    a, b = next((a, b) for a, b in zip(ids, ids[1:], strict=False) if a[0] == b[0])
    said = kerneldb("show", a[0], status=1).stderr
    assert all(text in said for text in ("ambiguous", a, b))


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "Usage"),
        (["leaderbord"], 2, "did you mean 'leaderboard'"),
        (["list", "--hardwar", "x"], 2, "did you mean '--hardware'"),
        (["list", "--limit", "many"], 2, "--limit"),
        (["list", "--format", "xml"], 2, "jsonl"),
        (["list", "--as-of", "yesterday"], 2, "--as-of"),
        (["list", "--label", "a"], 2, "name=value"),
        (["show"], 2, "RUN"),
        (["config", "stale-days", "soon"], 2, "whole number"),
        (["config", "colour"], 2, "stale-days"),
        (["list", "--op", "leakyrellu"], 1, "did you mean 'LeakyReLU'"),
        (["import", "missing.json"], 1, "missing.json: No such file"),
        (["export", f"lab/torch/level1/{MEAN}", "-o", "kerneldb.sqlite"], 1, "destroy"),
    ],
)
def test_mistakes(small, words, status, message):
    done = small(*words, status=status)
    assert message in done.stderr
    assert done.stdout == ""


def test_settings_are_kept_and_restored(small):
    small("config", "stale-days", "30")
    assert small("config", "stale-days").stdout == "30\n"
    small("config", "stale-days", "")
    assert {row["name"]: row["value"] for row in small.json("config")}["stale-days"] == "180"


def test_tables_fit_a_terminal(small):
    assert "\x1b[" in "\n".join(on_terminal(small, "list", color=True))
    for command in ("list", "leaderboard", "stale"):
        screen = "\n".join(on_terminal(small, command))
        assert "5.94 ms" in screen
        assert "\x1b[" not in screen
        assert max(map(len, screen.splitlines())) <= 80


def test_a_closed_pipe_ends_the_program_quietly(small):
    reading, writing = os.pipe()
    os.close(reading)
    done = small.execute([small.program, "list"], stdout=writing)
    os.close(writing)
    assert done.stderr == ""
    assert done.returncode in (0, -signal.SIGPIPE)
