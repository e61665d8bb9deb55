// KernelIndex's exported catalog: JSON Lines of {table, row}, a row after those that it refers to.
#pragma once

#include <string_view>

#include "db/import/importer.h"
#include "db/import/input_stream.h"

namespace kerneldb::kernelindex {

// From the start of a file.
bool IsCatalog(std::string_view head);

// Hands the sink a batch every so many lines, so that memory does not grow with the runs.
void ImportCatalog(InputStream& input, const ImportFile& file);

}  // namespace kerneldb::kernelindex
