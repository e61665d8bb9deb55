"""`check --case` and `--output`."""

import json

import numpy
import pytest

# In bf16, the mean over an axis of length 1.
COPY = """
#include <kerneldb/kernel.h>
#include <string.h>

static int32_t run(KerneldbCall* call) {
  const DLTensor* out = &call->outputs[0].tensor;
  memcpy(out->data, call->inputs[0].tensor.data, 2 * out->shape[0] * out->shape[1]);
  return KERNELDB_OK;
}

const KerneldbKernel* kerneldb_kernel(void) {
  static const KerneldbKernel kernel = {KERNELDB_INTERFACE_VERSION, NULL, run, NULL};
  return &kernel;
}
"""


@pytest.mark.parametrize("number", range(3))
def test_the_mean_reduction_cases_pass(kerneldb, data, number):
    case = data / f"cases/mean-reduction/{number}"
    rows = kerneldb.json("check", "--case", case, "--device", "cpu", "--output", "out.npy")
    assert [row["status"] for row in rows] == ["passed", "passed"]
    actual, expected = numpy.load(kerneldb.folder / "out.npy"), numpy.load(case / "expected.npy")
    assert actual.shape == expected.shape
    assert numpy.allclose(actual, expected, rtol=1e-4, atol=1e-4)
    assert not kerneldb.db.exists()


@pytest.mark.parametrize("dim", range(3))
def test_a_case_of_ones_own(kerneldb, dim):
    folder = kerneldb.folder
    check = ["check", "mean-reduction", "--case", ".", "--impl", "cpu-tuned"]
    sizes = {"batch_size": 2, "dim1": 3, "dim2": 1030, "dim": dim}
    (folder / "case.json").write_text(json.dumps({"set": sizes}))
    x = numpy.random.default_rng(0).normal(size=(2, 3, 1030)).astype("float32")
    numpy.save(folder / "x.npy", numpy.asfortranarray(x))
    kerneldb(*check)
    numpy.save(folder / "expected.npy", x.mean(dim))
    kerneldb(*check)
    numpy.save(folder / "expected.npy", x.mean(dim) + 0.01)
    assert "out[0, 0] is" in kerneldb(*check, status=3).stderr
    numpy.save(folder / "x.npy", x[:1])
    assert "x.npy: its shape is [1, 3, 1030]" in kerneldb(*check, status=1).stderr
    (folder / "x.npy").write_bytes((folder / "x.npy").read_bytes()[:-1])
    assert "save it again" in kerneldb(*check, status=1).stderr


def test_the_reference_sees_a_case_as_it_was_rounded(kerneldb):
    folder = kerneldb.folder
    (folder / "copy.c").write_text(COPY)
    (folder / "case.json").write_text(json.dumps({"set": {"batch_size": 2, "dim1": 1, "dim2": 9}}))
    numpy.save(folder / "x.npy", numpy.random.default_rng(0).normal(size=(2, 1, 9)))
    flags = ["--case", ".", "--kernel", "copy.c", "--dtype", "bf16"]
    (row,) = kerneldb.json("check", "mean-reduction", *flags)
    assert (row["status"], row["maximum_absolute_error"]) == ("passed", 0)


def test_an_empty_shard_has_no_output(kerneldb):
    done = kerneldb("check", "mamba2", "--size", "small", "--shard", "9/9", "--output", "out.npy")
    assert "--output was not written" in done.stderr
    assert not (kerneldb.folder / "out.npy").exists()
