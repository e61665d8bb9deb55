// Runs a problem's reference as if it were a kernel, for a file that includes the problem's source.
// It gives a new kernel something correct to start from.
#pragma once

#include <kerneldb/call.h>
#include <kerneldb/problem.h>

namespace kerneldb {
namespace internal {

// Takes a flat, row-major index.
inline int64_t OffsetIn(const DLTensor& tensor, int64_t index) {
  int64_t offset = 0;
  for (int axis = tensor.ndim; axis-- > 0; index /= tensor.shape[axis]) {
    offset += index % tensor.shape[axis] * tensor.strides[axis];
  }
  return offset;
}

inline std::vector<char> DenseCopy(const DLTensor& tensor) {
  int64_t elements = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis) elements *= tensor.shape[axis];
  const char* data = static_cast<const char*>(tensor.data);
  const int width = tensor.dtype.bits / 8;
  if (width == 0) return {data, data + elements / 2};
  std::vector<char> copy(elements * width);
  for (int64_t i = 0; i < elements; ++i) {
    std::memcpy(&copy[i * width], data + OffsetIn(tensor, i) * width, width);
  }
  return copy;
}

template <class T>
void Store(T* data, int64_t offset, const Expected::Value& expected) {
  if constexpr (kIsPacked<T>) {
    Pack(data, offset, expected.value);
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    const auto near = static_cast<uint64_t>(static_cast<__int128>(expected.value));
    data[offset] = near + (expected.last_bits < 0 ? 0 : int16_t(expected.last_bits - near));
  } else {
    data[offset] = static_cast<T>(expected.value);
  }
}

}  // namespace internal

inline void RunReference(const Call& call) {
  const Problem& problem = *kerneldb_problem(KERNELDB_PROBLEM_VERSION);
  const KerneldbCall& raw = *call.raw();
  Sizes sizes;
  for (int i = 0; i < raw.parameter_count; ++i) {
    sizes.values[raw.parameters[i].name] = raw.parameters[i].value;
  }
  const std::vector<OutputSpec> outputs = problem.OutputSpecs(sizes);
  bool has_in_place = false;
  for (const OutputSpec& spec : outputs) has_in_place |= spec.in_place;

  Inputs inputs;
  std::vector<std::vector<char>> copies;
  int position = 0;
  for (const InputSpec& spec : problem.InputSpecs(sizes)) {
    if (spec.element == Element::kFloat) call.Input(spec.name);  // Fails unless it is fp32.
    const DLTensor& given = raw.inputs[position++].tensor;
    const bool needs_copy = has_in_place || !spec.strides.empty();
    inputs.tensors[spec.name] = {
        needs_copy ? copies.emplace_back(internal::DenseCopy(given)).data() : given.data,
        spec.element};
  }

  for (const OutputSpec& spec : outputs) {
    if (spec.element == Element::kFloat) call.Output(spec.name);
  }
  Expected expected;
  for (int64_t slice = 0; slice < problem.SliceCount(sizes); ++slice) {
    expected.values.clear();
    problem.Reference(sizes, inputs, slice, expected);
    for (const Expected::Value& each : expected.values) {
      const DLTensor& output = raw.outputs[each.output].tensor;
      WithTypeOf(outputs[each.output].element, [&](auto* held) {
        internal::Store(static_cast<decltype(held)>(output.data),
                        internal::OffsetIn(output, each.index), each);
      });
    }
  }
}

}  // namespace kerneldb
