// Medians, as the importers, the runner and the analyses all take them.
#pragma once

#include <cstddef>
#include <vector>

namespace kerneldb {

// `values` is not empty.
double Median(std::vector<double> values);

// The median's 95% interval lies between two order statistics, and so assumes no distribution.
// This is how many of `count` sorted samples lie beyond each. Under six, not even their whole
// range reaches 95%.
size_t SamplesOutsideInterval(size_t count);

}  // namespace kerneldb
