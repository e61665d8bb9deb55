#include "db/import/kernelbench/assumptions.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/model/text.h"

namespace kerneldb::kernelbench {

std::string PrecisionOf(const ImportFile& file) {
  if (file.options.dtype) return *file.options.dtype;
  file.sink.Assume({"precision", "fp32", "which the file does not record", "--dtype"});
  return "fp32";
}

std::string UsualGpu(const std::map<std::string, int64_t>& counts, const ImportFile& file) {
  if (counts.empty()) {
    if (file.options.hardware) return *file.options.hardware;
    file.sink.Assume({"hardware", "unknown", "since the file names none", "--hardware"});
    return "unknown";
  }
  const std::string& usual =
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  if (file.options.hardware) {
    file.sink.Warn(fmt::format("--hardware is not used, because the file names {}", usual));
  }
  if (counts.size() > 1) {
    std::vector<std::string> gpus;
    gpus.reserve(counts.size());
    for (const auto& [gpu, count] : counts) gpus.push_back(fmt::format("{} ({})", gpu, count));
    file.sink.Warn(
        fmt::format("it mixes several GPUs, each an environment of its own: {}. Failures go to {}",
                    Join(gpus, ", "), usual));
  }
  return usual;
}

}  // namespace kerneldb::kernelbench
