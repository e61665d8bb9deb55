// From `--size` and `--set` to workloads.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

// One of &Parameter::full, small and check.
using Preset = double Parameter::*;

bool HasParameter(const Operation& operation, const std::string& name);

Sizes PresetSizes(const Description& description, Preset preset);

// Every combination of the listed values, the last parameter varying fastest. Throws a UsageError
// for a name or a value that the operation does not take.
std::vector<Sizes> SweepSizes(const Description& description, Preset preset,
                              const std::map<std::string, std::vector<double>>& lists);

// The tiny, awkward workload that is checked in full before `real` is run.
Workload SmallCase(const Operation& operation, const Sizes& real);

// "rows=3 columns=67"
std::string FormatSizes(const Description& description, const Sizes& sizes);

}  // namespace kerneldb::engine
