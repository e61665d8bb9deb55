// Compares a call's outputs with the oracle's.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <string>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// KernelBench's own test, which takes no notice of the scales that a reference gives.
inline constexpr const char* kPlainComparator = "torch_allclose";

struct Comparison {
  struct Mismatch {
    int output;
    int64_t index;
    double expected, actual, allowed;
  };

  int64_t compared = 0;
  int64_t wrong = 0;
  double maximum_absolute_error = 0;
  double maximum_relative_error = 0;
  std::optional<Mismatch> first;  // By output and index.

  // The rms of the tolerance is taken over `expected`, for each output. Throws a Failure if the
  // reference itself is unusable.
  void Add(std::span<const Expected::Value> expected, std::span<const HostTensor> outputs,
           const Tolerance& tolerance);

  // For one that has a mismatch.
  std::string Explain(std::span<const HostTensor> outputs) const;
};

// Also makes sure that the slices cover every element.
Comparison CompareAll(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance);

struct Effort {
  double seconds;  // After which no further slices are started.
  bool edges;      // Start with the first and the last slice, where most mistakes are.
};

// Slices in a random order.
Comparison CompareSome(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance,
                       const Effort& effort, std::mt19937_64& random);

}  // namespace kerneldb::engine
