// KernelBench's baseline_time_*.json:
//   {level: {problem file: {mean, std, min, max, num_trials, hardware}}}, in milliseconds.
#pragma once

#include "db/import/importer.h"
#include "db/model/json.h"

namespace kerneldb::kernelbench {

bool IsBaseline(const Json& document);
void ImportBaseline(const Json& document, const ImportFile& file);

}  // namespace kerneldb::kernelbench
