// The values of --format.
#pragma once

namespace kerneldb::query {

enum class Format { kTable, kCsv, kJson, kJsonl, kMarkdown };

}  // namespace kerneldb::query
