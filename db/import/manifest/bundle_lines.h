// A bundle as JSON Lines: each line between the first and the last is a bundle that may refer to
// earlier lines.
#pragma once

#include <string_view>

#include "db/import/importer.h"
#include "db/import/input_stream.h"

namespace kerneldb::manifest {

inline constexpr std::string_view kFirstBundleLine = R"({"bundleVersion":1})";
inline constexpr std::string_view kLastBundleLine = R"({"end":true})";

// From the start of a file.
bool IsBundleLines(std::string_view head);
void ImportBundleLines(InputStream& input, const ImportFile& file);

}  // namespace kerneldb::manifest
