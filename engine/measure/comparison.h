// Compares a call's outputs with the oracle's.
//
// The comparison is made in this process, on values that it reads itself, so no kernel can patch
// it. A wrong value is counted and not thrown; only a reference that is itself unusable is a
// Failure.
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

  // Describes the first mismatch, of which there must be one.
  std::string Explain(std::span<const HostTensor> outputs) const;
};

// Compares every slice, and makes sure that together they cover every element.
Comparison CompareAll(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance);

struct Effort {
  double seconds;  // After which no further slices are started.
  bool edges;      // Start with the first and the last slice, where most mistakes are.
};

// Compares slices in a random order, so that a kernel cannot know which elements it may neglect.
Comparison CompareSome(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance,
                       const Effort& effort, std::mt19937_64& random);

}  // namespace kerneldb::engine
