// The inputs of a call: the timed ones, or those of a probe, which are meant to expose a mistake.
//
// Timed inputs are forgiving. They are often all positive, and so alike that a sample of them gives
// nearly the sum of them all. Three of the probes are made from timed inputs, so that a kernel
// which looks at a few values cannot tell that it is being probed. They change only the inputs to
// which the oracle gives a Domain, and stay within it.
//
// One seed decides everything about a call's inputs, their pattern too, so it can replay a failure.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

enum class Pattern {
  kTimed,
  kCheck,     // The problem's own `check` distributions; in PyTorch, inputs of both signs.
  kOutliers,  // A few values lie near the ends of the domain. It catches a kernel that peeks.
  kUneven,    // Rows and columns differ in scale and sign. It catches one that samples them.
  kSparse,    // A few terms make up a long sum. It catches one that drops or rounds any of them.
};

// Returns a seed for that pattern. It has 48 bits, so that JSON holds it exactly.
uint64_t SeedFor(Pattern pattern, uint64_t random_bits);
Pattern PatternOf(uint64_t seed);

// Constant inputs follow from a seed's first 16 bits, its key. The calls after one set-up share it.
uint64_t NewConstantsKey(Draw draw);
uint64_t ConstantsKeyOf(uint64_t seed);
uint64_t WithConstants(uint64_t seed, uint64_t key);
// Returns the key of the constants that the tensors hold, if they have any.
std::optional<uint64_t> ConstantsKeyIn(const Tensors& tensors);
// Gives the constant inputs the values of that key, unless they have them.
void DrawConstants(const Workload& workload, const Tensors& tensors, uint64_t key);

// Whether the inputs are of kerneldb's making, so that the problem promises nothing about them.
inline bool IsDerived(Pattern pattern) { return pattern >= Pattern::kOutliers; }

// Returns those that would differ from the timed inputs. It may overwrite the inputs.
std::vector<Pattern> DerivedPatterns(const Workload& workload, const Tensors& tensors);

// Replaces every input value, but for constant ones that have the seed's key already.
void DrawInputs(const Workload& workload, const Tensors& tensors, uint64_t seed);

// Returns how many of its elements there are for each element of the outputs.
double FanIn(const Workload& workload, const TensorSpec& input);

}  // namespace kerneldb::engine
