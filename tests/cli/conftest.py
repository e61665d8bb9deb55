"""Fixtures for the tests that drive the built program."""

import json
import os
import resource
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("KERNELDB_PROGRAM", ROOT / "build/bin/kerneldb")).resolve()
SANITIZED = "KERNELDB_SANITIZED" in os.environ  # Set by `make sanitize`.


def memory_cap(size, kind=resource.RLIMIT_AS):
    """A preexec_fn. AddressSanitizer reserves terabytes, so under it nothing is capped."""
    return None if SANITIZED else lambda: resource.setrlimit(kind, (size, size))


class Kerneldb:
    """Runs the program in a folder of its own, where the default database lies."""

    def __init__(self, folder):
        self.program = PROGRAM
        self.folder = folder
        self.db = folder / "kerneldb.sqlite"
        self.env = {k: v for k, v in os.environ.items() if k != "KERNELDB_DB"}
        self.env["XDG_CACHE_HOME"] = str(PROGRAM.parents[1] / "test-cache")
        self.env["CUDA_VISIBLE_DEVICES"] = ""  # So that `run` means the CPU on every machine.
        self.env["XDG_STATE_HOME"] = str(folder / ".state")
        self.env["KERNELDB_LOCK_DIR"] = str(folder)  # So that tests do not wait for one another.

    def execute(self, words, **options):
        """Runs any program in that folder and environment."""
        return subprocess.run(words, **self._defaults() | {"timeout": 600} | options)

    def start(self, *args, **options):
        """Starts kerneldb there, and does not wait for it."""
        return subprocess.Popen([self.program, *map(str, args)], **self._defaults() | options)

    def _defaults(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return {"cwd": self.folder, "env": self.env, **pipes}

    def __call__(self, *args, status=0, stdin="", **options):
        done = self.execute([self.program, *map(str, args)], input=stdin, **options)
        assert done.returncode == status, f"{args}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--format", "json", **options).stdout)

    def sql(self, query, *args):
        return self.json("sql", query, *args)

    def value(self, query, *args):
        ((value,),) = (row.values() for row in self.sql(query, *args))
        return value


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """The outside data: skips without KERNELDB_TEST_DATA, and fails if that names no folder."""
    folder = os.environ.get("KERNELDB_TEST_DATA")
    if not folder:
        pytest.skip("KERNELDB_TEST_DATA is not set")
    assert Path(folder).is_dir(), f"KERNELDB_TEST_DATA: no folder {folder}"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def new_kerneldb(tmp_path_factory):
    """Makes a Kerneldb in a fresh folder, for tests that need several."""
    return lambda: Kerneldb(tmp_path_factory.mktemp("kerneldb"))


@pytest.fixture(scope="session")
def cores(new_kerneldb):
    """How many the program may use. Unlike Python's counts, this obeys a cgroup's quota."""
    return new_kerneldb().json("env", "--device", "cpu")[0]["cores"]


@pytest.fixture
def _two_cores(cores):
    if cores < 2:
        pytest.skip("needs two cores")


@pytest.fixture
def kerneldb(tmp_path):
    return Kerneldb(tmp_path)


@pytest.fixture
def published(kerneldb, data):
    """A Kerneldb holding KernelBench's 1,000 published timings."""
    kerneldb("import", data / "kernelbench/results/timing")
    return kerneldb
