"""What the tests of the runner share."""

import os
import subprocess
import time
from pathlib import Path

# Large enough to differ from the small case, and small enough to cost nothing.
TINY = ["--set", "batch_size=2", "--set", "dim1=256", "--set", "dim2=40"]
MEAN = ["mean-reduction", *TINY, "--device", "cpu"]


def build_library(kerneldb, output, *sources, flags=()):
    include = kerneldb.program.parents[1] / "include"
    command = ["c++", "-std=c++20", "-O1", "-shared", "-fPIC", "-I", include, *flags]
    subprocess.run([*command, *sources, "-o", output], check=True)
    return output


def processes_of(kerneldb):
    """The live processes that were started in its folder, whoever their parent is now."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if Path(os.readlink(process / "cwd")) == kerneldb.folder.resolve():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(kerneldb, *args):
    return subprocess.Popen(
        [kerneldb.program, *map(str, args)],
        cwd=kerneldb.folder,
        env=kerneldb.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
