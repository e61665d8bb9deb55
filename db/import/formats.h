// Tells a file's format from its content, and hands it to that format's importer.
#pragma once

#include <string>
#include <string_view>

#include "db/import/importer.h"
#include "db/import/input_stream.h"
#include "db/import/manifest/collector.h"

namespace kerneldb {

struct InputFormat {
  std::string_view name;
  std::string_view flags;  // Those that it uses, besides the ones that every format does.
};

// Returns null if the content is of no known format. A file that is named, unlike one that was
// found in a folder, is never passed over: then it throws, and says what the file is.
const InputFormat* ImportContent(InputStream& input, const ImportFile& file, bool is_named,
                                 manifest::Collector& manifests);

std::string KnownFormats();

}  // namespace kerneldb
