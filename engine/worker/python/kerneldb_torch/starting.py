"""Runs a C++ problem's reference on tensors, for the module that `kerneldb new` writes."""

import ctypes
import functools
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch

from kerneldb_torch.channel import Message
from kerneldb_torch.tensors import view_of

# The tensors are dense. Each has its data and its shape, and the problem knows the rest.
BRIDGE = """
#include <kerneldb/reference.h>

template <class Specs>
std::vector<KerneldbTensor> Describe(Specs& specs, void**& data) {
  std::vector<KerneldbTensor> tensors;
  for (auto& spec : specs) {
    const int rank = spec.shape.size();
    spec.strides.assign(rank, 1);
    for (int i = rank - 1; i > 0; --i) spec.strides[i - 1] = spec.strides[i] * spec.shape[i];
    const DLDataType type = kerneldb::WithTypeOf(spec.element, [](auto* held) {
      return kerneldb::kDataType<std::remove_pointer_t<decltype(held)>>;
    });
    tensors.push_back(
        {spec.name.c_str(), {*data++, {}, rank, type, spec.shape.data(), spec.strides.data()}});
  }
  return tensors;
}

extern "C" void reference(int count, const char** names, const double* values, void** data) {
  kerneldb::Sizes sizes;
  std::vector<KerneldbParameter> parameters;
  for (int i = 0; i < count; ++i) {
    parameters.push_back({names[i], sizes.values[names[i]] = values[i]});
  }
  const kerneldb::Problem& problem = *kerneldb_problem(KERNELDB_PROBLEM_VERSION);
  auto input_specs = problem.InputSpecs(sizes);
  auto output_specs = problem.OutputSpecs(sizes);
  auto inputs = Describe(input_specs, data);
  auto outputs = Describe(output_specs, data);
  KerneldbCall call = {inputs.data(), outputs.data(), parameters.data(), int(inputs.size()),
                       int(outputs.size()), count};
  kerneldb::RunReference(kerneldb::Call(&call));
}
"""

latest_set_up: Message = {}  # The worker keeps the runner's request here.


@functools.cache
def build(problem: Path) -> Any:
    include = Path(__file__).parents[4] / "include"
    with tempfile.TemporaryDirectory() as folder:
        command = [*shlex.split(os.environ.get("CXX", "c++")), "-std=gnu++20", "-O2", "-fopenmp"]
        command += ["-shared", "-fPIC", f"-I{include}", "-include", str(problem), "-xc++", "-"]
        subprocess.run([*command, "-o", f"{folder}/bridge.so"], input=BRIDGE.encode(), check=True)
        return ctypes.CDLL(f"{folder}/bridge.so").reference


def reference(problem: Path, *inputs: torch.Tensor) -> list[torch.Tensor]:
    if latest_set_up["dtype"] != "fp32":
        raise TypeError("the reference takes the types that its problem declares, without --dtype")
    sizes = latest_set_up["parameters"]
    outputs = [
        view_of(torch.zeros(spec["bytes"], dtype=torch.uint8), spec).contiguous()
        for spec in latest_set_up["outputs"]["tensors"]
    ]
    tensors = [each.cpu().contiguous() for each in inputs] + outputs
    build(problem)(
        len(sizes),
        (ctypes.c_char_p * len(sizes))(*(name.encode() for name in sizes)),
        (ctypes.c_double * len(sizes))(*sizes.values()),
        (ctypes.c_void_p * len(tensors))(*(each.data_ptr() for each in tensors)),
    )
    return [each.to(inputs[0].device) for each in outputs]
