"""Builds are kept from one command to the next, and never stand for other code."""

import os

import pytest
from runner_support import MEAN, write_script
from serve_support import TINY_REQUEST, CountingCompiler, kernel, results

SOURCE = kernel("out[0] = 0; x += SHIFT")["source"]


@pytest.fixture
def compiler(kerneldb):
    (kerneldb.folder / "system").mkdir()
    (kerneldb.folder / "system/theirs.h").write_text("#define THEIRS 0\n")
    (kerneldb.folder / "own.h").write_text("#define OWN 0\n")
    includes = '#include <theirs.h>\n#include "own.h"\n#define SHIFT (OWN + THEIRS + FLAG)\n'
    (kerneldb.folder / "mine.cc").write_text(includes + SOURCE)
    return CountingCompiler(kerneldb)


def passes(kerneldb, flags="-DFLAG=0"):
    words = ["check", *MEAN, "--kernel", "mine.cc", f"--cflags=-isystem system {flags}"]
    status = kerneldb.execute([kerneldb.program, *words]).returncode
    assert status in (0, 3)
    return status == 0


@pytest.mark.parametrize("header", ["own.h", "system/theirs.h"])
def test_a_build_is_kept_until_a_header_or_a_flag_changes(kerneldb, compiler, header):
    assert (passes(kerneldb), compiler.has_run()) == (True, True)
    assert (passes(kerneldb), compiler.has_run()) == (True, False)
    assert not passes(kerneldb, "-DFLAG=1")
    path = kerneldb.folder / header
    before = path.stat()
    path.write_text(path.read_text().replace("0", "1"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not passes(kerneldb)


def test_one_that_links_other_files_is_not_kept(kerneldb, compiler):
    for _ in range(2):
        assert (passes(kerneldb, "-DFLAG=0 -Lsystem"), compiler.has_run()) == (True, True)


@pytest.mark.parametrize("file", ["library", "build.json"])
def test_a_damaged_entry_is_built_again(kerneldb, compiler, file):
    passes(kerneldb)
    (path,) = compiler.cache.glob(f"*/{file}")
    path.write_bytes(path.read_bytes()[:100])
    compiler.has_run()
    assert (passes(kerneldb), compiler.has_run()) == (True, True)
    assert (passes(kerneldb), compiler.has_run()) == (True, False)


def test_without_a_place_for_it_all_else_works(kerneldb, compiler):
    kerneldb.env["XDG_CACHE_HOME"] = "/dev/null/cache"
    assert passes(kerneldb)


def test_the_entries_used_longest_ago_go_first(kerneldb, compiler):
    for flags in ["-DA", "-DB", "-DA"]:
        passes(kerneldb, f"-DFLAG=0 {flags}")
    total = sum(path.stat().st_size for path in compiler.cache.glob("*/*"))
    kerneldb.env["KERNELDB_BUILD_CACHE_MB"] = "4 GB"
    for command in ("check", "serve"):
        assert "a number of megabytes" in kerneldb(command, status=2).stderr
    kerneldb.env["KERNELDB_BUILD_CACHE_MB"] = str(1.25 * total / 1e6)
    passes(kerneldb, "-DFLAG=0 -DC")
    assert len(list(compiler.cache.iterdir())) == 2
    compiler.has_run()
    assert (passes(kerneldb, "-DFLAG=0 -DA"), compiler.has_run()) == (True, False)


def test_a_failure_is_kept_with_its_diagnostics(kerneldb, compiler):
    def failure():
        (result,) = results(kerneldb, {0: TINY_REQUEST | kernel("oops")}).values()
        return result["status"], result["diagnostics"]

    first = failure()
    assert (first[0], compiler.has_run()) == ("compile_error", True)
    assert (failure(), compiler.has_run()) == (first, False)


@pytest.mark.usefixtures("_two_cores")
@pytest.mark.parametrize("command", ["run", "serve"])
def test_builds_run_side_by_side(kerneldb, command):
    """Neither compiler starts work until the other has been called, which it notes."""
    script = write_script(
        kerneldb.folder / "meeting",
        'case " $* " in *" -o "*)\n  mkdir first || mkdir second\n'
        "  for _ in $(seq 1000); do [ -d second ] && echo met >>met && break; sleep 0.02; done\n"
        'esac\nexec c++ "$@"',
    )
    kerneldb.env |= {"CXX": script, "XDG_CACHE_HOME": str(kerneldb.folder / "cache")}
    sources = {name: kernel(f'(void)"{name}"') for name in "ab"}
    if command == "serve":
        results(kerneldb, {name: TINY_REQUEST | members for name, members in sources.items()})
    else:
        for name, members in sources.items():
            (kerneldb.folder / f"{name}.cc").write_text(members["source"])
        kerneldb("run", *MEAN, "--protocol", "kernelbench", "--kernel", "a.cc", "--kernel", "b.cc")
    assert (kerneldb.folder / "met").read_text() == "met\n" * 2
