// --threshold, which `gate` and `compare` share.
#pragma once

#include "query/cli/command.h"

namespace kerneldb::query {

Flags ThresholdFlag();
double ReadThreshold(const Invocation& invocation);  // As a fraction.

}  // namespace kerneldb::query
