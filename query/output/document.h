// One JSON object as a command's whole output.
#pragma once

#include <string>

#include "db/model/json.h"
#include "query/output/format.h"

namespace kerneldb::query {

// Indented, but on one line for jsonl. It ends in a newline.
std::string JsonDocument(const Json& value, Format format = Format::kJson);

}  // namespace kerneldb::query
