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
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// KernelBench's own test, which takes no notice of the scales that a reference gives.
inline constexpr const char* kPlainComparator = "torch_allclose";

struct Comparison {
  struct Mismatch {
    OutputPlace place;
    double expected, actual, allowed;
    // By how much its error passes what is allowed, as a share of its scale and the rms. It is
    // infinite where no tolerance would do.
    double excess;
    std::optional<int64_t> slice;
  };

  int64_t slices = 0;
  int64_t compared = 0;
  int64_t wrong = 0;
  bool has_wrong_special = false;  // Some wrong value is NaN or infinite, or ought to be.
  bool is_whole = false;
  bool has_scales = false;  // The reference gave some element a scale of its own.
  double maximum_absolute_error = 0;
  double maximum_relative_error = 0;
  std::optional<Mismatch> first;      // By place.
  std::optional<Mismatch> worst;      // By excess.
  std::vector<Magnitude> magnitudes;  // Of each output's expected values so far.
  std::vector<int64_t> wrong_by_output;

  // Returns the share of its elements that are right, for the output in which that is least.
  double WorstMatchedRatio(std::span<const HostTensor> outputs) const;
  // Describes the first mismatch, of which there must be one.
  std::string Explain(std::span<const HostTensor> outputs) const;
};

// Compares every element of tensors that have the same shapes. Integers of 64 bits are of one type.
Comparison CompareTensors(std::span<const HostTensor> expected, std::span<const HostTensor> outputs,
                          const Tolerance& tolerance);
// Does the same for a call's outputs, which may be on a GPU.
Comparison CompareOutputs(std::span<const HostTensor> expected, const Tensors& tensors,
                          const Tolerance& tolerance);

// Which slices are compared. An oracle that works out its outputs whole has them all compared.
struct Effort {
  double seconds = 0;       // After which no further slices are started,
  double whole_within = 0;  // unless it seems that they will all be done in this many seconds.
  int64_t fewest_slices = 0;
  bool edges = false;  // Start with the first and the last slice, where most mistakes are.
  std::optional<OutputPlace>
      suspect;  // Instead, search outwards for the slice that has this element.
  // Receives the expected values of those slices, with NaN for the rest of each output.
  std::vector<std::vector<double>>* kept = nullptr;
};

// The thorough check of a call compares every element if that seems to take no more than the longer
// time, and otherwise a sample for the shorter.
inline constexpr double kQuickWholeSeconds = 2;
inline constexpr double kLongestWholeSeconds = 60;

// Compares slices in a random order, so that a kernel cannot know which elements it may neglect.
// If `whole_within` gets them all compared, it makes sure that they cover every element.
Comparison CompareSome(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance,
                       const Effort& effort, std::mt19937_64& random);

Comparison CompareAll(Oracle& oracle, const Tensors& tensors, const Tolerance& tolerance);

}  // namespace kerneldb::engine
