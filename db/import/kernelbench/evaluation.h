// KernelBench's eval_results.json: how a model's generated kernels fared on one level.
#pragma once

#include "db/import/importer.h"

namespace kerneldb::kernelbench {

bool IsEvaluation(const Json& document);
void ImportEvaluation(const Json& document, const ImportFile& file);

}  // namespace kerneldb::kernelbench
