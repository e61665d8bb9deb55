// Runs a problem's reference as if it were a kernel, for a file that includes the problem's source.
// It gives a new kernel something correct to start from.
#pragma once

#include <kerneldb/call.h>
#include <kerneldb/problem.h>

namespace kerneldb {

inline void RunReference(const Call& call) {
  const Problem& problem = *kerneldb_problem(KERNELDB_PROBLEM_VERSION);
  const KerneldbCall& raw = *call.raw();
  Sizes sizes;
  for (int i = 0; i < raw.parameter_count; ++i) {
    sizes.values[raw.parameters[i].name] = raw.parameters[i].value;
  }
  Inputs inputs;
  int position = 0;
  for (const InputSpec& spec : problem.InputSpecs(sizes)) {
    if (spec.element == Element::kFloat) call.Input(spec.name);  // Fails unless it is fp32.
    inputs.tensors[spec.name] = {raw.inputs[position++].tensor.data, spec.element};
  }

  const std::vector<OutputSpec> outputs = problem.OutputSpecs(sizes);
  for (const OutputSpec& spec : outputs) {
    if (spec.element == Element::kFloat) call.Output(spec.name);
  }
  Expected expected;
  for (int64_t slice = 0; slice < problem.SliceCount(sizes); ++slice) {
    expected.values.clear();
    problem.Reference(sizes, inputs, slice, expected);
    for (const Expected::Value& each : expected.values) {
      void* data = raw.outputs[each.output].tensor.data;
      switch (outputs[each.output].element) {
        case Element::kFloat:
          static_cast<float*>(data)[each.index] = each.value;
          break;
        case Element::kInt32:
          static_cast<int32_t*>(data)[each.index] = each.value;
          break;
        case Element::kInt64:
          static_cast<int64_t*>(data)[each.index] = each.value;
          break;
      }
    }
  }
}

}  // namespace kerneldb
