// The output of Google Benchmark's --benchmark_format=json, from any year.
#pragma once

#include "db/import/importer.h"

namespace kerneldb::microbenchmark {

bool IsGoogleBenchmark(const Json& document);
void ImportGoogleBenchmark(const Json& document, const ImportFile& file);

}  // namespace kerneldb::microbenchmark
