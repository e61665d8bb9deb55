// What KernelBench's files leave unsaid, baselines and evaluations alike.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "db/import/importer.h"

namespace kerneldb::kernelbench {

std::string PrecisionOf(const ImportFile& file);

// Given how many entries name each GPU, the one on which those that name none ran.
std::string UsualGpu(const std::map<std::string, int64_t>& counts, const ImportFile& file);

template <class Entry>
void FillInGpus(std::vector<Entry>& entries, const ImportFile& file) {
  std::map<std::string, int64_t> counts;
  for (const Entry& entry : entries) {
    if (!entry.gpu.empty()) ++counts[entry.gpu];
  }
  const std::string usual = UsualGpu(counts, file);
  for (Entry& entry : entries) {
    if (entry.gpu.empty()) entry.gpu = usual;
  }
}

}  // namespace kerneldb::kernelbench
