// How a run is described in a few words. The terminal and the report both use these, so that one
// run reads the same in both.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "db/store/results.h"

namespace kerneldb::query {

inline constexpr std::string_view kStaleNotice = "Not re-observed recently.";

std::string OperationOf(const store::Result& result);  // "LSTMCn (level3/37)"
std::string MachineOf(const store::Result& result);    // "NVIDIA H100 PCIe · node7 · 2 threads"
std::string OutcomeOf(const store::Result& result);    // "5.94 ms", or the status if it failed.

// Returns "3 compile_error, 1 timeout", the commonest first.
std::string CountsText(const std::map<std::string, int64_t>& counts);

// Returns how much faster something is that is `speedup` times as fast: "4.2%", or "3.10×".
std::string GainText(std::optional<double> speedup);

// Returns the longer arm of its 95% interval, as "±0.3%", if it has one.
std::optional<std::string> UncertaintyOf(const store::Result& result);

}  // namespace kerneldb::query
