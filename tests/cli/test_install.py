"""An installed kerneldb works away from the checkout."""

import subprocess

import pytest
from timings import import_mean, timing

TINY = ["--set", "batch_size=2", "--set", "dim1=16", "--set", "dim2=8", "--protocol", "kernelbench"]


def test_a_moved_installation_imports_runs_compiles_and_reports(kerneldb):
    build = kerneldb.program.parents[1]
    first = kerneldb.folder / "prefix"
    subprocess.run(
        ["cmake", "--install", build, "--prefix", first], check=True, capture_output=True
    )
    kerneldb.program = first.rename(kerneldb.folder / "moved here") / "bin/kerneldb"

    import_mean(kerneldb, timing(), "2026-01-01")
    kerneldb("run", "mean-reduction", "--device", "cpu", *TINY)
    kerneldb("new", "mean-reduction", "mine.cc")
    kerneldb("run", "mean-reduction", "--kernel", "mine.cc", *TINY)
    ranked = {run["implementation"] for run in kerneldb.json("leaderboard")}
    assert ranked == {"PyTorch eager", "cpu-baseline", "cpu-tuned", "mine"}
    kerneldb("report", "site")
    assert len(list((kerneldb.folder / "site/runs").glob("*.html"))) == 4


@pytest.mark.parametrize(
    ("words", "completions"),
    [
        (["lead"], ["leaderboard"]),
        (["--db", "x", "list", "--ha"], ["--hardware"]),
        (["list", "--format", "js"], ["json", "jsonl"]),
        (["import", "--sizes", ""], ["pinned", "unknown"]),
        (["run", "mea"], ["mean-reduction"]),
        (["import", "--host", ""], []),
    ],
)
def test_bash_completion(kerneldb, root, words, completions):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kerneldb; echo "${COMPREPLY[@]}"'
    )
    bash = ["bash", "-c", script, root / "query/completion.bash", kerneldb.program, *words]
    assert subprocess.check_output(bash, env=kerneldb.env, text=True).split() == completions
