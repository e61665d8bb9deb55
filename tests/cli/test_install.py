"""An installed kerneldb works away from the checkout."""

import re
import shutil

import pytest
from timings import import_mean, timing

TINY = ["--set", "batch_size=2", "--set", "dim1=16", "--set", "dim2=8", "--protocol", "kernelbench"]


def output_of(kerneldb, *words):
    return kerneldb.execute(words, check=True).stdout


def use_installation(kerneldb, prefix):
    """It imports, runs the built-in kernels, compiles one and writes a report."""
    kerneldb.program = prefix / "bin/kerneldb"
    import_mean(kerneldb, timing(), "2026-01-01")
    kerneldb("run", "mean-reduction", "--device", "cpu", *TINY)
    kerneldb("new", "mean-reduction", "mine.cc")
    kerneldb("run", "mean-reduction", "--kernel", "mine.cc", *TINY)
    ranked = {run["implementation"] for run in kerneldb.json("leaderboard")}
    assert ranked == {"PyTorch eager", "cpu-baseline", "cpu-tuned", "mine"}
    kerneldb("report", "site")
    assert len(list((kerneldb.folder / "site/runs").glob("*.html"))) == 4


def dynamic_sections(kerneldb, prefix):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    return re.findall(r": \[(.*)\]", output_of(kerneldb, "readelf", "--dynamic", *binaries))


def test_an_installation_can_be_moved_and_needs_no_build_folder(kerneldb, root):
    build = kerneldb.program.parents[1]
    output_of(kerneldb, "cmake", "--install", build, "--prefix", kerneldb.folder / "prefix")
    prefix = (kerneldb.folder / "prefix").rename(kerneldb.folder / "moved here")
    assert [path for path in prefix.rglob("*") if path.is_symlink()] == []
    linked = dynamic_sections(kerneldb, prefix)
    assert [name for name in linked if str(build) in name or str(root) in name] == []
    use_installation(kerneldb, prefix)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_package_needs_a_compiler_and_no_cuda(kerneldb):
    output_of(kerneldb, "cpack", "--config", kerneldb.program.parents[1] / "CPackConfig.cmake")
    (package,) = kerneldb.folder.glob("*.deb")
    depends = output_of(kerneldb, "dpkg-deb", "--field", package, "Depends")
    names = {clause.split()[0] for clause in depends.split(",")}
    assert {"g++", "libdlpack-dev", "libsqlite3-0"} <= names
    output_of(kerneldb, "dpkg-deb", "--extract", package, "unpacked")
    prefix = kerneldb.folder / "unpacked/usr"
    needed = [*names, *dynamic_sections(kerneldb, prefix)]
    assert [name for name in needed if re.search("cuda|cublas|nvidia", name)] == []
    use_installation(kerneldb, prefix)


@pytest.mark.parametrize(
    ("words", "completions"),
    [
        (["lead"], ["leaderboard"]),
        (["--db", "x", "list", "--ha"], ["--hardware"]),
        (["list", "--format", "js"], ["json", "jsonl"]),
        (["import", "--sizes", ""], ["pinned", "unknown"]),
        (["run", "mea"], ["mean-reduction"]),
        (["new", "mea"], ["mean-reduction"]),
        (["new", "mamba2", "m"], []),
        (["key", ""], ["generate", "trust", "list", "revoke"]),
        (["run", "--cache", "="], ["cold", "warm"]),
        (["list", "--format", "=", "c"], ["csv"]),
        (["import", "--host", ""], []),
    ],
)
def test_bash_completion(kerneldb, root, words, completions):
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kerneldb; echo "${COMPREPLY[@]}"'
    )
    bash = ["bash", "-c", script, root / "query/completion.bash", kerneldb.program, *words]
    assert output_of(kerneldb, *bash).split() == completions
