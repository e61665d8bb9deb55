// The tolerance of a problem that states none: a multiple of what rounding does to its outputs.
//
// An element passes if its error is at most allowance × (|expected| + rms). The rms is there
// because terms that cancel leave an error in proportion to the typical output. Nothing in the rule
// is absolute, so it suits a softmax over 100,000 classes as well as a sum of a million terms.
//
// The allowance starts at what a plain sum of the workload's length may lose. Only when an element
// misses that is rounding measured, on that call's own inputs, so most calls cost nothing more.
#pragma once

#include "engine/measure/comparison.h"
#include "engine/measure/patterns.h"

namespace kerneldb::engine {

double LeastAllowance(const Workload& workload, Pattern pattern);

// Returns the tolerance for inputs of that pattern. One that the problem states is widened by the
// allowance only for derived inputs, for which it was not chosen.
Tolerance ToleranceWith(const Workload& workload, Pattern pattern, double allowance);

// Returns the allowance that the latest inputs deserve, at and around the worst mismatch that
// `comparison` found under the allowance `least`. The inputs are left as they were.
double MeasureAllowance(const Workload& workload, const Tensors& tensors,
                        const Comparison& comparison, double least, uint64_t seed);

// Whether an allowance is modest enough to hold for other inputs too. A larger one was owed to some
// element that was unusually sensitive, such as a quotient of nearly zero.
bool HoldsForOtherInputs(double allowance, double least);

}  // namespace kerneldb::engine
