"""What the tests of the runner share."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path


def sizes(**values):
    return [word for name, value in values.items() for word in ("--set", f"{name}={value}")]


BUILT_IN_OPERATIONS = ["mean-reduction", "gemm-divide-sum", "lstmcn", "causal-attention", "mamba2"]

# Large enough to differ from the small case, and small enough to cost nothing.
TINY = sizes(batch_size=2, dim1=256, dim2=40)
MEAN = ["mean-reduction", *TINY, "--device", "cpu"]
QUICK = ["--protocol", "kernelbench"]

WRONG, CRASH, POLICY = "incorrect_numerical", "runtime_error", "policy_violation"

# In C, which compiles in a blink. BEFORE is code to run ahead of the mean.
KERNEL = """
#include <kerneldb/kernel.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include "extra.h"

static int32_t run(KerneldbCall* call) {
  const int64_t* shape = call->inputs[0].tensor.shape;
  const float* x = call->inputs[0].tensor.data;
  float* out = call->outputs[0].tensor.data;
  BEFORE;
  for (int64_t i = 0; i < shape[0] * shape[2]; ++i) {
    const float* column = x + i / shape[2] * shape[1] * shape[2] + i % shape[2];
    double sum = 0;
    for (int64_t row = 0; row < shape[1]; ++row) sum += column[row * shape[2]];
    out[i] = sum / shape[1];
  }
  return KERNELDB_OK;
}

const KerneldbKernel* kerneldb_kernel(void) {
  static const KerneldbKernel kernel = {KERNELDB_INTERFACE_VERSION, NULL, run, NULL};
  return &kernel;
}
"""


def lasting(microseconds):
    """Code for BEFORE that spins for this long, however fast or busy the machine is."""
    return f"""
      struct timespec t0, t1;
      clock_gettime(CLOCK_MONOTONIC, &t0);
      do clock_gettime(CLOCK_MONOTONIC, &t1);
      while ((t1.tv_sec - t0.tv_sec) * 1e6 + (t1.tv_nsec - t0.tv_nsec) / 1e3 < {microseconds});
    """


def write_kernel(kerneldb, name="mine.c", before=""):
    path = kerneldb.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    # The plain kernel's digest is pinned, so its text cannot gain a header.
    clock = "#include <time.h>\n" if "clock_gettime" in before else ""
    path.write_text(clock + KERNEL.replace("BEFORE", before))
    path.with_name("extra.h").touch()
    return ["--kernel", name]


def write_script(path, text):
    """Writes an executable shell script, and returns its path as text."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def rerun(kerneldb, *args):
    """Returns the new run. Whether an unchanged kernel is found slower depends on the machine, so
    the exit status need only agree with what was found."""
    done = kerneldb.execute([kerneldb.program, "rerun", *args, "--format", "json"])
    assert done.stdout, done.stderr
    (run,) = json.loads(done.stdout)
    is_bad = run["attestation"] == "regression_observed" or run["status"] != "passed"
    assert done.returncode == (3 if is_bad else 0)
    return run


def build_library(kerneldb, output, *sources, flags=()):
    include = kerneldb.program.parents[1] / "include"
    command = ["c++", "-std=c++20", "-O1", "-shared", "-fPIC", *flags, "-I", include]
    subprocess.run([*command, *sources, "-o", output], check=True)
    return output


def copy_installation(kerneldb, prefix, *left_out):
    """Copies the built program into `prefix`, but for the files that match a pattern."""
    for name in ["bin", "include", "lib/kerneldb"]:
        ignore = shutil.ignore_patterns(*left_out)
        shutil.copytree(kerneldb.program.parents[1] / name, prefix / name, ignore=ignore)
    return prefix / "bin/kerneldb"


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
