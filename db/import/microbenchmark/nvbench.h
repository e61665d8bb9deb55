// The output of nvbench's --json, in the layout of 2021 and in today's.
#pragma once

#include "db/import/importer.h"

namespace kerneldb::microbenchmark {

bool IsNvbench(const Json& document);
void ImportNvbench(const Json& document, const ImportFile& file);

}  // namespace kerneldb::microbenchmark
